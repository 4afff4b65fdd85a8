#include "model/structure/finite_states.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <shoal/support/error.hpp>
#include <span>
#include <utility>

#include "compiler/possible_values.hpp"
#include "model/sources.hpp"
#include "model/structure/given_outcomes.hpp"
#include "model/structure/method_graph.hpp"
#include "trace/tape_segment.hpp"
#include "trace/vector_parts.hpp"

namespace shoal {
namespace {

constexpr std::size_t most_configurations = 512, most_transitions = 1 << 16, most_finite_draws = 16;

// The graph of initial() or move(), as a function of the states and of the outcomes of its draws. Its results are the
// new states, the largest outcome of each draw, the number of draws, and the log probability.
struct OutcomeGraph {
  OutcomeGraph(const char* name, void (ModelTrace::*method)(), ModelTrace& model, std::size_t states)
      : name(name),
        function(
            [&](const Vector& at) {
              model.set_states(part(at, 0, states));
              const GivenOutcomes given(name, part(at, states, most_finite_draws));
              (model.*method)();
              line = given.last_line();
              return joined(joined(model.states(), given.largest_outcomes()), {given.draws(), given.log_probability()});
            },
            joined(model.states(), Vector(most_finite_draws))) {}

  const char* name;
  std::string line;
  FunctionGraph function;
};

class FiniteStateSearch {
 public:
  FiniteStateSearch(const Outline& outline, ModelTrace& model, const std::vector<std::size_t>& variables)
      : outline_(outline),
        states_(outline.states.size()),
        initial_("initial()", &ModelTrace::initial, model, states_),
        move_("move()", &ModelTrace::move, model, states_) {
    const std::vector<bool> random = random_states();
    std::ranges::copy_if(variables, std::back_inserter(found.random_variables),
                         [&](std::size_t v) { return random[v % states_]; });
    if (found.random_variables.empty()) throw ModelError("no state depends on a draw");

    Listing starts, moves;
    list_transitions(initial_, 0, std::vector<double>(found.random_variables.size()), starts);
    for (std::size_t from = 0; from < configurations_.size(); ++from) {
      list_transitions(move_, from, configurations_[from], moves);
    }
    std::vector<double> values;
    for (const std::vector<double>& row : configurations_) values.insert(values.end(), row.begin(), row.end());
    found.configurations = Table(values, found.random_variables.size());
    found.initial = starts.transitions(), found.move = moves.transitions();
  }

  FiniteStates found;

 private:
  struct Listing {
    Transitions transitions() const {
      std::vector<double> values;
      const std::size_t width = Transitions::outcomes + draws;
      for (const std::vector<double>& row : rows) values.insert(values.end(), row.data(), row.data() + width);
      return {Table(values, width), uncertain};
    }

    std::vector<std::vector<double>> rows;
    std::size_t draws = 1, tried = 0;
    bool uncertain = false;
  };

  std::vector<bool> random_states() const {
    std::vector<bool> random(states_);
    for (bool changed = true; std::exchange(changed, false);) {
      for (const FunctionGraph* function : {&initial_.function, &move_.function}) {
        std::vector<Id> sources;
        for (std::size_t i = 0; i < function->inputs.size(); ++i) {
          if (i >= states_ || random[i]) sources.push_back(function->inputs[i]);
        }
        const std::vector<bool> reached = function->downstream(sources);
        for (std::size_t k = 0; k < states_; ++k) {
          if (!random[k] && reached[function->results[k]]) random[k] = changed = true;
        }
      }
    }
    return random;
  }

  std::vector<PossibleValues> inputs_at(const std::vector<double>& configuration) const {
    std::vector<PossibleValues> inputs(states_ + most_finite_draws, ValueList{0.0});
    std::fill_n(inputs.begin(), states_, std::nullopt);
    for (std::size_t j = 0; j < configuration.size(); ++j) {
      if (found.random_variables[j] < states_) inputs[found.random_variables[j]] = ValueList{configuration[j]};
    }
    return inputs;
  }

  std::vector<PossibleValues> results_of(const OutcomeGraph& method, const std::vector<PossibleValues>& inputs) const {
    std::vector<PossibleValues> results = possible_results(method.function, inputs);
    const std::span counts(results.data() + states_, most_finite_draws + 1);
    if (!std::ranges::all_of(counts, &PossibleValues::has_value)) {
      throw ModelError(fmt::format("the parameters or the data decide how many outcomes the draws of {} have{}",
                                   method.name, method.line));
    }
    if (counts.back()->back() > most_finite_draws) refuse_outcomes(method);
    return results;
  }

  [[noreturn]] static void refuse_outcomes(const OutcomeGraph& method) {
    throw ModelError(fmt::format("{} makes more than {} draws, or has more than {} outcomes from all states{}",
                                 method.name, most_finite_draws, most_transitions, method.line));
  }

