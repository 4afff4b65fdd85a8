#include "algorithm/check/row_predictor.hpp"

#include <algorithm>
#include <shoal/algorithm/common/estimates.hpp>
#include <shoal/backend/choice.hpp>
#include <shoal/trace/control.hpp>

#include "algorithm/common/indices.hpp"

namespace shoal {
namespace {

// The places of the parameters that differ between cases. The others are filter inputs, so that arithmetic on them is
// done once.
std::vector<std::size_t> places_that_vary(std::span<const double> parameters, std::size_t width) {
  std::vector<std::size_t> places = consecutive(width);
  std::erase_if(places, [&](std::size_t i) {
    for (std::size_t k = i; k < parameters.size(); k += width) {
      if (parameters[k] != parameters[i]) return false;
    }
    return true;
  });
  return places;
}

}  // namespace

RowPredictor::RowPredictor(const BoundModel& model, std::size_t cases, std::span<const double> parameters, bool moves,
                           const RunOptions& run, std::uint64_t stream)
    : model_(model),
      states_(model.outline().states.size()),
      first_output_(2 * states_),
      first_parameter_(first_output_ +
                       std::max({model.outline().observations.size(), model.outline().units.count(), std::size_t{1}})),
      varying_(places_that_vary(parameters, model.outline().parameters.size())),
      sampler_({.particles = cases,
                .columns = std::vector<std::string>(first_parameter_ + varying_.size()),
                .threshold = resample_never,
                .run = {.seed = run.seed, .backend = host_backend(Precision::Double, run.threads)}}) {
  const std::size_t width = model.outline().parameters.size();
  if (moves) {
    start_ = add_step([](Particle& own, ModelTrace& traced) { traced.initial(), own.set(0, traced.states()); });
    move_ = add_step([&](Particle& own, ModelTrace& traced) {
      own.set(states_, traced.states());
      traced.move();
      own.set(0, traced.states());
    });
  }
  score_ = add_step([&](Particle& own, ModelTrace& traced) { own[first_output_] = traced.observe(); });
  if (!model.outline().observations.empty() && model.can(Capability::Simulation)) {
    simulate_ = add_step([&](Particle& own, ModelTrace& traced) {
      traced.simulate_observations();
      own.set(first_output_, traced.observations());
    });
  }
  sampler_.set_filter_inputs(parameters.first(width));
  sampler_.set_streams({stream});
  std::vector<double> column(cases);
  for (std::size_t k = 0; k < varying_.size(); ++k) {
    for (std::size_t c = 0; c < cases; ++c) column[c] = parameters[c * width + varying_[k]];
    sampler_.population().write(first_parameter_ + k, column);
  }
  for (std::size_t i = 0; i < model.outline().observations.size(); ++i) groups_.push_back({i});
}

Sampler::Step RowPredictor::add_step(const std::function<void(Particle&, ModelTrace&)>& body) {
  return sampler_.add_step([&](Particle& own) {
    Vector values = own.filter_inputs(0, model_.outline().parameters.size());
    for (std::size_t k = 0; k < varying_.size(); ++k) values[varying_[k]] = own[first_parameter_ + k];
    ModelTrace traced(model_, values);
    traced.read_row(own.trace());
    traced.set_states(own.get(0, states_));
    traced.set_previous_states(own.get(states_, states_));
    body(own, traced);
  });
}

// Group k has the kth observation of each unit.
void RowPredictor::score_units_together() {
  const Blocks& units = model_.outline().units;
  if (units.count() < 2 || std::ranges::count(units.of_observation, Blocks::none) > 0) return;
  try {
    score_units_ = add_step([&](Particle& own, ModelTrace& traced) {
      Vector totals(units.count());
      traced.observe_by_block(units, totals);
      own.set(first_output_, totals);
    });
  } catch (const ModelError&) {
    return;
  }
  groups_.clear();
  std::vector<std::size_t> placed(units.count());
  for (std::size_t i = 0; i < units.of_observation.size(); ++i) {
    const std::size_t k = placed[units.of_observation[i]]++;
    groups_.resize(std::max(groups_.size(), k + 1));
    groups_[k].push_back(i);
  }
}

// Each kind of step has a substream of its own.
void RowPredictor::run(Sampler::Step step, std::size_t row, std::span<const double> inputs) {
  const Tick tick = {
      .stage = step, .step = static_cast<std::uint32_t>(row), .substream = static_cast<std::uint8_t>(step.stage)};
  sampler_.run({.ticks = {tick}, .row_inputs = inputs.size(), .rows = {inputs.begin(), inputs.end()}, .record = false});
}

void RowPredictor::set_state(std::size_t state, std::span<const double> values) {
  Population& population = sampler_.population();
  population.write(states_ + state, population.read(state));
  population.write(state, values);
}

void RowPredictor::move_to(std::size_t row) {
  const std::span<const double> inputs = model_.rows().row(row);
  if (row == 0) run(start_, row, inputs);
  if (row > 0 || inputs[RowLayout::to] > inputs[RowLayout::from]) run(move_, row, inputs);
}

std::vector<std::vector<double>> RowPredictor::simulate(std::size_t row) {
  const std::span<const double> inputs = model_.rows().row(row);
  const RowLayout& layout = model_.rows().layout;
  std::vector values(model_.outline().observations.size(), std::vector<double>(cases(), NAN));
  const auto is_missing = [](double x) { return std::isnan(x); };
  const bool is_empty = std::all_of(&inputs[RowLayout::observations], inputs.data() + layout.inputs, is_missing);
  if (is_empty && std::any_of(inputs.data() + layout.inputs, inputs.data() + layout.spans, is_missing)) return values;
  run(*simulate_, row, inputs);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = sampler_.population().read(first_output_ + i);
  return values;
}

std::vector<double> RowPredictor::log_likelihoods(std::size_t row) {
  run(score_, row, model_.rows().row(row));
  return sampler_.population().read(first_output_);
}

std::vector<double> RowPredictor::log_likelihoods_of(std::span<const std::size_t> group, std::size_t row) {
  const std::span<const double> whole = model_.rows().row(row);
  std::vector<double> inputs(whole.begin(), whole.end()), values;
  std::fill_n(&inputs[RowLayout::observations], model_.outline().observations.size(), NAN);
  for (const std::size_t i : group) inputs[RowLayout::observations + i] = whole[RowLayout::observations + i];
  run(score_units_.value_or(score_), row, inputs);
  for (const std::size_t i : group) {
    const std::size_t output = score_units_ ? model_.outline().units.of_observation[i] : 0;
    values.push_back(log_mean_exp(sampler_.population().read(first_output_ + output)));
  }
  return values;
}

}  // namespace shoal
