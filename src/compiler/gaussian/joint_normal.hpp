#pragma once
// A joint normal distribution in square-root form, and the steps of a Kalman filter on it. No step forms a covariance
// or subtracts one from another, so single precision keeps its digits and every covariance stays positive.

#include "compiler/gaussian/sparse.hpp"

namespace shoal {

// value + slopes . x, where x is the variables of a JointNormal.
struct AffineForm {
  SparseReal value;
  SparseRow slopes;
};

// affine + the sum of weight x base^2. A base may be NaN where its weight is 0.
struct QuadraticForm {
  struct Square {
    SparseReal weight;
    AffineForm base;
  };
  AffineForm affine;
  std::vector<Square> squares;
};

// The base of a square, with 0 in its place where the weight is 0.
AffineForm masked_base(const QuadraticForm::Square& square);

// The variance of a measurement in units of its noise's. Using it is an error unless it is positive, which only a
// square with a positive weight can prevent.
Real checked_innovation_variance(const Real& variance);

// x = mean + factor x independent standard normals.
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
  // Multiplies the density by exp(log_factor), and gives the log of the product's integral, by which it then divides.
  // A triangular factor stays triangular.
  Real weigh(const QuadraticForm& log_factor);
  // Draws the value of `form`, and conditions on it.
  SparseReal realise(const AffineForm& form);
  // Draws all of the variables.
  SparseRow draw() const;

  SparseRow mean;
  std::vector<SparseRow> factor;  // by variable
};

}  // namespace shoal
