#pragma once
/// \file
/// \ingroup language
/// Arrays in traced code: Vector holds each particle's own values, Table holds constants.

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <shoal/support/source_line.hpp>
#include <shoal/trace/real.hpp>
#include <vector>

namespace shoal {

/// An index that is known only at run time. It must be a whole number in range, or using the element is an error.
struct Position {
  /// Converts anything that converts to a Real, and remembers the caller's line for errors.
  template <class T>
  requires(std::convertible_to<const T&, Real> && !std::is_arithmetic_v<T>)
      Position(const T& value, SourceLine where = {})
      : value(value), where(where) {}

  Real value;        ///< The index, counted from 0.
  SourceLine where;  ///< The line of the indexing expression.
};

/// An array of Reals whose size is fixed while tracing. Like a Real, it is a variable: assignment stores each element.
class Vector {
 public:
  /// The element at a Position. Reading it gives its present value; `v[i] = x` and `v[i] += x` store into the vector.
  class Element : public Real {
   public:
    /// Stores `value` in the vector.
    void operator=(const Real& value) &&;
    /// Stores `value` in the vector.
    void operator=(const Element& value) && { std::move(*this) = static_cast<const Real&>(value); }
    void operator+=(const Real& x) && { std::move(*this) = *this + x; }  ///< Adds `x` in the vector.
    void operator-=(const Real& x) && { std::move(*this) = *this - x; }  ///< Subtracts `x` in the vector.
    void operator*=(const Real& x) && { std::move(*this) = *this * x; }  ///< Multiplies by `x` in the vector.
    void operator/=(const Real& x) && { std::move(*this) = *this / x; }  ///< Divides by `x` in the vector.
    /// Copies the value and the position.
    Element(const Element&) = default;

   private:
    friend class Vector;
    Element(Vector& owner, const Position& position);

    Vector& owner_;
    Position position_;
  };

  /// An empty vector.
  Vector() = default;
  /// `size` copies of `value`.
  explicit Vector(std::size_t size, const Real& value = 0) : elements_(size, value) {}
  /// The listed values.
  Vector(std::initializer_list<Real> values) : elements_(values) {}
  /// The given constants.
  Vector(const std::vector<double>& values) : elements_(values.begin(), values.end()) {}
  /// Copies of the given values.
  Vector(const std::vector<Real>& values) : elements_(values) {}
  /// Copies the values that the other has at present.
  Vector(const Vector&) = default;
  /// Stores each element. The sizes must agree, unless this one is empty.
  Vector& operator=(const Vector& other);

  std::size_t size() const { return elements_.size(); }  ///< The number of elements.
  bool empty() const { return elements_.empty(); }       ///< Whether there are none.
  auto begin() { return elements_.begin(); }             ///< For range-based loops.
  auto end() { return elements_.end(); }                 ///< For range-based loops.
  auto begin() const { return elements_.begin(); }       ///< For range-based loops.
  auto end() const { return elements_.end(); }           ///< For range-based loops.

  /// The element at `index`. \throws ModelError if it is out of range.
  Real& operator[](std::ptrdiff_t index);
  /// The element at `index`. \throws ModelError if it is out of range.
  const Real& operator[](std::ptrdiff_t index) const;
  /// The element at a position that may differ between particles or passes of a loop.
  Element operator[](const Position& position) { return {*this, position}; }
  /// The element at a position that may differ between particles or passes of a loop.
  Real operator[](const Position& position) const;

  Vector& operator+=(const Vector& other);  ///< Adds `other`, element by element.
  Vector& operator-=(const Vector& other);  ///< Subtracts `other`, element by element.

 private:
  std::vector<Real> elements_;
};

Vector operator-(const Vector& v);                   ///< Negates each element.
Vector operator+(const Vector& a, const Vector& b);  ///< Element by element.
Vector operator-(const Vector& a, const Vector& b);  ///< Element by element.
Vector operator*(const Real& a, const Vector& v);    ///< Scales each element.
Vector operator*(const Vector& v, const Real& a);    ///< Scales each element.
Vector operator/(const Vector& v, const Real& a);    ///< Divides each element.
Real sum(const Vector& v);                           ///< The sum of the elements.
Real dot(const Vector& a, const Vector& b);          ///< The sum of the products of the elements.
Real log_sum_exp(const Vector& v);                   ///< log(sum(exp(v))), without overflow.

/// Constants in rows and columns, held once on the device and indexed by a particle's values.
/// Make it outside traced code or inside; copies share the numbers.
class Table {
 public:
  /// A table of one column.
  Table(std::initializer_list<double> values) : Table(std::vector<double>(values)) {}
  /// The listed rows, all of one length.
  Table(std::initializer_list<std::initializer_list<double>> rows);
  /// `values`, row after row, in `columns` columns.
  explicit Table(std::vector<double> values, std::size_t columns = 1);

  std::size_t rows() const { return values_->size() / columns_; }  ///< The number of rows.
  std::size_t columns() const { return columns_; }                 ///< The number of columns.
  const std::vector<double>& values() const { return *values_; }   ///< The entries, row after row.

  /// The entry in a row and a column, each counted from 0.
  Real operator()(const Real& row, const Real& column, SourceLine where = {}) const;
  /// The entry in a row of a one-column table.
  Real operator[](const Position& row) const;
  /// The entry in a row of a one-column table.
  Real operator[](std::ptrdiff_t row) const;
  /// A whole row.
  Vector row(const Real& row, SourceLine where = {}) const;

 private:
  std::shared_ptr<const std::vector<double>> values_;
  std::size_t columns_;
};

}  // namespace shoal
