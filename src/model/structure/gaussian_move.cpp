#include "model/structure/gaussian_move.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <shoal/support/error.hpp>

#include "compiler/gaussian/gaussian_replay.hpp"
#include "model/structure/method_graph.hpp"
#include "trace/recorder.hpp"
#include "trace/vector_parts.hpp"

namespace shoal {
namespace {

FunctionGraph move_from_own_states(ModelTrace& model) {
  return move_graph(model, joined(model.states(), model.states()));
}

Linearity linearity_in_draws(const FunctionGraph& function) {
  return {function, {}, std::vector(function.results.size(), Degree::Affine)};
}

std::optional<std::string> why_not_gaussian(const BoundModel& bound, const char* method,
                                            FunctionGraph (*graph_of)(ModelTrace&)) {
  std::optional<std::string> reason;
  try {
    with_unknown_model(bound, [&](ModelTrace& model) {
      const FunctionGraph function = graph_of(model);
      reason = describe_sampled_draw(method, function, linearity_in_draws(function));
    });
  } catch (const ModelError& error) {
    return error.what();
  }
  return reason;
}

GaussianMove mean_and_factor(const char* method, const FunctionGraph& function) {
  const Linearity linearity = linearity_in_draws(function);
  if (const auto reason = describe_sampled_draw(method, function, linearity)) throw ModelError(*reason);
  std::vector<Instruction>& tape = Recorder::active()->tape().instructions;
  const std::size_t first = tape.size();
  JointNormal normals;
  JointNormal next;
  for (const QuadraticForm& form : replay_as_forms(function, linearity, {}, normals)) {
    next.mean.set(next.size(), form.affine.value);
    next.factor.push_back(form.affine.slopes);
  }
  // A normal draw that is only multiplied by 0 is still on the tape. It is replaced by 0, since it changes nothing, and
  // code with a draw cannot be differentiated.
  for (Instruction& instruction : std::span(tape).subspan(first)) {
    if (instruction.op == Op::Normal) instruction = {.op = Op::Constant, .out = instruction.out};
  }
  if (next.columns() > next.size()) next.triangularise();

  GaussianMove move = {Vector(next.size()), Matrix(next.size(), next.columns())};
  for (std::size_t i = 0; i < next.size(); ++i) {
    move.mean[i] = next.mean[i].real();
    move.may_be_nonzero.emplace_back(move.factor.columns());
    for (std::size_t j = 0; j < move.factor.columns(); ++j) {
      move.factor(i, j) = next.factor[i][j].real();
      move.may_be_nonzero[i][j] = !next.factor[i][j].is_zero();
    }
  }
  return move;
}

}  // namespace

Vector GaussianMove::states(const Vector& normals) const {
  Vector values = mean;
  for (std::size_t i = 0; i < values.size(); ++i) {
    for (std::size_t j = 0; j < factor.columns(); ++j) {
      if (may_be_nonzero[i][j]) values[i] += factor(i, j) * normals[j];
    }
  }
  return values;
}

std::optional<std::string> why_move_is_not_gaussian(const BoundModel& model) {
  return why_not_gaussian(model, "move()", move_from_own_states);
}

std::optional<std::string> why_initial_is_not_gaussian(const BoundModel& model) {
  return why_not_gaussian(model, "initial()", initial_graph);
}

bool gaussian_noise_reads_states(const BoundModel& model) {
  bool reads = false;
  with_unknown_model(model, [&](ModelTrace& traced) {
    const auto factor_at = [&](const Vector& states) {
      traced.set_states(states);
      return Vector(gaussian_move(traced).factor.elements());
    };
    const FunctionGraph function(factor_at, traced.states());
    const std::vector<bool> reached = function.downstream(function.inputs);
    reads = std::ranges::any_of(function.results, [&](Id id) { return reached[id]; });
  });
  return reads;
}

GaussianMove gaussian_move(ModelTrace& model) { return mean_and_factor("move()", move_from_own_states(model)); }
GaussianMove gaussian_initial(ModelTrace& model) { return mean_and_factor("initial()", initial_graph(model)); }

}  // namespace shoal
