#include "model/structure/structure.hpp"

#include <fmt/core.h>

#include <shoal/support/error.hpp>

#include "model/structure/method_graph.hpp"
#include "trace/vector_parts.hpp"

namespace shoal {
namespace {

std::vector<std::size_t> variables_read_at_a_row(const BoundModel& bound) {
  const std::size_t states = bound.outline().states.size();
  std::vector<bool> read(2 * states);
  std::fill_n(read.begin(), states, true);
  for (const auto graph_of : {observe_graph, derive_graph}) {
    try {
      with_unknown_model(bound, [&](ModelTrace& model) {
        const FunctionGraph function = graph_of(model, joined(model.states(), model.states()));
        if (!function.reads(states, states)) return;
        for (std::size_t v = states; v < read.size(); ++v) read[v] = read[v] || function.reads(v);
      });
    } catch (const ModelError&) {  // The method calls plain C++, so it may read any previous() value.
      if (graph_of == derive_graph || bound.outline().observes_previous_states) read.assign(read.size(), true);
    }
  }
  std::vector<std::size_t> variables;
  for (std::size_t v = 0; v < read.size(); ++v) {
    if (read[v]) variables.push_back(v);
  }
  return variables;
}

}  // namespace

ModelStructure::ModelStructure(const BoundModel& model)
    : variables(variables_read_at_a_row(model)), linear(find_linear_states(model, variables)) {
  finite = linear.why_not_wholly ? find_finite_states(model, variables) : FiniteStates{.why_not = "it is Gaussian"};
}

std::optional<std::string> ModelStructure::why_not_exact() const {
  if (!linear.why_not_wholly || !finite.why_not) return std::nullopt;
  return fmt::format("it is not linear-Gaussian, because {}; and its states are not finite, because {}",
                     *linear.why_not_wholly, *finite.why_not);
}

std::optional<std::string> ModelStructure::why_not_marginal() const {
  if (!linear.why_none) return std::nullopt;
  return "no state is linear-Gaussian given the others, because " + *linear.why_none;
}

}  // namespace shoal
