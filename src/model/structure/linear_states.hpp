#pragma once
// Finds the states that are linear-Gaussian, wholly or given the other states and the draws that are not normal.

#include <optional>
#include <shoal/model/bound_model.hpp>
#include <string>
#include <vector>

#include "compiler/gaussian/linearity.hpp"

namespace shoal {

struct LinearStates {
  // Whether each state is Gaussian, followed by the same flags for the states' previous() values.
  std::vector<bool> gaussian_variables() const;
  // For each state, the degree in Gaussian values that initial() and move() may give it: affine if it is
  // linear-Gaussian, and otherwise a plain number.
  std::vector<Degree> state_degrees() const;

  std::vector<bool> states;  // whether each state is linear-Gaussian given the rest
  // Whether each Derived is affine in those states; empty if no Kalman filter applies.
  std::vector<bool> affine_derived;
  // Why the model is not wholly linear-Gaussian. If this is empty, every other state is a function of the parameters
  // and the rows.
  std::optional<std::string> why_not_wholly;
  std::optional<std::string> why_none;  // set if no state is linear-Gaussian, with the reason
};

// Analyses a model's methods to find its linear-Gaussian states. `variables` is ModelStructure::variables.
LinearStates find_linear_states(const BoundModel& model, const std::vector<std::size_t>& variables);

}  // namespace shoal
