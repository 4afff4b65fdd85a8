#pragma once
// A loop reads a large matrix through a rule that computes any element from its row and column, so that no particle has
// to store the whole matrix.

#include <functional>
#include <optional>
#include <shoal/trace/matrix.hpp>

namespace shoal {

// With no more elements or products than this, a matrix and its operations are recorded element by element.
inline constexpr std::size_t most_unrolled = 128 * 128;
// The limit that replaces most_unrolled for work that all particles share. It is higher because the host can take over
// only unrolled work.
inline constexpr std::size_t most_unrolled_if_shared = 170'000;

class MatrixRule {
 public:
  // Computes an element. The row and column must be whole numbers in range.
  using Element = std::function<Real(const Real& row, const Real& column)>;

  MatrixRule(std::size_t rows, std::size_t columns, Element element, bool varies, std::size_t held = 0);
  explicit MatrixRule(const Table& table);

  // A rule for the present values of `matrix`. If it holds elements, their formulas are found by infer_rule().
  static std::shared_ptr<const MatrixRule> of(const Matrix& matrix);
  // Whether the matrix has a rule in place of elements.
  static bool holds_rule(const Matrix& matrix) { return matrix.rule_ != nullptr; }
  // A matrix that holds the rule if it is large, and otherwise its elements.
  static Matrix matrix(std::shared_ptr<const MatrixRule> rule);

  Real operator()(const Real& row, const Real& column) const { return element_(row, column); }

  std::size_t rows, columns;
  bool varies = false;             // The matrix may differ between the particles of a filter.
  std::size_t held = 0;            // How many values each particle must store in an array for it.
  std::optional<Table> constants;  // Set if every element is a constant.

 private:
  Element element_;
};

using SharedRule = std::shared_ptr<const MatrixRule>;

// The rule for a matrix with these elements, given row after row. Elements that share no formula are kept in an array.
SharedRule infer_rule(const Vector& elements, std::size_t columns);

// Whether any of the values may differ between the particles of a filter.
bool varies(const Vector& values);

}  // namespace shoal
