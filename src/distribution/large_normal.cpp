#include "distribution/large_normal.hpp"

#include <shoal/trace/math.hpp>
#include <shoal/trace/trace.hpp>

#include "trace/derivative_scope.hpp"
#include "trace/matrix/loops.hpp"

namespace shoal {
namespace {

// The normal log density without its constant, given the Cholesky factor L and the residual in `z`. It leaves the
// solution of L z = residual in `z`.
Real solved_log_kernel(const MatrixRule& lower, const WorkArray& z) {
  solve_lower_in_place(lower, z);
  Real total = 0;
  for_each_index(static_cast<double>(lower.rows), [&](const Real& i) { total -= log(lower(i, i)) + square(z[i]) / 2; });
  return total;
}

// The log kernel for covariance K and residual r, with derivatives that do not pass through the factorisation. With a =
// K^-1 r, the derivative by r is -a, and that by K is (a a' - K^-1) / 2 (Rasmussen and Williams, "Gaussian Processes
// for Machine Learning", 2006, equation 5.9). `linear` is the linear function of r and K with those fixed coefficients.
// Adding linear - detached(linear) supplies the derivatives and leaves the value unchanged.
Real log_kernel_of(const MatrixRule& covariance, const BlockedCholesky& parts, const Vector& residual) {
  Vector fixed = residual;
  for (Real& element : fixed) element = detached(element);
  const WorkArray solved(fixed);
  const MatrixRule& lower = parts.triangle();
  Real value = solved_log_kernel(lower, solved);
  if (!differentiating()) return value;

  solve_upper_in_place({lower.rows, lower.rows, [&](const Real& i, const Real& j) { return lower(j, i); }, true},
                       solved);
  Real linear = -dot(solved.values(), residual);
  if (!covariance.constants) {
    const SharedRule inverse = parts.inverse();
    const auto size = static_cast<double>(lower.rows);
    for_each_index(size * size, [&](const Real& place) {
      const Real j = fmod(place, size), i = round((place - j) / size);
      linear += (solved[i] * solved[j] - (*inverse)(max(i, j), min(i, j))) / 2 * covariance(i, j);
    });
  }
  return value + select(isfinite(linear), linear - detached(linear), 0);
}

}  // namespace

// A given factor needs only a triangular solve. Its loop cannot be differentiated, so it is unrolled for a derivative.
std::shared_ptr<const LargeNormal> LargeNormal::of(const Matrix& matrix, bool factored) {
  const bool loops = matrix.rows() * matrix.rows() > 2 * most_unrolled && Recorder::active() && !differentiating();
  const SharedRule rule = !factored ? rule_for_cholesky(matrix) : loops ? MatrixRule::of(matrix) : nullptr;
  return rule ? std::make_shared<const LargeNormal>(rule, factored) : nullptr;
}

LargeNormal::LargeNormal(SharedRule matrix, bool factored)
    : matrix_(std::move(matrix)),
      factored_(factored),
      parts_(factored ? nullptr : std::make_shared<const BlockedCholesky>(*matrix_)),
      derivative_(DerivativeScope::start()) {}

std::shared_ptr<const BlockedCholesky> LargeNormal::parts() const {
  return derivative_ == DerivativeScope::start() ? parts_ : std::make_shared<const BlockedCholesky>(*matrix_);
}

void LargeNormal::check(Checks& checks) const {
  if (factored_) return check_factor(checks);
  check_covariance(checks, parts()->facts);
}

// For each condition, the loops pick out an element that breaks it, if there is one, and that element is checked.
void LargeNormal::check_factor(Checks& checks) const {
  const auto size = static_cast<double>(matrix_->rows);
  Real not_finite = 0, least_diagonal = INFINITY, above = 0;
  for_each_index(size, [&](const Real& i) {
    least_diagonal = min(least_diagonal, (*matrix_)(i, i));
    for_each_index(size, [&](const Real& j) {
      const Real element = (*matrix_)(i, j);
      not_finite = select(isfinite(element), not_finite, element);
      above = select(j > i && element != 0, element, above);
    });
  });
  checks.finite("factor", not_finite);
  checks.scale("factor's diagonal", least_diagonal);
  checks.require(above == 0, "above its diagonal the factor must be 0", above);
}

Vector LargeNormal::sample() const {
  Vector z(matrix_->rows);
  for (Real& element : z) element = standard_normal();
  return looped_product(factored_ ? *matrix_ : *parts()->lower(), z);
}

Real LargeNormal::log_kernel(const Vector& residual) const {
  if (!factored_) return log_kernel_of(*matrix_, *parts(), residual);
  if (!differentiating()) return solved_log_kernel(*matrix_, WorkArray(residual));
  return log_marginal_kernel(residual, Vector(residual.size()));
}

// Each missing element is replaced by an independent one of variance 1, which adds nothing to the kernel.
void LargeNormal::with_present(const Vector& missing, const std::function<void(const MatrixRule&)>& use) const {
  const std::size_t size = matrix_->rows;
  const MatrixRule transposed(
      size, size, [&](const Real& i, const Real& j) { return (*matrix_)(j, i); }, true);
  const SharedRule whole = factored_ ? looped_product(*matrix_, transposed) : matrix_;
  const WorkArray absent(missing);
  const auto element = [&](const Real& i, const Real& j) {
    return select(absent[i] + absent[j] > 0, i == j, (*whole)(i, j));
  };
  use(MatrixRule(size, size, element, true));
}

Real LargeNormal::log_marginal_kernel(const Vector& residual, const Vector& missing) const {
  Real kernel = 0;
  with_present(missing, [&](const MatrixRule& covariance) {
    kernel = log_kernel_of(covariance, BlockedCholesky(covariance), residual);
  });
  return kernel;
}

void LargeNormal::standardise(const Vector& residual, const Vector& missing, Vector& scores, Vector& sds) const {
  with_present(missing, [&](const MatrixRule& covariance) {
    const BlockedCholesky factor(covariance);
    const WorkArray solved(residual);
    solve_lower_in_place(factor.triangle(), solved);
    scores = solved.values();
    for (double i = 0; Real & sd : sds) sd = factor.triangle()(i, i), ++i;
  });
}

void check_covariance(Checks& checks, const Definiteness& facts) {
  checks.require(facts.asymmetry == 0, "the gap between mirrored elements of the covariance must be 0",
                 facts.asymmetry);
  if (checks.drawing()) {
    checks.require(facts.semi_definite, std::string("the covariance") + semi_definite_rule, facts.least_pivot);
  } else {
    checks.require(facts.definite, "the covariance must be positive definite, with a least pivot well above 0",
                   facts.least_pivot);
  }
}

}  // namespace shoal