  // Estimates a move's outcomes from one configuration, as the product of each draw's number of outcomes when the draws
  // before it take their middle ones (after Knuth 1975). A model that is far past the limit is then refused at once.
  void foresee_outcomes(const std::vector<double>& configuration) {
    constexpr double margin = 16;
    std::vector<PossibleValues> inputs = inputs_at(configuration);
    double outcomes = 1;
    for (std::size_t k = 0; k < most_finite_draws; ++k) {
      const std::vector<PossibleValues> results = results_of(move_, inputs);
      const double largest = results[states_ + k]->back();
      outcomes *= largest + 1;
      inputs[states_ + k] = ValueList{std::floor(largest / 2)};
      if (static_cast<double>(k + 1) >= results[states_ + most_finite_draws]->back()) break;
    }
    foreseen_outcomes_ += outcomes;
    if (foreseen_outcomes_ > margin * most_transitions) refuse_outcomes(move_);
  }

  // Lists every combination of the outcomes of a method's draws, from one configuration. It varies the last draw
  // fastest, since a draw's range may depend on the earlier ones.
  void list_transitions(const OutcomeGraph& method, std::size_t from, const std::vector<double>& start,
                        Listing& listing) {
    std::vector<PossibleValues> inputs = inputs_at(start);
    for (std::vector<double> outcomes(most_finite_draws);;) {
      for (std::size_t k = 0; k < most_finite_draws; ++k) inputs[states_ + k] = ValueList{outcomes[k]};
      const std::vector<PossibleValues> results = results_of(method, inputs);
      const std::span largest(results.data() + states_, most_finite_draws);
      if (++listing.tried > most_transitions) refuse_outcomes(method);
      listing.draws = std::max(listing.draws, static_cast<std::size_t>(results[states_ + most_finite_draws]->back()));
      if (results.back() != ValueList{-INFINITY}) {
        const std::vector<std::vector<double>> ends = possible_ends(method, inputs, results);
        listing.uncertain |= ends.size() > 1;
        for (const std::vector<double>& end : ends) {
          std::vector<double>& row = listing.rows.emplace_back(outcomes);
          row.insert(row.begin(), {static_cast<double>(from), static_cast<double>(number_of(end, method))});
        }
      }
      std::size_t k = most_finite_draws;
      for (; k > 0 && outcomes[k - 1] >= largest[k - 1]->back(); --k) outcomes[k - 1] = 0;
      if (k == 0) return;
      ++outcomes[k - 1];
    }
  }

  std::vector<std::vector<double>> possible_ends(const OutcomeGraph& method, const std::vector<PossibleValues>& inputs,
                                                 const std::vector<PossibleValues>& results) const {
    std::vector<std::vector<double>> ends(1);
    for (const std::size_t v : found.random_variables) {
      const PossibleValues& values = v < states_ ? results[v] : inputs[v - states_];
      if (!values) {
        throw ModelError(fmt::format("{} gives {} a value that depends on the parameters or the data{}", method.name,
                                     outline_.states[v], method.function.line_of(method.function.results[v])));
      }
      check_count(ends.size() * values->size(), method);
      for (const std::vector<double>& end : std::exchange(ends, {})) {
        for (const double value : *values) ends.emplace_back(end).push_back(value);
      }
    }
    return ends;
  }

  std::size_t number_of(const std::vector<double>& configuration, const OutcomeGraph& method) {
    const auto [place, added] = numbers_.emplace(configuration, configurations_.size());
    if (added) configurations_.push_back(configuration);
    check_count(configurations_.size(), method);
    if (added) foresee_outcomes(configuration);
    return place->second;
  }

  static void check_count(std::size_t count, const OutcomeGraph& method) {
    if (count <= most_configurations) return;
    throw ModelError(
        fmt::format("{} can give them more than {} different values{}", method.name, most_configurations, method.line));
  }

  const Outline& outline_;
  std::size_t states_;
  OutcomeGraph initial_, move_;
  std::vector<std::vector<double>> configurations_;
  std::map<std::vector<double>, std::size_t> numbers_;
  double foreseen_outcomes_ = 0;
};

}  // namespace

FiniteStates find_finite_states(const BoundModel& model, const std::vector<std::size_t>& variables) {
  FiniteStates found;
  try {
    with_unknown_model(model, [&](ModelTrace& traced) {
      found = FiniteStateSearch(model.outline(), traced, variables).found;
      const std::size_t start = tape_end().instruction;
      traced.derive();
      found.derive_draws = draws_since(start);
    });
  } catch (const ModelError& error) {
    return {.why_not = error.what()};
  }
  found.why_not = model.why_not(Capability::ExactLikelihood);
  return found;
}

}  // namespace shoal
