#pragma once
// A model's method as a graph of its states, and what stops it from being linear, in words.

#include <shoal/model/model_trace.hpp>

#include "compiler/gaussian/linearity.hpp"

namespace shoal {

// Calls `work` in a trace of its own, with a model whose parameters, row and states are all unknown.
void with_unknown_model(const BoundModel& bound, const std::function<void(ModelTrace&)>& work);

// A model's variables are its states and then their previous() values. A graph's inputs are those variables.
void set_model_variables(ModelTrace& model, const Vector& variables);

// The results of these two are the states. Each graph changes `model` only when it is replayed.
FunctionGraph initial_graph(ModelTrace& model);
FunctionGraph move_graph(ModelTrace& model, const Vector& variables);
// The one result is the log-likelihood.
FunctionGraph observe_graph(ModelTrace& model, const Vector& variables);
// The results are the Derived.
FunctionGraph derive_graph(ModelTrace& model, const Vector& variables);

// If the method has a draw that is sampled, that in words: "move() makes a draw that is not normal (sir.hpp:20)".
std::optional<std::string> describe_sampled_draw(const char* method, const FunctionGraph& function,
                                                 const Linearity& linearity);

}  // namespace shoal
