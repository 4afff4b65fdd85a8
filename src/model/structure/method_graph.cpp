#include "model/structure/method_graph.hpp"

#include "trace/vector_parts.hpp"

#include <fmt/core.h>

namespace shoal {

void with_unknown_model(const BoundModel& bound, const std::function<void(ModelTrace&)>& work) {
  Trace trace(Precision::Double);
  Vector parameters(bound.outline().parameters.size()), states(bound.outline().states.size());
  for (std::size_t i = 0; i < parameters.size(); ++i) parameters[i] = trace.filter_input(i);
  for (std::size_t i = 0; i < states.size(); ++i) states[i] = trace.column(i);
  ModelTrace model(bound, parameters);
  model.read_row(trace);
  model.set_states(states);
  work(model);
}

void set_model_variables(ModelTrace& model, const Vector& variables) {
  const std::size_t states = variables.size() / 2;
  model.set_states(part(variables, 0, states));
  model.set_previous_states(part(variables, states, states));
}

FunctionGraph initial_graph(ModelTrace& model) {
  return {[&](const Vector&) { return model.initial(), model.states(); }, {}};
}

FunctionGraph move_graph(ModelTrace& model, const Vector& variables) {
  return {[&](const Vector& at) { return set_model_variables(model, at), model.move(), model.states(); }, variables};
}

FunctionGraph observe_graph(ModelTrace& model, const Vector& variables) {
  return {[&](const Vector& at) { return set_model_variables(model, at), Vector{model.observe()}; }, variables};
}

FunctionGraph derive_graph(ModelTrace& model, const Vector& variables) {
  return {[&](const Vector& at) { return set_model_variables(model, at), model.derive(); }, variables};
}

std::optional<std::string> describe_sampled_draw(const char* method, const FunctionGraph& function,
                                                 const Linearity& linearity) {
  const std::optional<Id> draw = linearity.sampled_draw();
  if (!draw) return std::nullopt;
  if (function.graph[*draw].op == Op::Uniform) {
    return fmt::format("{} makes a draw that is not normal{}", method, function.line_of(*draw));
  }
  return fmt::format("{} is not linear in one of its normal draws{}", method,
                     function.line_of(linearity.obstacle(*draw).value_or(*draw)));
}

}  // namespace shoal
