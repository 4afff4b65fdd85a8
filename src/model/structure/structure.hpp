#pragma once
// What a model's graph shows about its states: which of them a filter can integrate out, and what stops the others.

#include <memory>

#include "model/structure/finite_states.hpp"
#include "model/structure/linear_states.hpp"

namespace shoal {

struct ModelStructure {
  // The model must have states and a likelihood.
  explicit ModelStructure(const BoundModel& model);

  // Why no Kalman filter or forward algorithm gives the likelihood, with the model's line; nothing if one does.
  std::optional<std::string> why_not_exact() const;
  // Why no state can have a Kalman filter in each particle; nothing if one can.
  std::optional<std::string> why_not_marginal() const;

  // The variables that a row's results depend on: the states, and the previous() values that observe() or derive()
  // reads. They are numbered as in method_graph.hpp.
  std::vector<std::size_t> variables;
  LinearStates linear;
  FiniteStates finite;  // looked for only if the model is not wholly linear-Gaussian
};

}  // namespace shoal
