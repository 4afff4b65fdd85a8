#pragma once
// Local maximisation of a static model's posterior density from many starts at once, on the host in double precision.

#include "algorithm/optimise/dense.hpp"
#include "algorithm/tempering/student_fit.hpp"

namespace shoal::tempering {

using fit::Index;
using fit::MatrixXd;
using fit::VectorXd;

// The logarithm of prior x likelihood, as a function of standardised coordinates: those in which `scales` has a mean of
// 0 and the identity as its scale matrix. Each column of a matrix of points is one point.
class StandardisedPosterior {
 public:
  // Throws a ModelError if the model has no gradient.
  StandardisedPosterior(const StaticTarget& target, const StudentFit& scales, const RunOptions& run);

  struct Values {
    VectorXd log_densities;  // of the target's own coordinates; -infinity where the model fails
    MatrixXd gradients;
  };
  Values at(const MatrixXd& points);
  // Each call gives new draws.
  MatrixXd prior_draws(Index count);
  MatrixXd standardised(const MatrixXd& coordinates) const;

  const VectorXd mean;
  const MatrixXd factor;
  double evaluations = 0;  // so far

 private:
  void resize(Index count);
  MatrixXd read_points() const;

  MatrixXd inverse_;
  Sampler sampler_;
  Sampler::Step draw_, evaluate_;
};

// A point at which the gradient vanishes, to within a small share of an sd.
struct Summit {
  VectorXd point;
  double log_density = 0;
};

// Climbs from each start by limited-memory BFGS (Nocedal and Wright 2006, section 7.2). The result leaves out the
// climbs that do not converge, as in the neck of a funnel or at a jump of the density.
std::vector<Summit> climb(StandardisedPosterior& posterior, const MatrixXd& starts);

}  // namespace shoal::tempering
