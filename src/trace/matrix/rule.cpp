#include "trace/matrix/rule.hpp"

#include "trace/matrix/infer_rule.hpp"
#include "trace/recorder.hpp"

namespace shoal {

MatrixRule::MatrixRule(std::size_t rows, std::size_t columns, Element element, bool varies)
    : rows(rows), columns(columns), varies(varies), element_(std::move(element)) {}

MatrixRule::MatrixRule(const Table& table)
    : rows(table.rows()),
      columns(table.columns()),
      constants(table),
      element_([table](const Real& row, const Real& column) { return unchecked_entry(table, row, column); }) {}

SharedRule MatrixRule::of(const Matrix& matrix) {
  return matrix.rule_ ? matrix.rule_ : infer_rule(matrix.elements_, matrix.columns_);
}

Matrix MatrixRule::matrix(SharedRule rule) { return Matrix(std::move(rule)); }

Real unchecked_entry(const Table& table, const Real& row, const Real& column) {
  Recorder& recorder = Recorder::current("a matrix operation");
  return recorder.value(
      {.op = Op::Lookup, .in = {recorder.read(row), recorder.read(column), none}, .index = recorder.table(table)});
}

}  // namespace shoal
