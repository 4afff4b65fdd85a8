#pragma once
// The derivatives of a log-likelihood that is exact, or smooth under common random numbers. They come from the
// compiler where it can give them, and otherwise from central differences, all of whose points run as one batch.

#include "algorithm/optimise/likelihood_surface.hpp"

namespace shoal::fit {

// A point at which to take derivatives.
struct SlopePoint {
  VectorXd coordinates;
  VectorXd steps;            // Of the differences. Each use of them adapts them to the curvature.
  std::vector<double> held;  // [unit][parameter]
};

struct Slope {
  double log_likelihood = -INFINITY;
  VectorXd gradient;
  VectorXd curvature;  // The second derivative along each coordinate, negated. It is empty without differences.
};

class Slopes {
 public:
  Slopes(SearchSpace& space, LikelihoodSurface& surface);

  // With `curvature`, it takes differences even if the compiler gives gradients.
  std::vector<Slope> at(const std::vector<SlopePoint*>& points, bool curvature);
  // The observed information, which is the Hessian negated, from differences of gradients.
  MatrixXd information(SlopePoint& point);
  // A point whose first steps suit coordinates of the guessed scales.
  SlopePoint point(const VectorXd& coordinates, std::vector<double> held) const;
  // The curvature along each coordinate that the point's steps have been adapted to.
  VectorXd curvature_implied(const SlopePoint& point) const {
    return wanted_bend() * point.steps.cwiseAbs2().cwiseInverse();
  }

  // Whether the log-likelihood is too rough, from rounding or from particles, for small differences to be trusted.
  bool is_rough() const { return is_rough_; }
  // A search ends when it expects to gain less log-likelihood than this.
  double tolerance() const { return is_rough_ ? 0.01 : 1e-9; }
  bool has_gradient() const { return surface_.has_gradient(); }

 private:
  // By cell and then by coordinate, except for `values`. A bend is the second difference, negated.
  struct CellSlopes {
    std::vector<double> values, gradients, bends;
  };

  CellSlopes of_cells(const std::vector<SlopePoint*>& points, bool by_differences);
  CellSlopes compiled(const std::vector<SlopePoint*>& points);
  double wanted_bend() const;

  SearchSpace& space_;
  LikelihoodSurface& surface_;
  bool is_rough_;
};

}  // namespace shoal::fit
