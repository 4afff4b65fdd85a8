#include "algorithm/twisted/twist.hpp"

#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>
#include <shoal/trace/trace.hpp>

#include "trace/limits.hpp"

namespace shoal::twisted {
namespace {

// The compiler does not drop products with 0, since the other factor may be NaN, so these skip the empty triangle.
Vector lower_times(const Matrix& lower, const Vector& x) {
  Vector product(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) product[i] += lower(i, j) * x[j];
  }
  return product;
}

Vector lower_transposed_times(const Matrix& lower, const Vector& x) {
  Vector product(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) product[j] += lower(i, j) * x[i];
  }
  return product;
}

}  // namespace

// This is Cholesky's factorisation and the inversion of its factor, a row at a time. Every pivot is at least 1 but for
// rounding, so holding it there means that the factorisation cannot fail.
TwistedSpread::TwistedSpread(const Matrix& noise, const Matrix& curvature) : root(noise.columns(), noise.columns()) {
  const Matrix gained = transpose(noise) * (curvature * noise);
  for (std::size_t i = 0; i < root.rows(); ++i) {
    Vector factor_row(i);
    for (std::size_t j = 0; j < i; ++j) {
      for (std::size_t k = 0; k <= j; ++k) factor_row[j] += root(j, k) * gained(i, k);
    }
    root(i, i) = 1 / sqrt(1 + max(gained(i, i) - dot(factor_row, factor_row), 0));
    const Vector earlier = lower_transposed_times(root, factor_row);
    for (std::size_t j = 0; j < i; ++j) root(i, j) = -root(i, i) * earlier[j];
    log_determinant += log(root(i, i));
  }
}

Vector TwistedSpread::mean(const Matrix& noise, const Vector& slope) const {
  return lower_transposed_times(root, lower_times(root, transpose(noise) * slope));
}

// The next row takes this off the weight again, so any value is right. But a huge one would round the likelihood away,
// and leave an estimate that may be far too high. Only parameters that the data rules out reach the limit.
Real Twist::look_ahead_at(const Vector& states) const {
  const double limit = 1 / (64 * roundoff());
  Real value = look_ahead(states - centre);
  value = select(value > -limit, min(value, limit), -limit);
  branch(untwisted_share > 0, [&] { value = log_sum_exp(value + log1p(-untwisted_share), log(untwisted_share)); });
  return value;
}

void Twist::for_each(const std::function<void(Real&)>& visit) {
  for (Vector* numbers : {&centre, &psi.slope, &look_ahead.slope}) {
    for (Real& number : *numbers) visit(number);
  }
  for_symmetric(psi.curvature, visit);
  for_symmetric(look_ahead.curvature, visit);
  for_lower_triangle(spread.root, visit);
  visit(spread.log_determinant);
  visit(untwisted_share);
}

std::size_t Twist::size(std::size_t states, std::size_t draws) {
  return 3 * states + 2 * triangle_size(states) + triangle_size(draws) + 2;
}

void for_lower_triangle(Matrix& matrix, const std::function<void(Real&)>& visit) {
  for (std::size_t i = 0; i < matrix.rows(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) visit(matrix(i, j));
  }
}

void for_symmetric(Matrix& matrix, const std::function<void(Real&)>& visit) {
  for_lower_triangle(matrix, visit);
  for (std::size_t i = 0; i < matrix.rows(); ++i) {
    for (std::size_t j = 0; j < i; ++j) matrix(j, i) = matrix(i, j);
  }
}

Matrix lower_inverse(const Matrix& lower) {
  Matrix inverse(lower.rows(), lower.rows());
  for (std::size_t i = 0; i < lower.rows(); ++i) {
    inverse(i, i) = select(lower(i, i) > 0, 1 / lower(i, i), 0);
    for (std::size_t j = 0; j < i; ++j) {
      for (std::size_t k = j; k < i; ++k) inverse(i, j) -= lower(i, k) * inverse(k, j);
      inverse(i, j) *= inverse(i, i);
    }
  }
  return inverse;
}

// The weight is the ratio of two densities of z that are known exactly, so it is right whatever the twist is.
TwistedDraw draw_twisted(const Vector& mean, const Matrix& noise, const Twist& twist, const TwistedSpread& spread,
                         const Real& look_ahead) {
  Vector normals(noise.columns());
  for (Real& normal : normals) normal = standard_normal();
  const Vector shift = lower_times(spread.root, transpose(noise) * twist.psi.slope_at(mean - twist.centre));
  const auto log_density_ratio = [&](const Vector& z, const Vector& standardised) {
    return 0.5 * dot(z - standardised, z + standardised) - spread.log_determinant;
  };
  Vector z = lower_transposed_times(spread.root, shift + normals);
  Real log_ratio = log_density_ratio(z, normals);  // of the proposal's density to the model's

  branch(twist.untwisted_share > 0, [&] {
    const Real log_share = min(log(twist.untwisted_share) - look_ahead, 0), share = exp(log_share);
    const Bool untwisted = standard_uniform() < share;
    const Real own_ratio = log_density_ratio(normals, solve_upper(transpose(spread.root), normals) - shift);
    for (std::size_t i = 0; i < z.size(); ++i) z[i] = select(untwisted, normals[i], z[i]);
    log_ratio = log_sum_exp(log_share, log1p(-share) + select(untwisted, own_ratio, log_ratio));
  });
  return {mean + noise * z, -log_ratio};
}

}  // namespace shoal::twisted
