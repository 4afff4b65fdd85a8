// Matrix and its arithmetic. A small matrix holds its elements. A large one may hold a MatrixRule instead.

#include <fmt/core.h>

#include <shoal/support/error.hpp>
#include <shoal/trace/matrix.hpp>
#include <shoal/trace/trace.hpp>

#include "trace/matrix/loops.hpp"
#include "trace/recorder.hpp"

namespace shoal {
namespace {

void check_shapes(bool suit, const char* verb, const Matrix& a, std::size_t rows, std::size_t columns) {
  if (suit) return;
  throw ModelError(
      fmt::format("a {} by {} matrix cannot be {} a {} by {} one", a.rows(), a.columns(), verb, rows, columns));
}

void check_same_shape(const Matrix& a, const Matrix& b) {
  check_shapes(a.rows() == b.rows() && a.columns() == b.columns(), "combined with", a, b.rows(), b.columns());
}

// The matrix whose element (i, j) is element(i, j).
template <class Element>
Matrix tabulated(std::size_t rows, std::size_t columns, Element element) {
  Matrix result(rows, columns);
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t j = 0; j < columns; ++j) result(i, j) = element(i, j);
  }
  return result;
}

Matrix unrolled_product(const Matrix& a, const Matrix& b) {
  check_unrolled("the product", a.rows() * a.columns() * b.columns());
  return tabulated(a.rows(), b.columns(), [&](std::size_t i, std::size_t j) {
    Real total = 0;
    for (std::size_t k = 0; k < a.columns(); ++k) total += a(i, k) * b(k, j);
    return total;
  });
}

Real element_of(const MatrixRule& rule, std::size_t row, std::size_t column) {
  if (rule.constants) return rule.constants->values()[row * rule.columns + column];
  return rule(static_cast<double>(row), static_cast<double>(column));
}

Vector elements_of(const MatrixRule& rule) {
  if (rule.constants) return rule.constants->values();
  std::vector<Real> elements;
  elements.reserve(rule.rows * rule.columns);
  for (std::size_t k = 0; k < rule.rows * rule.columns; ++k) {
    elements.push_back(element_of(rule, k / rule.columns, k % rule.columns));
  }
  return elements;
}

// Whether a matrix should compute its elements on demand by this rule. A small one, or one outside a trace, stores them
// instead.
bool is_worth_a_rule(const MatrixRule& rule) {
  return rule.rows * rule.columns > most_unrolled && Recorder::active() != nullptr;
}

// The matrix whose elements are combine(a(i, j), b(i, j)), computed on demand.
template <class Combine>
Matrix combined_rules(const Matrix& a, const SharedRule& b, Combine combine) {
  const SharedRule first = MatrixRule::of(a);
  const auto element = [=](const Real& i, const Real& j) { return combine((*first)(i, j), (*b)(i, j)); };
  return MatrixRule::matrix(std::make_shared<const MatrixRule>(a.rows(), a.columns(), element,
                                                               first->varies || b->varies, first->held + b->held));
}

// A rule that gives `value` for every row and column.
SharedRule rule_of_number(const Real& value) {
  const SharedRule one = MatrixRule::of(Matrix(1, 1, value));
  return std::make_shared<const MatrixRule>(
      1, 1, [one](const Real&, const Real&) { return (*one)(0, 0); }, one->varies);
}

}  // namespace

Matrix::Matrix(std::size_t rows, std::size_t columns, const Real& value)
    : rows_(rows), columns_(columns), elements_(rows * columns, value) {}

Matrix::Matrix(std::initializer_list<std::initializer_list<Real>> rows)
    : Matrix(rows.size(), rows.size() == 0 ? 0 : rows.begin()->size()) {
  auto next = elements_.begin();
  for (const auto& row : rows) {
    if (row.size() != columns_) throw ModelError("the rows of a Matrix differ in length");
    for (const Real& element : row) *next++ = element;
  }
}

Matrix::Matrix(const Table& table) : Matrix(std::make_shared<const MatrixRule>(table)) {}

Matrix::Matrix(SharedRule rule)
    : rows_(rule->rows),
      columns_(rule->columns),
      elements_(is_worth_a_rule(*rule) ? Vector() : elements_of(*rule)),
      rule_(is_worth_a_rule(*rule) ? std::move(rule) : nullptr),
      depth_(nesting_depth()) {}

Matrix::Matrix(const Matrix& other)
    : rows_(other.rows_),
      columns_(other.columns_),
      elements_(other.elements_),
      rule_(other.rule_),
      depth_(nesting_depth()) {}

Matrix& Matrix::operator=(const Matrix& other) {  // NOLINT(bugprone-unhandled-self-assignment): element by element
  if (rows_ * columns_ > 0) check_same_shape(*this, other);
  rows_ = other.rows_;
  columns_ = other.columns_;
  if (rule_ && other.rule_ && depth_ == nesting_depth()) {
    rule_ = other.rule_;
    return *this;
  }
  expand();
  elements_ = other.rule_ ? elements_of(*other.rule_) : other.elements_;
  return *this;
}

// Computes and stores all the elements of a matrix that had only a rule for them. That is refused in a deeper branch or
// loop, because the elements would be declared inside it and would expire when it ends.
void Matrix::expand() {
  if (!rule_) return;
  if (nesting_depth() > depth_) {
    throw ModelError(fmt::format(
        "a branch or loop may change a {} by {} matrix from outside it: declare the matrix const or, to change it, "
        "assign to one of its elements beforehand",
        rows_, columns_));
  }
  elements_ = elements_of(*rule_);
  rule_.reset();
}

