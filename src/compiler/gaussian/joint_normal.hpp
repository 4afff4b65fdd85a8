#pragma once
// A joint normal distribution in square-root form, and the steps of a Kalman filter on it. No step forms a covariance
// or subtracts one from another, so single precision keeps its digits and every covariance stays positive.

#include "compiler/gaussian/sparse.hpp"

namespace shoal {

// An affine function of the variables x of a JointNormal: value + slopes . x.
struct AffineForm {
  SparseReal value;
  SparseRow slopes;
};

// A quadratic function: `affine` plus the sum over `squares` of weight * base^2. A base may be NaN where its weight is
// 0.
struct QuadraticForm {
  struct Square {
    SparseReal weight;
    AffineForm base;
  };
  AffineForm affine;
  std::vector<Square> squares;
};

// The affine form that a Square squares, or 0 where its weight is 0.
AffineForm masked_base(const QuadraticForm::Square& square);

// Returns `variance`, a measurement's predictive variance divided by its noise variance, with a check that it is
// positive. The check can fail only if the log-likelihood has a square with a positive coefficient.
Real checked_innovation_variance(const Real& variance);

// A multivariate normal distribution: x = mean + factor z, where z is a vector of independent standard normals.
struct JointNormal {
  std::size_t size() const { return factor.size(); }
  std::size_t columns() const { return longest_row(factor); }
  SparseReal variance(std::size_t variable) const { return inner_product(factor[variable], factor[variable]); }

  // Appends independent standard normal variables until there are `count` variables.
  void extend(std::size_t count);
  // The distribution of these functions of the variables.
  JointNormal image(const std::vector<AffineForm>& forms) const;
  // Makes the factor square and lower triangular, if it is not.
  void triangularise();
  // Multiplies the density by exp(log_factor) and normalises it again. Returns the log of the normalising constant. A
  // triangular factor stays triangular.
  Real weigh(const QuadraticForm& log_factor);
  // Draws the value of `form`, and conditions on it.
  SparseReal realise(const AffineForm& form);
  // Draws all of the variables.
  SparseRow draw() const;

  SparseRow mean;
  std::vector<SparseRow> factor;  // a row for each variable
};

}  // namespace shoal
