#include "model/structure/method_graph.hpp"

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

Vector model_variables(const Vector& states, const Vector& previous) {
  std::vector<Real> all(states.begin(), states.end());
  for (const Real& value : previous) all.push_back(value);
  return all;
}

void set_model_variables(ModelTrace& model, const Vector& variables) {
  const auto middle = variables.begin() + std::ssize(variables) / 2;
  model.set_states(std::vector<Real>(variables.begin(), middle));
  model.set_previous_states(std::vector<Real>(middle, variables.end()));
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