const Vector& Matrix::elements() const {
  if (!rule_) return elements_;
  const auto all = std::make_shared<Vector>(elements_of(*rule_));
  read_.push_back(all);
  return *all;
}

Matrix Matrix::identity(std::size_t size) { return diagonal(Vector(size, 1)); }

Matrix Matrix::diagonal(const Vector& values) {
  Matrix result(values.size(), values.size());
  for (std::size_t i = 0; i < values.size(); ++i) result(i, i) = values[i];
  return result;
}

std::size_t Matrix::place(std::size_t row, std::size_t column) const {
  if (row >= rows_ || column >= columns_) {
    throw ModelError(fmt::format("element ({}, {}) is outside a {} by {} matrix", static_cast<std::ptrdiff_t>(row),
                                 static_cast<std::ptrdiff_t>(column), rows_, columns_));
  }
  return row * columns_ + column;
}

Real& Matrix::operator()(std::size_t row, std::size_t column) {
  const std::size_t at = place(row, column);
  if (rule_ && rule_->constants && nesting_depth() > depth_) {
    // An untraced constant can be read inside the branch or loop, and assigning to it is an error.
    const std::shared_ptr<Real> constant(new Real(Recorder::untraced(rule_->constants->values()[at])));
    read_.push_back(constant);
    return *constant;
  }
  expand();
  return elements_[at];
}

const Real& Matrix::operator()(std::size_t row, std::size_t column) const {
  const std::size_t at = place(row, column);
  if (!rule_) return elements_[at];
  const auto element = std::make_shared<Real>(element_of(*rule_, row, column));
  read_.push_back(element);
  return *element;
}

Vector Matrix::row(std::size_t row) const {
  Vector result(columns_);
  for (std::size_t j = 0; j < columns_; ++j) result[j] = (*this)(row, j);
  return result;
}

Vector Matrix::row(const Position& row) const {
  Vector result(columns_);
  if (rule_) {
    const Real i = checked_position(row, rows_);
    for (std::size_t j = 0; j < columns_; ++j) result[j] = (*rule_)(i, static_cast<double>(j));
    return result;
  }
  for (std::size_t j = 0; j < columns_; ++j) result[j] = column(j)[row];
  return result;
}

Vector Matrix::column(std::size_t column) const {
  Vector result(rows_);
  for (std::size_t i = 0; i < rows_; ++i) result[i] = (*this)(i, column);
  return result;
}

Matrix& Matrix::operator+=(const Matrix& other) {
  check_same_shape(*this, other);
  if (rule_) return *this = *this + other;
  elements_ += other.elements();
  return *this;
}

Matrix& Matrix::operator-=(const Matrix& other) { return *this += -other; }

Matrix& Matrix::operator*=(const Real& factor) {
  if (rule_) return *this = *this * factor;
  const Real own = factor;  // NOLINT(performance-unnecessary-copy-initialization): it may be one of the elements
  for (Real& element : elements_) element *= own;
  return *this;
}

Matrix operator-(const Matrix& a) { return a * -1; }
Matrix operator-(const Matrix& a, const Matrix& b) { return a + -b; }
Matrix operator*(const Real& s, const Matrix& a) { return a * s; }

Matrix operator+(const Matrix& a, const Matrix& b) {
  check_same_shape(a, b);
  if (MatrixRule::holds_rule(a) || MatrixRule::holds_rule(b))
    return combined_rules(a, MatrixRule::of(b), std::plus<Real>());
  Matrix sum = a;
  sum += b;
  return sum;
}

Matrix operator*(const Matrix& a, const Real& s) {
  if (MatrixRule::holds_rule(a)) return combined_rules(a, rule_of_number(s), std::multiplies<Real>());
  Matrix product = a;
  product *= s;
  return product;
}

Matrix operator/(const Matrix& a, const Real& s) {
  if (MatrixRule::holds_rule(a)) return combined_rules(a, rule_of_number(s), std::divides<Real>());
  return tabulated(a.rows(), a.columns(), [&](std::size_t i, std::size_t j) { return a(i, j) / s; });
}

Vector operator*(const Matrix& a, const Vector& x) {
  check_shapes(a.columns() == x.size(), "multiplied by", a, x.size(), 1);
  if (const SharedRule rule = rule_for_loop(a, a.rows() * a.columns(), x)) return looped_product(*rule, x);
  return unrolled_product(a, outer(x, {1})).column(0);
}

Matrix operator*(const Matrix& a, const Matrix& b) {
  check_shapes(a.columns() == b.rows(), "multiplied by", a, b.rows(), b.columns());
  const std::size_t products = a.rows() * a.columns() * b.columns();
  const SharedRule left = rule_for_loop(a, products), right = rule_for_loop(b, products);
  if (!left && !right) return unrolled_product(a, b);
  return MatrixRule::matrix(looped_product(left ? *left : *MatrixRule::of(a), right ? *right : *MatrixRule::of(b)));
}

Matrix transpose(const Matrix& a) {
  if (!MatrixRule::holds_rule(a))
    return tabulated(a.columns(), a.rows(), [&](std::size_t i, std::size_t j) { return a(j, i); });
  const SharedRule rule = MatrixRule::of(a);
  const auto element = [rule](const Real& i, const Real& j) { return (*rule)(j, i); };
  return MatrixRule::matrix(
      std::make_shared<const MatrixRule>(a.columns(), a.rows(), element, rule->varies, rule->held));
}

Matrix outer(const Vector& x, const Vector& y) {
  return tabulated(x.size(), y.size(), [&](std::size_t i, std::size_t j) { return x[i] * y[j]; });
}

}  // namespace shoal
