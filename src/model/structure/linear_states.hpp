#pragma once
// Finds the states that are linear-Gaussian, wholly or given the other states and the draws that are not normal.

#include <optional>
#include <shoal/model/bound_model.hpp>
#include <string>
#include <vector>

#include "compiler/gaussian/linearity.hpp"

namespace shoal {

struct LinearStates {
  // By variable, whether it is Gaussian.
  std::vector<bool> gaussian_variables() const;
  // By state, what initial() and move() may make of it.
  std::vector<Degree> state_degrees() const;

  std::vector<bool> states;          // by state, whether it is linear-Gaussian given the rest
  std::vector<bool> affine_derived;  // by Derived, whether it is too; empty if no Kalman filter applies
  // Why something must be sampled. If nothing must, the other states are functions of the parameters and the rows.
  std::optional<std::string> why_not_wholly;
  std::optional<std::string> why_none;  // if no state is linear-Gaussian
};

// `variables` are those of ModelStructure.
LinearStates find_linear_states(const BoundModel& model, const std::vector<std::size_t>& variables);

}  // namespace shoal
