#pragma once
// What MultivariateNormal does when its matrix is large enough for loops.

#include <shoal/distribution/distribution.hpp>

#include "trace/matrix/blocked_cholesky.hpp"

namespace shoal {

class LargeNormal {
 public:
  // Nothing, if the matrix is better taken element by element. It is the covariance or, if `factored`, its factor.
  static std::shared_ptr<const LargeNormal> of(const Matrix& matrix, bool factored);

  LargeNormal(SharedRule matrix, bool factored);

  void check(Checks& checks) const;
  // A draw, less the mean.
  Vector sample() const;
  // Less the constant of each element.
  Real log_kernel(const Vector& residual) const;
  // The same for the elements that are not `missing`, whose residuals are 0.
  Real log_marginal_kernel(const Vector& residual, const Vector& missing) const;

 private:
  std::shared_ptr<const BlockedCholesky> parts() const;
  void check_factor(Checks& checks) const;

  SharedRule matrix_;
  bool factored_;
  // Loops are not shared as equal arithmetic is, so the checks and the density use this one factorisation.
  std::shared_ptr<const BlockedCholesky> parts_;
  std::optional<std::size_t> derivative_;  // where the differentiated function that made it starts
};

// For a covariance of any size.
void check_covariance(Checks& checks, const Definiteness& facts);

}  // namespace shoal
