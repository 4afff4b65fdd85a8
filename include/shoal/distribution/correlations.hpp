#pragma once
/// \file
/// \ingroup distributions
/// Distributions of correlation matrices. A matrix of K rows is held as the K (K - 1) / 2 elements below its diagonal,
/// row after row, since those determine the rest.

#include <shoal/distribution/distribution.hpp>
#include <shoal/trace/matrix.hpp>

namespace shoal {

/// The distribution of correlation matrices of Lewandowski, Kurowicka and Joe (2009).
///
/// Its density is proportional to det(R)^(shape - 1), so a shape of 1 is uniform and a larger one favours weak
/// correlations. A draw is built from independent partial correlations, each with a beta distribution.
class LKJ : public Multivariate {
 public:
  /// `shape` must be positive and finite. \throws ModelError for fewer than 2 rows.
  LKJ(std::size_t rows, const Real& shape, SourceLine where = {});
  std::string name() const override { return "LKJ"; }
  std::size_t size() const override { return rows_ * (rows_ - 1) / 2; }
  Support support() const override;
  void check(Checks& checks) const override;
  Vector sample() const override;
  Real log_density(const Vector& x) const override;

 private:
  std::size_t rows_;
  Real shape_;
};

/// The distribution of the Cholesky factor of a matrix that is drawn from LKJ. With
/// MultivariateNormal::from_cholesky(), a model then needs no factorisation.
class LKJCholesky : public Multivariate {
 public:
  /// `shape` must be positive and finite. \throws ModelError for fewer than 2 rows.
  LKJCholesky(std::size_t rows, const Real& shape, SourceLine where = {});
  std::string name() const override { return "LKJCholesky"; }
  std::size_t size() const override { return rows_ * (rows_ - 1) / 2; }
  Support support() const override;
  void check(Checks& checks) const override;
  Vector sample() const override;
  Real log_density(const Vector& x) const override;

 private:
  std::size_t rows_;
  Real shape_;
};

/// The symmetric matrix with ones on its diagonal and these elements below it, as LKJ gives them.
Matrix correlation_matrix(const Vector& below_diagonal);

/// The lower triangular matrix with these elements below its diagonal, as LKJCholesky gives them. Its diagonal makes
/// the length of each row 1.
Matrix correlation_cholesky(const Vector& below_diagonal);

}  // namespace shoal
