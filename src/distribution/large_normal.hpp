#pragma once
// The checks, draws and density of a MultivariateNormal whose matrix is large enough to need loops.

#include <shoal/distribution/distribution.hpp>

#include "trace/matrix/blocked_cholesky.hpp"

namespace shoal {

class LargeNormal {
 public:
  // Returns null if the matrix is better handled element by element. The matrix is the covariance or, if `factored`,
  // its Cholesky factor.
  static std::shared_ptr<const LargeNormal> of(const Matrix& matrix, bool factored);

  LargeNormal(SharedRule matrix, bool factored);

  void check(Checks& checks) const;
  // A draw with mean 0.
  Vector sample() const;
  // The log density at x - mean, without the term -log sqrt(2 pi) of each element.
  Real log_kernel(const Vector& residual) const;
  // log_kernel() of the elements that are not `missing`. The residuals of the missing ones must be 0.
  Real log_marginal_kernel(const Vector& residual, const Vector& missing) const;
  // Sets `scores` to L^-1 residual and `sds` to the diagonal of L, where L is the Cholesky factor of the covariance of
  // the elements that are not `missing`.
  void standardise(const Vector& residual, const Vector& missing, Vector& scores, Vector& sds) const;

 private:
  void with_present(const Vector& missing, const std::function<void(const MatrixRule& covariance)>& use) const;
  std::shared_ptr<const BlockedCholesky> parts() const;
  void check_factor(Checks& checks) const;

  SharedRule matrix_;
  bool factored_;
  // The compiler does not merge equal loops, so the checks and the density share this one factorisation.
  std::shared_ptr<const BlockedCholesky> parts_;
  std::optional<std::size_t> derivative_;  // The start of the differentiated function in which this was made, if any.
};

// Adds the conditions on a covariance of any size, given what its factorisation found.
void check_covariance(Checks& checks, const Definiteness& facts);

}  // namespace shoal
