#pragma once
/// \file
/// \ingroup language
/// Matrices in traced code. An operation on small ones is recorded element by element, and on large ones as loops.

#include <memory>
#include <shoal/trace/vector.hpp>

namespace shoal {

/// Computes any element of a large matrix from its row and column, so that the elements need not all be recorded.
class MatrixRule;

/// Reals in rows and columns. The shape is fixed while tracing. Like a Real, it is a variable.
/// Shapes that do not suit an operation are a ModelError.
class Matrix {
 public:
  /// An empty matrix.
  Matrix() = default;
  /// A matrix with `value` in every element.
  explicit Matrix(std::size_t rows, std::size_t columns, const Real& value = 0);
  /// The listed rows, all of one length.
  Matrix(std::initializer_list<std::initializer_list<Real>> rows);
  /// The constants of a table.
  Matrix(const Table& table);
  /// Copies the values that `other` has at present.
  Matrix(const Matrix& other);
  /// Stores each element. The shapes must agree, unless this one is empty.
  Matrix& operator=(const Matrix& other);

  static Matrix identity(std::size_t size);      ///< Ones on the diagonal.
  static Matrix diagonal(const Vector& values);  ///< `values` on the diagonal.

  std::size_t rows() const { return rows_; }        ///< The number of rows.
  std::size_t columns() const { return columns_; }  ///< The number of columns.
  const Vector& elements() const;                   ///< The elements, row after row.

  Real& operator()(std::size_t row, std::size_t column);              ///< An element, counted from 0.
  const Real& operator()(std::size_t row, std::size_t column) const;  ///< An element, counted from 0.
  Vector row(std::size_t row) const;                                  ///< A copy of a row.
  Vector row(const Position& row) const;                              ///< A row that may differ between particles.
  Vector column(std::size_t column) const;                            ///< A copy of a column.

  Matrix& operator+=(const Matrix& other);  ///< Adds `other`, element by element.
  Matrix& operator-=(const Matrix& other);  ///< Subtracts `other`, element by element.
  Matrix& operator*=(const Real& factor);   ///< Scales each element.

 private:
  friend class MatrixRule;
  explicit Matrix(std::shared_ptr<const MatrixRule> rule);
  void expand();
  std::size_t place(std::size_t row, std::size_t column) const;

  std::size_t rows_ = 0, columns_ = 0;
  Vector elements_;                                  // Empty while `rule_` is set.
  std::shared_ptr<const MatrixRule> rule_;           // A large matrix has this until an element is changed.
  std::size_t depth_ = 0;                            // The nesting depth at which `rule_` was set.
  mutable std::vector<std::shared_ptr<void>> read_;  // Keeps alive the elements that were returned by reference.
};

Matrix operator-(const Matrix& a);                   ///< Negates each element.
Matrix operator+(const Matrix& a, const Matrix& b);  ///< Element by element.
Matrix operator-(const Matrix& a, const Matrix& b);  ///< Element by element.
Matrix operator*(const Real& s, const Matrix& a);    ///< Scales each element.
Matrix operator*(const Matrix& a, const Real& s);    ///< Scales each element.
Matrix operator/(const Matrix& a, const Real& s);    ///< Divides each element.
Vector operator*(const Matrix& a, const Vector& x);  ///< The product with a column.
Matrix operator*(const Matrix& a, const Matrix& b);  ///< The matrix product.
Matrix transpose(const Matrix& a);                   ///< The transpose.
Matrix outer(const Vector& x, const Vector& y);      ///< The column `x` times the row `y`.

/// The lower triangular L with L L' = `a`. Its use is an error unless `a` is symmetric and positive semi-definite.
Matrix cholesky(const Matrix& a, SourceLine where = {});

/// The x with `lower` x = `b`. It reads only the lower triangle.
Vector solve_lower(const Matrix& lower, const Vector& b);

/// The x with `upper` x = `b`. It reads only the upper triangle.
Vector solve_upper(const Matrix& upper, const Vector& b);

/// The x with `a` x = `b`, by elimination with partial pivoting. Its use is an error if a pivot is 0.
Vector solve(const Matrix& a, const Vector& b, SourceLine where = {});

/// The X with `a` X = `b`.
Matrix solve(const Matrix& a, const Matrix& b, SourceLine where = {});

/// The inverse of `a`. Its use is an error if `a` is singular.
Matrix inverse(const Matrix& a, SourceLine where = {});

/// The determinant of `a`, by elimination with partial pivoting.
Real determinant(const Matrix& a);

}  // namespace shoal
