#include "algorithm/approximate/ensemble_filter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numbers>
#include <set>
#include <shoal/trace/math.hpp>

#include "algorithm/common/indices.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace {

double checked_reach(const FilterDesign& design) {
  if (!(design.inflation >= 1 && std::isfinite(design.inflation))) {
    throw InputError(fmt::format("{} must be at least 1, but it is {}", option_name("inflation"), design.inflation));
  }
  if (!(design.localisation >= 0 && std::isfinite(design.localisation))) {
    throw InputError(fmt::format("{} must be a distance, or 0 for none, but it is {}", option_name("localisation"),
                                 design.localisation));
  }
  if (design.particles < 2) throw InputError("the ensemble filter needs at least 2 particles");
  return design.localisation;
}

Real mean_at(Particle& particle, const HistoryPlace& means, const Real& index) {
  return particle.trace().recall(means.column, static_cast<double>(means.slot) + index, 0);
}

Real mean_at(Particle& particle, const HistoryPlace& means, std::size_t index) {
  return mean_at(particle, means, Real(static_cast<double>(index)));
}

Real at_round(const Table& table, const Real& round, std::size_t column) {
  return table(round, static_cast<double>(column));
}

// The one of `values` that a column of the table names at this round, or any of them if its entry is negative. It
// selects among the few that the column ever names. Indexing the values would make each particle copy them all.
Real chosen_at_round(const Vector& values, const Table& table, const Real& round, std::size_t column) {
  std::set<std::ptrdiff_t> named;
  for (std::size_t at = column; at < table.values().size(); at += table.columns()) {
    if (table.values()[at] >= 0) named.insert(static_cast<std::ptrdiff_t>(table.values()[at]));
  }
  const Real entry = at_round(table, round, column);
  Real chosen = values[named.empty() ? 0 : named.extract(named.begin()).value()];
  for (const std::ptrdiff_t index : named) chosen = select(entry == static_cast<double>(index), values[index], chosen);
  return chosen;
}

// For each unit, the one of `values` that belongs to the seat that reaches it in a round.
Vector for_each_unit(const Vector& values, const ObservationRounds& rounds, const Real& round) {
  Vector chosen(rounds.seat_of_unit.columns());
  for (std::size_t unit = 0; unit < chosen.size(); ++unit)
    chosen[unit] = chosen_at_round(values, rounds.seat_of_unit, round, unit);
  return chosen;
}

}  // namespace

EnsembleFilter::EnsembleFilter(const BoundModel& model, const FilterDesign& design, std::size_t first_column)
    : ApproximateFilter(model, design, first_column),
      rounds_(outline_, checked_reach(design)),
      observations_(outline_.observations.size()),
      states_(updated().size()),
      h_columns_(first_column + previous_states_),
      mean_columns_(h_columns_ + observations_),
      seat_columns_(mean_columns_ + observations_) {
  if (observations_ == 0) {
    throw ModelError(fmt::format("the ensemble filter cannot run {}: it has no observations", outline_.name));
  }
  for (const auto [column, state] : updated()) variables_.push_back({column, rounds_.unit_of_state[state]});
  for (std::size_t j = 0; j < observations_; ++j)
    variables_.push_back({h_columns_ + j, rounds_.unit_of_observation[j]});
  by_unit_ = consecutive(variables_.size());
  std::ranges::stable_sort(by_unit_, {}, [&](std::size_t k) { return std::pair(variables_[k].unit, k < states_); });
}

void EnsembleFilter::move_and_observe(FilterTick& tick, const std::function<void()>& move,
                                      const WithinUnit& within) const {
  move();
  if (!tick.observes) return;
  Vector means(observations_), variances(observations_, NAN);
  try {
    within([&] {
      const std::vector<MeanVariance> moments = tick.model.observation_moments();
      for (std::size_t j = 0; j < observations_; ++j) means[j] = moments[j].mean, variances[j] = moments[j].variance;
    });
  } catch (const ModelError& error) {
    throw ModelError(fmt::format("the ensemble filter cannot run {}: {}", outline_.name, error.what()));
  }
  Particle& particle = tick.particle;
  store_states(tick);
  particle.set(h_columns_, means);
  particle.discard(mean_columns_, observations_ + 2 * rounds_.seats());
  for (const Real& variance : variances) particle.record(variance);
  for (std::size_t k = 0; k < states_; ++k) {
    const Real& x = particle[variables_[k].column];
    particle.record(!(x >= 0 && x == floor(x)));
  }
}

Sampler::Step EnsembleFilter::add_move(Sampler& sampler, const Code& code) const {
  std::vector<std::size_t> monitored;
  for (const Variable& variable : variables_) monitored.push_back(variable.column);
  const Sampler::Step step = add_spread_step(sampler, code, std::move(monitored));
  sampler.keep_means(step, forecast_);
  return step;
}

