#include "trace/matrix/blocked_cholesky.hpp"

#include <Eigen/Cholesky>
#include <shoal/trace/math.hpp>

#include "trace/derivative_scope.hpp"

namespace shoal {
namespace {

constexpr std::size_t side = 4;  // The number of rows and of columns in a block.
// The most rows for which a matrix is factorised element by element. The second limit is for a matrix that all
// particles share, which the host can then factorise once.
constexpr std::size_t most_unrolled_side = 40, most_unrolled_shared_side = 100;

// Storage for the blocks on and below the diagonal, one row of elements after another. The matrix is padded to a whole
// number of blocks.
class Triangle {
 public:
  explicit Triangle(std::size_t size)
      : blocks((size + side - 1) / side), array_(side * side * blocks * (blocks + 1) / 2) {}

  Real at(const Real& i, const Real& j) const { return array_[place(i, j)]; }
  void set(const Real& i, const Real& j, const Real& value) const { array_.set(place(i, j), value); }

  Matrix block(const Real& row, const Real& column) const {
    Matrix values(side, side);
    for_elements(row, column, [&](std::size_t r, std::size_t c, const Real& at) { values(r, c) = array_[at]; });
    return values;
  }
  void set_block(const Real& row, const Real& column, const Matrix& values) const {
    for_elements(row, column, [&](std::size_t r, std::size_t c, const Real& at) { array_.set(at, values(r, c)); });
  }

  // Calls visit(i, j) for each stored element.
  void for_each(const std::function<void(const Real&, const Real&)>& visit) const {
    for_each_index(static_cast<double>(side * blocks), [&](const Real& i) {
      for_each_index(side * (floor(i / side) + 1), [&](const Real& j) { visit(i, j); });
    });
  }

  std::size_t blocks;  // The number of blocks along one side.

 private:
  static Real row_start(const Real& block_row, const Real& within) {
    return side * (block_row + 1) * (side / 2.0 * block_row + within);
  }
  static Real place(const Real& i, const Real& j) {
    const Real block_row = floor(i / side);
    return row_start(block_row, i - side * block_row) + j;
  }
  template <class Visit>
  static void for_elements(const Real& row, const Real& column, Visit visit) {
    for (std::size_t k = 0; k < side * side; ++k) {
      const std::size_t r = k / side, c = k % side;
      visit(r, c, (row_start(row, static_cast<double>(r)) + static_cast<double>(c)) + side * column);
    }
  }

