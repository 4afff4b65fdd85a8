// Vector and Table, with the range checks of their indices.

#include <fmt/core.h>

#include <shoal/support/error.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>
#include <shoal/trace/vector.hpp>

#include "trace/limits.hpp"
#include "trace/recorder.hpp"

namespace shoal {
namespace {

constexpr std::size_t max_table_rows = 1 << 24;  // Single precision represents every index up to this.

// A checked index. Backends do no range checks of their own, so a bad index is replaced by 0 as well as being an error.
Real in_range(const Real& position, std::size_t size, const char* what, SourceLine where) {
  if (size == 0) throw ModelError(fmt::format("{}: an empty array is indexed", where.text()));
  const Bool valid = position >= 0 && position < static_cast<double>(size) && position == floor(position);
  return checked(select(valid, position, 0), valid,
                 fmt::format("{} must be a whole number from 0 to {}", what, size - 1), position, where);
}

std::size_t in_range(std::ptrdiff_t index, std::size_t size) {
  if (index < 0 || static_cast<std::size_t>(index) >= size) {
    throw ModelError(fmt::format("index {} is outside a vector of {} elements", index, size));
  }
  return static_cast<std::size_t>(index);
}

void check_sizes(const Vector& a, const Vector& b) {
  if (a.size() != b.size()) {
    throw ModelError(fmt::format("vectors of {} and {} elements are combined", a.size(), b.size()));
  }
}

std::vector<double> flattened(std::initializer_list<std::initializer_list<double>> rows) {
  std::vector<double> values;
  for (const auto& row : rows) {
    if (row.size() != rows.begin()->size()) throw ModelError("the rows of a Table differ in length");
    values.insert(values.end(), row);
  }
  return values;
}

}  // namespace

Real checked_position(const Position& position, std::size_t size) {
  return in_range(position.value, size, "an index", position.where);
}

Vector::Element::Element(Vector& owner, const Position& position)
    : Real(static_cast<const Vector&>(owner)[position]), owner_(owner), position_(position) {}

void Vector::Element::operator=(const Real& value) && {
  Recorder& recorder = Recorder::current("indexing by a Real");
  const Real position = checked_position(position_, owner_.size());
  recorder.writable(owner_.elements_[0]);
  recorder.store(recorder.array(owner_.elements_), position, value);
}

Vector& Vector::operator=(const Vector& other) {  // NOLINT(bugprone-unhandled-self-assignment): element by element
  if (!empty()) check_sizes(*this, other);
  elements_ = other.elements_;
  return *this;
}

Real& Vector::operator[](std::ptrdiff_t index) { return elements_[in_range(index, size())]; }
const Real& Vector::operator[](std::ptrdiff_t index) const { return elements_[in_range(index, size())]; }

Real Vector::operator[](const Position& position) const {
  const Real safe = checked_position(position, size());
  Recorder* recorder = Recorder::active();
  if (recorder == nullptr) return elements_[static_cast<std::size_t>(safe.constant())];
  return recorder->load(recorder->array(elements_), safe);
}

Vector& Vector::operator+=(const Vector& other) {
  check_sizes(*this, other);
  for (std::size_t i = 0; i < size(); ++i) elements_[i] += other.elements_[i];
  return *this;
}

Vector& Vector::operator-=(const Vector& other) { return *this += -other; }

Vector operator-(const Vector& v) { return v * -1; }
Vector operator+(const Vector& a, const Vector& b) { return Vector(a) += b; }
Vector operator-(const Vector& a, const Vector& b) { return Vector(a) -= b; }
Vector operator*(const Real& a, const Vector& v) { return v * a; }

Vector operator*(const Vector& v, const Real& a) {
  Vector result = v;
  for (Real& element : result) element *= a;
  return result;
}

Vector operator/(const Vector& v, const Real& a) {
  Vector result = v;
  for (Real& element : result) element /= a;
  return result;
}

Real sum(const Vector& v) {
  Real total = 0;
  for (const Real& element : v) total += element;
  return total;
}

Real dot(const Vector& a, const Vector& b) {
  check_sizes(a, b);
  Real total = 0;
  for (std::size_t i = 0; i < a.size(); ++i) total += a[i] * b[i];
  return total;
}

Real log_sum_exp(const Vector& v) {
  Real top = -largest_finite(), total = 0;
  for (const Real& element : v) top = max(element, top);
  top = detached(min(top, largest_finite()));
  for (const Real& element : v) total += exp(element - top);
  return top + log(total);
}

Table::Table(std::initializer_list<std::initializer_list<double>> rows)
    : Table(flattened(rows), rows.size() == 0 ? 1 : rows.begin()->size()) {}

Table::Table(std::vector<double> values, std::size_t columns)
    : values_(std::make_shared<const std::vector<double>>(std::move(values))), columns_(columns) {
  if (columns == 0 || values_->size() % columns != 0) {
    throw ModelError(fmt::format("{} values do not fill a Table of {} columns", values_->size(), columns));
  }
  if (rows() > max_table_rows || columns > max_table_rows || values_->size() > INT32_MAX) {
    throw ModelError(fmt::format("a Table may have at most {} rows or columns, and 2^31 entries", max_table_rows));
  }
}

Real Table::operator()(const Real& row, const Real& column, SourceLine where) const {
  const Real i = in_range(row, rows(), "a table's row", where);
  const Real j = in_range(column, columns_, "a table's column", where);
  Recorder* recorder = Recorder::active();
  if (recorder == nullptr) return values()[static_cast<std::size_t>(i.constant() * columns_ + j.constant())];
  return recorder->lookup(*this, i, j);
}

Real Table::operator[](const Position& row) const {
  if (columns_ != 1) {
    throw ModelError(fmt::format("{}: a Table of {} columns needs table(row, column)", row.where.text(), columns_));
  }
  return (*this)(row.value, 0, row.where);
}

// A C++ loop may read a great many entries, so an index that is known to be valid records no check.
Real Table::operator[](std::ptrdiff_t row) const {
  if (columns_ == 1 && row >= 0 && static_cast<std::size_t>(row) < rows()) return values()[row];
  return (*this)[Real(static_cast<double>(row))];
}

Vector Table::row(const Real& row, SourceLine where) const {
  Vector result(columns_);
  for (std::size_t j = 0; j < columns_; ++j) result[j] = (*this)(row, static_cast<double>(j), where);
  return result;
}

}  // namespace shoal
