#pragma once
// Newton steps on a noisy log-likelihood, along a score that particle filters estimate (local_quadratic.hpp).
//
// Each step spreads its pairs of filters over about one standard error in every direction, by the last step's
// information. When the gain that a step expects is no more than noise would give, the next has more pairs. The last
// has enough of them to give the standard errors.

#include "algorithm/optimise/likelihood_surface.hpp"

namespace shoal::fit {

class ScoreSteps {
 public:
  // Each search of a run has its own `number`, which keeps their random streams apart. If the surface `is_smooth`
  // under common random numbers, each pair is compared with a centre that shares them, and a few short pairs are
  // enough.
  ScoreSteps(SearchSpace& space, LikelihoodSurface& surface, std::size_t number, bool is_smooth = false);

  void begin(const VectorXd& point, const MatrixXd& information);
  void step();

  // Whether the steps with the fewest pairs have stopped gaining.
  bool has_levelled() const { return levellings_ > 0 || finished(); }
  bool finished() const;
  // Whether it finished because it had stopped gaining, and not because it ran out of steps.
  bool has_converged() const { return converged_; }

  const VectorXd& point() const { return point_; }
  const MatrixXd& information() const { return information_; }
  // The directions, as columns, in which the last step saw far less curvature than information() has.
  const MatrixXd& flat_directions() const { return flat_directions_; }
  // The log-likelihood before each step.
  const std::vector<double>& log_likelihoods() const { return log_likelihoods_; }

  void serialize(Archive& archive);

 private:
  struct Batch;
  struct Estimates;

  std::size_t quadratic_terms() const { return space_.width() * (space_.width() + 1) / 2; }
  std::size_t pairs_for_errors(double variance) const;
  Batch run_batch(const MatrixXd& covariance);
  Estimates estimate(const Batch& batch, const MatrixXd& precision) const;
  bool went_downhill(const Batch& batch);

  SearchSpace& space_;
  LikelihoodSurface& surface_;
  std::uint64_t family_;
  bool is_smooth_;
  HostFunction normals_;

  VectorXd point_, last_point_;
  MatrixXd information_, flat_directions_;
  VectorXd least_precisions_;  // They keep the pairs from spreading without end where the likelihood is flat.
  double spread_ = 1;          // The sd of the offsets in each direction, in standard errors.
  double reach_ = 1;           // The longest step, in standard errors.
  double last_length_ = 0;     // Of the last step; 0 if it was taken back.
  double last_level_ = -INFINITY, last_error_ = 0;  // The log-likelihood at `last_point_`, and its standard error.
  double last_noise_ = 0;  // The log-likelihood that the noise of the last score is expected to have cost.
  std::size_t pairs_ = 0, levellings_ = 0, full_steps_ = 0;
  bool converged_ = false;
  std::vector<double> log_likelihoods_;
};

}  // namespace shoal::fit