std::vector<Sampler::Step> EnsembleFilter::add_updates(Sampler& sampler, const Code& finish,
                                                       std::vector<std::size_t> monitored) {
  forecast_ = sampler.reserve_scratch(2 * variables_.size());
  covariances_ = sampler.reserve_scratch(variables_.size());
  const Sampler::Step centring = sampler.add_step([&](Particle& particle) { centre(particle); });
  const Sampler::Step updating =
      sampler.add_repeated_step(rounds_.count(), [&](Particle& particle) { update(particle); });
  for (const Sampler::Step step : {centring, updating}) sampler.keep_means(step, covariances_);
  const auto restore_and_finish = [&](Particle& particle) {
    restore(particle);
    finish(particle);
  };
  return {centring, updating, sampler.add_step(restore_and_finish, std::move(monitored))};
}

// A row with no observations does not shrink the particles' spread, so it is not inflated either.
void EnsembleFilter::centre(Particle& particle) const {
  Trace& trace = particle.trace();
  Bool observed = false;
  for (std::size_t j = 0; j < observations_; ++j)
    observed = observed || !isnan(trace.row_input(RowLayout::observations + j));
  const Real inflation = select(observed && trace.row_input(RowLayout::index) >= 0, design_.inflation, 1);
  for (const std::size_t k : by_unit_) {
    const Real mean = mean_at(particle, forecast_, k);
    Real& value = particle[variables_[k].column];
    value = inflation * (value - mean);
    if (k >= states_) particle[mean_columns_ + k - states_] = mean;
  }
  prepare_round(particle, 0);
}

// Picks out the h of a round's observations, and records the products whose means are the covariances with them.
void EnsembleFilter::prepare_round(Particle& particle, const Real& round) const {
  const std::size_t seats = rounds_.seats();
  const Vector deviations = particle.get(h_columns_, observations_), means = particle.get(mean_columns_, observations_);
  for (std::size_t seat = 0; seat < seats; ++seat) {
    particle[seat_columns_ + seat] = chosen_at_round(deviations, rounds_.observations, round, seat);
    particle[seat_columns_ + seats + seat] = chosen_at_round(means, rounds_.observations, round, seat);
  }
  const Vector seated = for_each_unit(particle.get(seat_columns_, seats), rounds_, round);
  for (const auto [column, unit] : variables_) particle.record(particle[column] * seated[unit]);
}

void EnsembleFilter::update(Particle& particle) const {
  Trace& trace = particle.trace();
  const std::size_t seats = rounds_.seats();
  const Real round = trace.row_input(0), particles = trace.row_input(1), unbiased = particles / (particles - 1);
  Vector row(observations_);
  for (std::size_t j = 0; j < observations_; ++j) {
    row[j] = trace.row_input(Sampler::repeat_inputs + RowLayout::observations + j);
  }

  // For each seat, the change in a variable's mean and in its deviation, for each unit of its covariance with the h.
  Vector shifts(seats), shrinks(seats);
  for (std::size_t seat = 0; seat < seats; ++seat) {
    const Real seated = at_round(rounds_.observations, round, seat), j = max(seated, 0);
    const Real noise = mean_at(particle, forecast_, static_cast<double>(variables_.size()) + j);
    const Real total = unbiased * mean_at(particle, covariances_, static_cast<double>(states_) + j) + noise;
    const Real error = std::as_const(row)[j] - particle[seat_columns_ + seats + seat];
    const Bool present = seated >= 0 && !isnan(noise), informs = present && total > 0;
    shifts[seat] = select(informs, unbiased * error / total, 0);
    shrinks[seat] = select(informs, -unbiased * particle[seat_columns_ + seat] / (total + sqrt(noise * total)), 0);
    const Real log_density = -(log(2 * std::numbers::pi * total) + square(error) / total) / 2;
    particle.weigh(select(informs, log_density, select(present && error != 0, -INFINITY, 0)));
  }

  const Vector shift = for_each_unit(shifts, rounds_, round), shrink = for_each_unit(shrinks, rounds_, round);
  for (const std::size_t k : by_unit_) {
    const auto [column, unit] = variables_[k];
    Real covariance = mean_at(particle, covariances_, k);
    if (design_.localisation > 0) covariance *= at_round(rounds_.tapers, round, unit);
    particle[column] += covariance * (k < states_ ? shift[unit] + shrink[unit] : shrink[unit]);
    if (k >= states_) particle[mean_columns_ + k - states_] += covariance * shift[unit];
  }
  prepare_round(particle, round + 1);
}

// A state that was a count in every particle is made one again, since the model's next move may need that.
void EnsembleFilter::restore(Particle& particle) const {
  for (std::size_t k = 0; k < states_; ++k) {
    Real& x = particle[variables_[k].column];
    x += mean_at(particle, forecast_, k);
    x = select(mean_at(particle, forecast_, variables_.size() + observations_ + k) == 0, max(round(x), 0), x);
  }
  particle.discard(h_columns_, 2 * observations_ + 2 * rounds_.seats());
}

}  // namespace shoal
