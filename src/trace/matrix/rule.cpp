#include "trace/matrix/rule.hpp"

#include "trace/recorder.hpp"

namespace shoal {

MatrixRule::MatrixRule(std::size_t rows, std::size_t columns, Element element, bool varies, std::size_t held)
    : rows(rows), columns(columns), varies(varies), held(held), element_(std::move(element)) {}

MatrixRule::MatrixRule(const Table& table)
    : rows(table.rows()),
      columns(table.columns()),
      constants(table),
      element_([table](const Real& row, const Real& column) {
        return Recorder::current("a matrix operation").lookup(table, row, column);
      }) {}

SharedRule MatrixRule::of(const Matrix& matrix) {
  return matrix.rule_ ? matrix.rule_ : infer_rule(matrix.elements_, matrix.columns_);
}

Matrix MatrixRule::matrix(SharedRule rule) { return Matrix(std::move(rule)); }

}  // namespace shoal
