#include "model/structure/linear_states.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <shoal/support/error.hpp>
#include <utility>

#include "model/structure/method_graph.hpp"
#include "trace/vector_parts.hpp"

namespace shoal {
namespace {

// The most states in a Kalman filter. A step of its smoother takes about 40 n^2 operations, and a stage may have only
// max_operations.
constexpr std::size_t most_gaussian_variables = 100;

// Finds the linear-Gaussian states. It starts with all states, and repeatedly drops those that some method uses in a
// way that is not linear.
class LinearStateSearch {
 public:
  LinearStateSearch(const Outline& outline, ModelTrace& model)
      : outline_(outline),
        variables_(joined(model.states(), model.states())),
        initial_(initial_graph(model)),
        move_(move_graph(model, variables_)),
        observe_(observe_graph(model, variables_)) {
    found.states.assign(outline.states.size(), true);
    // If two states are multiplied, either could be dropped. That choice is put off until every state that must be
    // dropped has been.
    do {
      keep_those_with_noise();
    } while (give_up_states(Products::Leave) || give_up_states(Products::Resolve));
    explain();
  }

  LinearStates found;

 private:
  template <class Visit>
  void for_each_method(const std::vector<bool>& gaussian, Products products, Visit visit) const {
    visit("initial()", initial_, Linearity(initial_, {}, found.state_degrees(), products));
    visit("move()", move_, Linearity(move_, gaussian, found.state_degrees(), products));
    visit("observe()", observe_, Linearity(observe_, gaussian, {Degree::Quadratic}, products));
  }

  // Drops the states that no normal draw affects. A count or a clock may be linear, but it is not Gaussian.
  void keep_those_with_noise() {
    LinearStates noisy = {std::vector<bool>(found.states.size())};
    const auto add = [&](const FunctionGraph& function, const std::vector<bool>& gaussian) {
      const Linearity linearity(function, gaussian, found.state_degrees(), Products::Leave);
      bool added = false;
      for (std::size_t k = 0; k < found.states.size(); ++k) {
        const Id result = function.results[k];
        if (noisy.states[k] || !found.states[k] || !(linearity.is_gaussian(result) || linearity.obstacle(result)))
          continue;
        noisy.states[k] = added = true;
      }
      return added;
    };
    add(initial_, {});
    while (add(move_, noisy.gaussian_variables())) {
    }
    found.states = noisy.states;
  }

  bool give_up_states(Products products) {
    std::vector<bool> kept = found.states;
    const auto give_up = [&](const char* method, const FunctionGraph& function, const Linearity& linearity) {
      for (std::size_t k = 0; k < kept.size(); ++k) {
        std::optional<Id> cause;
        for (std::size_t v = k; v < function.inputs.size() && !cause; v += kept.size()) {
          cause = linearity.obstacle(function.inputs[v]);
        }
        if (!cause && &function != &observe_) cause = linearity.obstacle(function.results[k]);
        if (!cause || !kept[k]) continue;
        kept[k] = false;
        if (obstacle_) continue;
        obstacle_ = fmt::format("{} is not {} in {}{}", method, &function == &observe_ ? "Gaussian" : "linear",
                                outline_.states[k], function.line_of(*cause));
      }
    };
    for_each_method(found.gaussian_variables(), products, give_up);
    return std::exchange(found.states, kept) != kept;
  }

  // Sets the messages that say why the model is not linear-Gaussian. A draw that is not normal is named first: it is
  // the plainest reason, and its sampler may itself be what uses a normal draw nonlinearly.
  void explain() {
    std::optional<std::string> other_draw, normal_draw;
    const auto note = [&](const char* method, const FunctionGraph& function, const Linearity& linearity) {
      const std::optional<Id> draw = linearity.sampled_draw();
      std::optional<std::string>& reason = draw && function.graph[*draw].op == Op::Uniform ? other_draw : normal_draw;
      if (!reason) reason = describe_sampled_draw(method, function, linearity);
    };
    for_each_method(found.gaussian_variables(), Products::Resolve, note);
    found.why_not_wholly = other_draw ? other_draw : obstacle_ ? obstacle_ : normal_draw;
    if (std::ranges::count(found.states, true) > 0) return;
    found.why_none = obstacle_ ? obstacle_ : found.why_not_wholly.value_or("no state has any noise");
  }

  const Outline& outline_;
  Vector variables_;
  FunctionGraph initial_, move_, observe_;
  std::optional<std::string> obstacle_;  // why the first state to be dropped is not linear
};

std::vector<bool> find_affine_derived(const BoundModel& bound, const std::vector<bool>& gaussian) {
  std::vector<bool> affine(bound.outline().derived.size());
  try {
    with_unknown_model(bound, [&](ModelTrace& model) {
      const FunctionGraph function = derive_graph(model, joined(model.states(), model.states()));
      for (std::size_t k = 0; k < affine.size(); ++k) {
        std::vector degrees(affine.size(), Degree::Any);
        degrees[k] = Degree::Affine;
        const Linearity linearity(function, gaussian, degrees);
        affine[k] = !linearity.sampled_draw() &&
                    std::ranges::none_of(function.order, [&](Id id) { return linearity.obstacle(id).has_value(); });
      }
    });
  } catch (const ModelError&) {  // derive() calls plain C++, so every Derived is computed from draws of the states.
    affine.assign(affine.size(), false);
  }
  return affine;
}

LinearStates no_linear_states(const Outline& outline, const std::string& reason) {
  return {std::vector<bool>(outline.states.size()), {}, reason, reason};
}

}  // namespace

std::vector<bool> LinearStates::gaussian_variables() const {
  std::vector<bool> gaussian = states;
  gaussian.insert(gaussian.end(), states.begin(), states.end());
  return gaussian;
}

std::vector<Degree> LinearStates::state_degrees() const {
  std::vector<Degree> degrees;
  degrees.reserve(states.size());
  for (const bool linear : states) degrees.push_back(linear ? Degree::Affine : Degree::Number);
  return degrees;
}

LinearStates find_linear_states(const BoundModel& model, const std::vector<std::size_t>& variables) {
  LinearStates found;
  try {
    with_unknown_model(model, [&](ModelTrace& traced) { found = LinearStateSearch(model.outline(), traced).found; });
  } catch (const ModelError& error) {
    return no_linear_states(model.outline(), error.what());
  }
  const std::vector<bool> gaussian = found.gaussian_variables();
  const std::size_t count = std::ranges::count_if(variables, [&](std::size_t v) { return gaussian[v]; });
  if (count > most_gaussian_variables) {
    return no_linear_states(model.outline(), fmt::format("a Kalman filter may have {} states, and this would have {}",
                                                         most_gaussian_variables, count));
  }
  if (found.why_none && found.why_not_wholly) return found;
  found.affine_derived = find_affine_derived(model, gaussian);
  return found;
}

}  // namespace shoal
