#pragma once
// Turns each of a model's methods into a graph whose inputs are the states, for the analyses of the model's structure.

#include <shoal/model/model_trace.hpp>

#include "compiler/gaussian/linearity.hpp"

namespace shoal {

// Calls `work` in a trace of its own, with a model whose parameters, row and states are all unknown.
void with_unknown_model(const BoundModel& bound, const std::function<void(ModelTrace&)>& work);

// Sets the model's states and their previous() values from `variables`, which lists them in that order. The graphs
// below take the same list as their input.
void set_model_variables(ModelTrace& model, const Vector& variables);

// The graphs of initial() and move(), whose results are the new states. A graph changes `model` only when it is
// replayed.
FunctionGraph initial_graph(ModelTrace& model);
FunctionGraph move_graph(ModelTrace& model, const Vector& variables);
// The graph of observe(), whose one result is the log-likelihood.
FunctionGraph observe_graph(ModelTrace& model, const Vector& variables);
// The graph of derive(), whose results are the Derived variables.
FunctionGraph derive_graph(ModelTrace& model, const Vector& variables);

// Describes a draw of the method that cannot be integrated out, if there is one. An example is "move() makes a draw
// that is not normal (sir.hpp:20)".
std::optional<std::string> describe_sampled_draw(const char* method, const FunctionGraph& function,
                                                 const Linearity& linearity);

}  // namespace shoal
