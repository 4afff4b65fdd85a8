#pragma once
// What the one particle of a TwistFit does at each slot of each pass.

#include <shoal/engine/sampler.hpp>

#include "algorithm/twisted/twisted_model.hpp"

namespace shoal::twisted {

// The particle carries a vector and a symmetric matrix from slot to slot: going forward the mean and covariance of the
// states, and going backward the slope and curvature of the look-ahead. After the Twist, a slot of the history has the
// mean of the states and the Cholesky factor of the covariance of those that are observed.
class FitPasses {
 public:
  enum class Direction {
    Filter,    // forward, with no twist yet
    Backward,  // fits the twists
    Forward    // follows the twisted moves
  };

  // After a Forward and a Backward pass, it is 1 if more of them would gain little, and else 0.
  static constexpr std::size_t settled_column = 0;

  explicit FitPasses(const TwistedModel& model) : model_(model) {}

  std::vector<std::string> columns() const;
  std::size_t history_columns() const;
  // Adds the step for the first slot, which holds the initial states, or for all later ones.
  Sampler::Step add(Sampler& sampler, Direction direction, bool starts) const;

 private:
  const TwistedModel& model_;
};

}  // namespace shoal::twisted
