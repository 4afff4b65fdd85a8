#include "algorithm/integrated/forward_states.hpp"

#include <algorithm>
#include <shoal/distribution/counts.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "model/structure/given_outcomes.hpp"
#include "model/structure/method_graph.hpp"
#include "trace/limits.hpp"
#include "trace/vector_parts.hpp"
#include "trace/work_array.hpp"

namespace shoal {
namespace {

// A model within these limits has its loops over configurations unrolled. Its transition probabilities then depend on
// the parameters alone, so they are computed once for each filter and not at each row.
constexpr std::size_t most_unrolled_transitions = 64, most_unrolled_configurations = 8;

void for_each_number(std::size_t count, std::size_t most_unrolled, const std::function<void(const Real&)>& body) {
  if (count > most_unrolled) return for_each_index(static_cast<double>(count), body);
  for (std::size_t k = 0; k < count; ++k) body(static_cast<double>(k));
}

void add_in_logs(Vector& logs, const Real& place, const Real& term) {
  const Real total = std::as_const(logs)[place], larger = max(total, term), smaller = min(total, term);
  logs[place] = select(smaller == -INFINITY, larger, larger + log1p_exp(smaller - larger));
}

Vector exponentials(Vector logs) {
  for (Real& element : logs) element = exp(element);
  return logs;
}

// Appends the mean, the variance and the quantiles of a quantity that has these values with these probabilities.
void append_finite_estimates(std::vector<Real>& found, const Vector& values, const Vector& probabilities,
                             std::span<const double> levels) {
  const Real total = sum(probabilities), mean = dot(values, probabilities) / total;
  Real squares = 0;
  for (std::size_t k = 0; k < values.size(); ++k) squares += probabilities[k] * square(values[k] - mean);
  Vector quantiles(levels.size(), INFINITY);
  for_each_number(levels.empty() ? 0 : values.size(), most_unrolled_configurations, [&](const Real& place) {
    const Real value = values[place];
    Real below = 0;
    for (std::size_t k = 0; k < values.size(); ++k) below += select(values[k] <= value, probabilities[k], 0);
    for (std::size_t level = 0; level < levels.size(); ++level) {
      const Bool enough = probabilities[place] > 0 && below >= levels[level] * total;
      quantiles[level] = select(enough, min(quantiles[level], value), quantiles[level]);
    }
  });
  found.push_back(mean);
  found.push_back(squares / total);
  for (const Real& quantile : quantiles) found.push_back(select(isnan(mean), mean, quantile));
}

}  // namespace

bool ForwardStates::has_formula(std::size_t quantity) const {
  return quantity < states_ ? std::ranges::count(finite_.random_variables, quantity) > 0 : !finite_.derive_draws;
}

Vector ForwardStates::log_probabilities(const Vector& summary) const {
  return part(summary, variables_.size(), count_);
}

// All of the model's variables, with the random states set to their values in `configuration`.
Vector ForwardStates::variables_in(const Vector& values, const Real& configuration) const {
  Vector all = values;
  for (std::size_t j = 0; j < finite_.random_variables.size(); ++j) {
    all[finite_.random_variables[j]] = finite_.configurations(configuration, static_cast<double>(j));
  }
  return all;
}

void ForwardStates::pack(const Vector& values, const Vector& logs, Vector& summary) const {
  Real likeliest = 0, highest = logs[0];
  for (std::size_t k = 0; k < count_; ++k) {
    summary[variables_.size() + k] = logs[k];
    likeliest = select(logs[k] > highest, static_cast<double>(k), likeliest);
    highest = max(highest, logs[k]);
  }
  const Vector typical = variables_in(values, likeliest);
  for (std::size_t k = 0; k < variables_.size(); ++k) summary[k] = typical[variables_[k]];
}

// Configurations of probability 0 are skipped, because the model's checks need not hold in them.
void ForwardStates::for_possible_configurations(ModelTrace& model, const Vector& summary,
                                                const std::function<void(const Real&)>& body) const {
  const Vector logs = log_probabilities(summary), values = all_variables(summary);
  for_each_number(count_, most_unrolled_configurations, [&](const Real& configuration) {
    branch(logs[configuration] > -INFINITY, [&] {
      set_model_variables(model, variables_in(values, configuration));
      body(configuration);
    });
  });
}

void ForwardStates::for_transitions(ModelTrace& model, const Vector& summary, bool starts,
                                    const TransitionVisitor& visit) const {
  const Transitions& transitions = starts ? finite_.initial : finite_.move;
  const Vector logs = starts ? Vector(1) : log_probabilities(summary), values = all_variables(summary);
  for_each_number(transitions.table.rows(), most_unrolled_transitions, [&](const Real& number) {
    const Vector row = transitions.table.row(number);
    const Real &from = row[Transitions::from], &to = row[Transitions::to];
    branch(logs[from] > -INFINITY, [&] {
      if (!starts) set_model_variables(model, variables_in(values, from));
      const GivenOutcomes given(starts ? "initial()" : "move()",
                                part(row, Transitions::outcomes, row.size() - Transitions::outcomes));
      starts ? model.initial() : model.move();
      Bool arrives = true;
      if (transitions.uncertain) {
        const Vector reached = model.states(), listed = variables_in(values, to);
        for (const std::size_t v : finite_.random_variables) {
          if (v < states_) arrives = arrives && abs(reached[v] - listed[v]) <= 16 * roundoff() * abs(listed[v]);
        }
      }
      visit(from, to, select(arrives, logs[from] + given.log_probability(), -INFINITY));
    });
  });
}

// The states that depend on no draw are the same after every transition, so the last that ran has them.
void ForwardStates::advance(ModelTrace& model, Vector& summary, bool starts) const {
  Vector logs(count_, -INFINITY);
  for_transitions(model, summary, starts, [&](const Real&, const Real& to, const Real& log_probability) {
    add_in_logs(logs, to, log_probability);
  });
  pack(joined(model.states(), part(summary, 0, states_)), logs, summary);
}

void ForwardStates::initial(ModelTrace& model, Vector& summary) const { advance(model, summary, true); }
void ForwardStates::move(ModelTrace& model, Vector& summary) const { advance(model, summary, false); }

// The probabilities sum to 1 only to rounding. Dividing by their sum makes a row with no observations give exactly 0.
Real ForwardStates::observe(ModelTrace& model, Vector& summary) const {
  Vector likelihoods(count_, -INFINITY), logs = log_probabilities(summary);
  for_possible_configurations(model, summary, [&](const Real& place) { likelihoods[place] = model.observe(); });
  const Real before = log_sum_exp(logs), after = log_sum_exp(logs + likelihoods);
  for (std::size_t k = 0; k < count_; ++k)
    logs[k] = select(after > -INFINITY, logs[k] + likelihoods[k] - after, logs[k]);
  pack(all_variables(summary), logs, summary);
  return after - before;
}

void ForwardStates::draw(ModelTrace& model, const Vector& summary) const {
  const Real configuration = shoal::draw(Categorical(exponentials(log_probabilities(summary))));
  set_model_variables(model, variables_in(all_variables(summary), configuration));
}

Vector ForwardStates::estimates(ModelTrace& model, const Vector& summary, std::span<const std::size_t> quantities,
                                std::span<const double> levels) const {
  const bool derives = std::ranges::any_of(quantities, [&](std::size_t k) { return k >= states_; });
  std::vector<Vector> values(quantities.size(), Vector(count_));
  for_possible_configurations(model, summary, [&](const Real& place) {
    const Vector all = derives ? joined(model.states(), model.derive()) : model.states();
    for (std::size_t k = 0; k < quantities.size(); ++k) values[k][place] = all[quantities[k]];
  });
  const Vector probabilities = exponentials(log_probabilities(summary));
  std::vector<Real> found;
  for (const Vector& quantity : values) append_finite_estimates(found, quantity, probabilities, levels);
  return found;
}

void ForwardStates::add_moments(std::span<double> summary, double weight,
                                std::vector<std::vector<double>>& covariance) const {
  std::vector<double> probabilities(summary.end() - static_cast<std::ptrdiff_t>(count_), summary.end());
  normalise_log_weights(probabilities);
  const std::vector<std::size_t>& random = finite_.random_variables;
  const auto value = [&](std::size_t configuration, std::size_t j) {
    return finite_.configurations.values()[configuration * finite_.configurations.columns() + j];
  };
  for (std::size_t i = 0; i < random.size() && random[i] < states_; ++i) {
    double& mean = summary[random[i]] = 0;
    for (std::size_t k = 0; k < count_; ++k) mean += probabilities[k] * value(k, i);
    for (std::size_t j = 0; j <= i; ++j) {
      for (std::size_t k = 0; k < count_; ++k) {
        covariance[random[i]][random[j]] +=
            weight * probabilities[k] * (value(k, i) - mean) * (value(k, j) - summary[random[j]]);
      }
    }
  }
}

Vector ForwardStates::earlier_hindsight(ModelTrace& model, const Vector& /*summary*/, const Vector& earlier,
                                        const Vector& hindsight) const {
  Vector predicted = earlier, logs(count_, -INFINITY);
  move(model, predicted);
  Vector ratios = log_probabilities(predicted);
  for (std::size_t k = 0; k < count_; ++k)
    ratios[k] = select(hindsight[k] > -INFINITY, hindsight[k] - ratios[k], -INFINITY);
  for_transitions(model, earlier, false, [&](const Real& from, const Real& to, const Real& log_probability) {
    add_in_logs(logs, from, log_probability + std::as_const(ratios)[to]);
  });
  return logs - Vector(count_, log_sum_exp(logs));
}

Vector ForwardStates::draw_hindsight(const Vector& hindsight) const {
  const Real drawn = shoal::draw(Categorical(exponentials(hindsight)));
  Vector certain(count_);
  for (std::size_t k = 0; k < count_; ++k) certain[k] = select(drawn == static_cast<double>(k), 0, -INFINITY);
  return certain;
}

Vector ForwardStates::smoothed(const Vector& summary, const Vector& hindsight) const {
  Vector result(width());
  pack(all_variables(summary), hindsight, result);
  return result;
}

}  // namespace shoal
