#pragma once
// Finds whether a model's random states take only finitely many values together, whatever its parameters and data, and
// lists those values and the ways from one to another.

#include <optional>
#include <shoal/model/bound_model.hpp>
#include <shoal/trace/vector.hpp>
#include <string>
#include <vector>

namespace shoal {

// The ways in which initial() or move() can run. Each row has the configuration that it starts from, the one that it
// ends in, and then the outcome of each draw, as GivenOutcomes takes them.
struct Transitions {
  static constexpr std::size_t from = 0, to = 1, outcomes = 2;

  Table table = Table(std::vector<double>());
  // Whether, for some outcomes, the final configuration depends on the parameters or the row. Such outcomes are listed
  // once for each configuration that they may end in.
  bool uncertain = false;
};

struct FiniteStates {
  std::optional<std::string> why_not;
  // The variables that depend on a draw. The others are functions of the parameters and the rows.
  std::vector<std::size_t> random_variables;
  // A row for each possible combination of the random variables' values.
  Table configurations = Table(std::vector<double>());
  Transitions initial, move;
  bool derive_draws = false;  // derive() draws, so the Derived are not functions of the configuration
};

// Lists a model's configurations and transitions, or says why it cannot. `variables` is ModelStructure::variables.
FiniteStates find_finite_states(const BoundModel& model, const std::vector<std::size_t>& variables);

}  // namespace shoal
