#pragma once
// A loop reads a large matrix through a rule that gives any element from its row and column, so that no particle holds
// the whole of it.

#include <functional>
#include <optional>
#include <shoal/trace/matrix.hpp>

namespace shoal {

// With no more elements or products than this, a matrix and its operations are recorded element by element.
inline constexpr std::size_t most_unrolled = 128 * 128;
// The host computes what all particles share only if it is unrolled, so that stays so up to this many products.
inline constexpr std::size_t most_unrolled_if_shared = 170'000;

class MatrixRule {
 public:
  // The row and column are whole numbers in range.
  using Element = std::function<Real(const Real& row, const Real& column)>;

  MatrixRule(std::size_t rows, std::size_t columns, Element element, bool varies, std::size_t held = 0);
  explicit MatrixRule(const Table& table);

  // A snapshot of a matrix. Elements that were set one by one are matched against each other: see infer_rule().
  static std::shared_ptr<const MatrixRule> of(const Matrix& matrix);
  // Whether the matrix has a rule in place of elements.
  static bool holds_rule(const Matrix& matrix) { return matrix.rule_ != nullptr; }
  // A matrix that holds the rule if it is large, and otherwise its elements.
  static Matrix matrix(std::shared_ptr<const MatrixRule> rule);

  Real operator()(const Real& row, const Real& column) const { return element_(row, column); }

  std::size_t rows, columns;
  bool varies = false;             // it may differ between the particles of a filter
  std::size_t held = 0;            // how many values a particle must keep in an array for it
  std::optional<Table> constants;  // if that is all it has

 private:
  Element element_;
};

using SharedRule = std::shared_ptr<const MatrixRule>;

}  // namespace shoal