  WorkArray array_;
};

// total -= a b, for blocks.
void subtract_product(Matrix& total, const Matrix& a, const Matrix& b) {
  for (std::size_t i = 0; i < side; ++i) {
    for (std::size_t j = 0; j < side; ++j) {
      for (std::size_t k = 0; k < side; ++k) total(i, j) -= a(i, k) * b(k, j);
    }
  }
}

SharedRule rule_of_triangle(const Triangle& triangle, std::size_t size) {
  const auto element = [triangle](const Real& i, const Real& j) { return triangle.at(i, j); };
  return std::make_shared<const MatrixRule>(size, size, element, true);
}

// An element of a matrix that is padded with the identity.
Real padded(const MatrixRule& square, const Real& i, const Real& j) {
  const auto last = static_cast<double>(square.rows - 1);
  return select(max(i, j) > last, i == j, detached(square(min(i, last), min(j, last))));
}

// The Cholesky factor of a constant matrix. It gives nothing unless the matrix is symmetric with every pivot well above
// 0; the traced loops then find the fault and report it.
std::optional<Table> factor_on_host(const Table& table, const PivotRules& rules, Real& least_pivot) {
  using Square = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const auto size = static_cast<Eigen::Index>(table.rows());
  const Eigen::Map<const Square> square(table.values().data(), size, size);
  if (!square.allFinite() || !square.isApprox(square.transpose())) return std::nullopt;
  const Eigen::LLT<Square> parts(square);
  const Square lower = parts.matrixL();
  const Eigen::ArrayXd pivots = lower.diagonal().array().square();
  if (parts.info() != Eigen::Success || !(pivots > rules.negligible * square.diagonal().array()).all())
    return std::nullopt;
  least_pivot = pivots.minCoeff();
  return Table({lower.data(), lower.data() + lower.size()}, table.columns());
}

// Replaces A by its factor L, one row of blocks at a time: L(I, J) L(J, J)' = A(I, J) - sum over K < J of L(I, K) L(J,
// K)'.
void factorise(const Triangle& work, const WorkArray& diagonal, const PivotRules& rules, Definiteness& facts) {
  const auto remainder = [&](const Real& row, const Real& column) {
    Matrix left = work.block(row, column);
    for_each_index(
        column, [&](const Real& k) { subtract_product(left, work.block(row, k), transpose(work.block(column, k))); });
    return left;
  };
  const auto original = [&](const Real& block, std::size_t k) {
    return diagonal[side * block + static_cast<double>(k)];
  };
  // Finishes column `c` of the block `left`. `top` is the diagonal block above it, or `left` itself on the diagonal.
  const auto finish_column = [&](Matrix& left, const Matrix& top, std::size_t first_row, std::size_t c, const Real& row,
                                 const Real& column) {
    const Bool positive = top(c, c) > 0;
    const Real inverse = select(positive, 1 / top(c, c), 0);
    for (std::size_t r = first_row; r < side; ++r) {
      for (std::size_t k = 0; k < c; ++k) left(r, c) -= left(r, k) * top(c, k);
      rules.below_pivot(left(r, c), positive, sqrt(abs(original(row, r))) * sqrt(abs(original(column, c))), facts);
      left(r, c) *= inverse;
    }
  };
  for_each_index(static_cast<double>(work.blocks), [&](const Real& row) {
    for_each_index(row, [&](const Real& column) {
      Matrix left = remainder(row, column);
      const Matrix top = work.block(column, column);
      for (std::size_t c = 0; c < side; ++c) finish_column(left, top, 0, c, row, column);
      work.set_block(row, column, left);
    });
    Matrix left = remainder(row, row);
    for (std::size_t c = 0; c < side; ++c) {
      Real pivot = left(c, c);
      for (std::size_t k = 0; k < c; ++k) pivot -= square(left(c, k)), left(k, c) = 0;
      left(c, c) = select(rules.pivot(pivot, original(row, c), facts), sqrt(pivot), 0);
      finish_column(left, left, c + 1, c, row, row);
    }
    work.set_block(row, row, left);
  });
}

// Replaces L by its inverse W, row by row: L(I, I) W(I, J) is minus the sum of L(I, K) W(K, J) over K from J to I - 1.
void invert_factor(const Triangle& work) {
  for_each_index(static_cast<double>(work.blocks), [&](const Real& row) {
    const Matrix own = work.block(row, row);
    Matrix inverse(side, side);
    for (std::size_t c = 0; c < side; ++c) {
      const Vector column = solve_lower(own, Matrix::identity(side).column(c));
      for (std::size_t r = c; r < side; ++r) inverse(r, c) = column[r];
    }
    for_each_index(row, [&](const Real& column) {
      Matrix total(side, side);
      for_each_index(row - column, [&](const Real& k) {
        subtract_product(total, work.block(row, column + k), work.block(column + k, column));
      });
      work.set_block(row, column, inverse * total);
    });
    work.set_block(row, row, inverse);
  });
}

// Replaces W by W' W, whose block (I, J) is the sum of W(K, I)' W(K, J) over K from I on.
void multiply_by_transpose(const Triangle& work) {
  const auto blocks = static_cast<double>(work.blocks);
  for_each_index(blocks, [&](const Real& row) {
    for_each_index(row + 1, [&](const Real& column) {
      Matrix total(side, side);
      for_each_index(blocks - row, [&](const Real& k) {
        subtract_product(total, transpose(work.block(row + k, row)), work.block(row + k, column));
      });
      work.set_block(row, column, -total);
    });
  });
}

}  // namespace

SharedRule rule_for_cholesky(const Matrix& square) {
  if (square.rows() <= most_unrolled_side || Recorder::active() == nullptr) return nullptr;
  SharedRule rule = MatrixRule::of(square);
  return rule->varies || differentiating() || square.rows() > most_unrolled_shared_side ? rule : nullptr;
}

BlockedCholesky::BlockedCholesky(const MatrixRule& square) : size_(square.rows) {
  const PivotRules rules(size_);
  if (const auto lower =
          square.constants ? factor_on_host(*square.constants, rules, facts.least_pivot) : std::nullopt) {
    triangle_ = std::make_shared<const MatrixRule>(*lower);
    return;
  }
  const Triangle work(size_);
  const WorkArray diagonal(side * work.blocks);
  for_each_index(static_cast<double>(side * work.blocks),
                 [&](const Real& i) { diagonal.set(i, padded(square, i, i)); });
  work.for_each([&](const Real& i, const Real& j) {
    const Real value = padded(square, i, j);
    work.set(i, j, value);
    rules.mirrored(value, padded(square, j, i), sqrt(abs(diagonal[i])) * sqrt(abs(diagonal[j])), facts);
  });
  factorise(work, diagonal, rules, facts);
  triangle_ = rule_of_triangle(work, size_);
}

SharedRule BlockedCholesky::lower() const {
  if (triangle_->constants) return triangle_;
  const auto element = [triangle = triangle_](const Real& i, const Real& j) {
    return select(j <= i, (*triangle)(i, min(i, j)), 0);
  };
  return std::make_shared<const MatrixRule>(size_, size_, element, true);
}

SharedRule BlockedCholesky::inverse() const {
  const Triangle work(size_);
  const SharedRule factor = lower();
  work.for_each([&](const Real& i, const Real& j) { work.set(i, j, padded(*factor, i, j)); });
  invert_factor(work);
  multiply_by_transpose(work);
  return rule_of_triangle(work, size_);
}

}  // namespace shoal
