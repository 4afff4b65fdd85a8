#pragma once
// Searches by the BFGS method with a backtracking line search and Powell's damping (Nocedal and Wright 2006, chapters 6
// and 18). They advance together, so that each step's evaluations make one batch.

#include "algorithm/optimise/slopes.hpp"

namespace shoal::fit {

class QuasiNewton {
 public:
  QuasiNewton(SearchSpace& space, LikelihoodSurface& surface) : space_(space), slopes_(space, surface) {}

  // `held` has the held values of each cell, or those of one point for all. `covariance`, if it is not empty, is the
  // first guess at the inverse of the information.
  void begin(const std::vector<double>& cells, const std::vector<double>& held, const MatrixXd& covariance = {});
  // Tries one more point in each search that has not ended.
  void step();
  bool finished() const;

  std::size_t steps() const { return steps_; }
  // The cells at which the searches are.
  std::vector<double> ends() const;
  // A search's approximation to the information, if it has taken differences.
  MatrixXd information(std::size_t search) const;
  const SlopePoint& point(std::size_t search) const { return searches_[search].at; }

  void serialize(Archive& archive) {
    archive.record("QuasiNewton").field("steps", steps_).field("searches", searches_);
  }

 private:
  struct Search {
    void serialize(Archive& archive);

    SlopePoint at;
    double log_likelihood = -INFINITY;
    VectorXd gradient;
    MatrixXd covariance;
    double length = 1;          // The share of the Newton step to try next.
    double reach = 1;           // The longest move of any coordinate, in its guessed scales.
    std::size_t updates = 0;    // Of the covariance, since it was last set afresh.
    double level_at_reset = 0;  // The log-likelihood then.
    bool needs_reset = true, ended = false;
  };

  double tolerance() const { return slopes_.tolerance(); }
  void reset(const std::vector<Search*>& searches);
  VectorXd next_move(Search& search);
  void judge(Search& search, const SlopePoint& trial, const Slope& slope);

  SearchSpace& space_;
  Slopes slopes_;
  std::vector<Search> searches_;
  std::size_t steps_ = 0;
};

}  // namespace shoal::fit
