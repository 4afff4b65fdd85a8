#include "algorithm/optimise/swarms.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "algorithm/common/batch_control.hpp"

namespace shoal::fit {
namespace {

constexpr double cooling_iterations = 50;
// Over one iteration a chosen walk spreads by at most `first_reach` of its coordinate's scale, and at first by
// `first_ratio` times the swarm's own sd. That sd settles in proportion to the root of the walk's, so cooling the
// ratio by a root cools the walk in full, to a size that suits the likelihood whatever the parameter's units.
constexpr double first_reach = 0.6, first_ratio = 4;

std::vector<double> given_sds(const Space& space, const If2Options& options) {
  std::vector<double> sds(space.width(), NAN);
  for (const auto& [name, sd] : options.perturb) {
    if (!(sd > 0 && std::isfinite(sd))) {
      throw InputError(fmt::format("the perturbation of {} must be above 0, but it is {}", name, sd));
    }
    const std::vector<std::size_t> places = space.model().outline().find_parameters(name);
    for (std::size_t k = 0; k < sds.size(); ++k) {
      if (std::ranges::count(places, space.coordinate(k).parameter) > 0) sds[k] = sd;
    }
  }
  return sds;
}

}  // namespace

Swarms::Swarms(Space& space, const If2Options& options, std::size_t count, std::size_t particles, std::uint64_t family,
               const RunOptions& run)
    : space_(space),
      options_(options),
      count_(count),
      units_(space.units()),
      width_(space.width()),
      first_column_(space.model().outline().states.size()),
      family_(family),
      given_sds_(given_sds(space, options)),
      batch_(space.model(), design(particles), run),
      closing_(add_closing()),
      constrain_(
          width_ + space.parameters(), space.parameters() + 2,
          [&](const Vector& in) { return space.constrain(part(in, 0, width_), part(in, width_, space.parameters())); },
          0, HostMap::Purpose::Constrain) {
  batch_.set_units({});
}

// The extra columns are the coordinates. The extra inputs are the sd of each one's step, and then the unit.
FilterDesign Swarms::design(std::size_t particles) const {
  FilterDesign design = design_of(options_, count_, particles, static_cast<double>(options_.iterations * units_));
  design.extra_columns.assign(width_, "(coordinate)");
  design.extra_inputs = width_ + 1;
  design.before = [this](FilterTick& tick) { perturb(tick); };
  return design;
}

bool Swarms::is_initial(std::size_t k) const {
  const std::vector<ParameterOutline>& all = space_.model().outline().parameters;
  const ParameterOutline& own = all[space_.coordinate(k).parameter];
  if (own.kind != Support::Kind::Simplex) return !own.read_later;
  return std::ranges::none_of(std::span(all).subspan(own.array_first, own.array_size), &ParameterOutline::read_later);
}

void Swarms::perturb(FilterTick& tick) const {
  const Vector inputs = tick.particle.filter_inputs(space_.parameters(), width_ + 1);
  Vector coordinates = tick.particle.get(first_column_, width_);
  Trace& trace = tick.particle.trace();
  for (std::size_t k = 0; k < width_; ++k) {
    if (tick.starts && k >= space_.shared()) {
      coordinates[k] = trace.recall(k - space_.shared(), inputs[width_], trace.particle());
    }
    if (tick.starts || !is_initial(k)) coordinates[k] += inputs[k] * standard_normal();
  }
  tick.particle.set(first_column_, coordinates);
  tick.model.set_parameters(part(space_.constrain(coordinates, tick.model.parameters()), 0, space_.parameters()));
}

// It follows a resampling, so that the next filter may start from equal weights.
Sampler::Step Swarms::add_closing() {
  std::vector<std::size_t> monitored(width_);
  std::iota(monitored.begin(), monitored.end(), first_column_);
  if (space_.own() > 0) batch_.sampler().reserve_history(space_.own(), units_);
  const auto put_away = [&](Particle& particle) {
    const Real unit = particle.trace().filter_input(space_.parameters() + width_);
    for (std::size_t k = 0; k < space_.own(); ++k) {
      particle.trace().keep(k, unit, particle[first_column_ + space_.shared() + k]);
    }
  };
  return batch_.sampler().add_step(put_away, monitored);
}

void Swarms::begin(const std::vector<double>& starts, const std::vector<double>& held) {
  held_.resize(count_ * space_.parameters());
  for (std::size_t at = 0; at < held_.size(); ++at) held_[at] = held[at % held.size()];
  means_ = starts;
  log_likelihoods_.clear();
  collapses_ = 0;

  // A vague prior says nothing of a parameter's scale, and then its own size does.
  const std::vector<double> prior = space_.spreads();
  reaches_.resize(starts.size());
  for (std::size_t at = 0; at < starts.size(); ++at) {
    reaches_[at] = first_reach * std::min(prior[at % width_], std::max(1.0, std::abs(starts[at]) / 2));
  }
  spreads_ = reaches_;

  std::vector<double> values(count_);
  for (std::size_t k = 0; k < width_; ++k) {
    for (std::size_t unit = 0; unit < (k < space_.shared() ? 1 : units_); ++unit) {
      for (std::size_t s = 0; s < count_; ++s) values[s] = starts[(s * units_ + unit) * width_ + k];
      if (k < space_.shared()) {
        batch_.sampler().population().fill(first_column_ + k, values, Population::all_filters);
      } else {
        batch_.sampler().history().fill(k - space_.shared(), unit, values);
      }
    }
  }
}

// Resampling can thin a swarm out by chance, so its sd may not bring the walk down much faster than the cooling.
double Swarms::step_sd(std::size_t cell, std::size_t k) const {
  const double cooled = std::pow(options_.cooling, static_cast<double>(iterations()) / cooling_iterations);
  if (!std::isnan(given_sds_[k])) return given_sds_[k] * cooled;
  const std::vector<std::size_t>& lengths = space_.model().rows().lengths;
  const bool shared = k < space_.shared();
  const std::size_t rows = shared ? std::reduce(lengths.begin(), lengths.end()) : lengths[cell % units_];
  const std::size_t steps = is_initial(k) ? (shared ? units_ : 1) : rows;
  const double reach = reaches_[cell * width_ + k],
               wanted = first_ratio * std::sqrt(cooled) * spreads_[cell * width_ + k];
  return std::clamp(wanted, reach * std::pow(cooled, 1.5), reach) / std::sqrt(static_cast<double>(steps));
}

void Swarms::filter_unit(std::size_t unit, std::vector<double>& means, std::vector<double>& totals) {
  const Rows& rows = space_.model().rows();
  const std::size_t parameters = space_.parameters();
  std::vector<double> inputs;
  for (std::size_t s = 0; s < count_; ++s) {
    inputs.insert(inputs.end(), &held_[s * parameters], &held_[s * parameters] + parameters);
    for (std::size_t k = 0; k < width_; ++k) inputs.push_back(step_sd(s * units_ + unit, k));
    inputs.push_back(static_cast<double>(unit));
  }
  batch_.set_parameters(inputs);
  batch_.restart(first_stream(static_cast<std::uint32_t>(iterations() * units_ + unit), family_));
  try {
    batch_.feed({rows.row(0, unit).data(), rows.lengths[unit] * rows.layout.width}, false);
  } catch (const ParticleError& error) {
    throw Error(
        fmt::format("in iteration {}, {}; if perturbed parameters caused it, declare their support, start "
                    "nearer with --set, or give smaller steps with --perturb",
                    iterations() + 1, error.what()));
  }
  const std::vector<double> log_likelihoods = batch_.log_likelihoods();
  const Tick closing = {.stage = closing_,
                        .step = static_cast<std::uint32_t>(batch_.rows_done()),
                        .substream = BatchFilter::substreams,
                        .threshold = resample_always};
  const Records records = batch_.sampler().run({.ticks = {closing}});

  for (std::size_t s = 0; s < count_; ++s) {
    totals[s] += log_likelihoods[s];
    const bool collapsed = log_likelihoods[s] == -INFINITY;
    collapses_ += collapsed ? 1 : 0;
    for (std::size_t k = 0; k < width_; ++k) {
      const bool shared = k < space_.shared();
      if (collapsed && shared) {
        batch_.sampler().population().fill(first_column_ + k, {&means[s * units_ * width_ + k], 1}, s);
      }
      // The shared ones wait for the last unit, so that all units take steps of one size.
      if (collapsed || (shared && unit + 1 < units_)) continue;
      for (std::size_t u = shared ? 0 : unit; u <= unit; ++u) {
        means[(s * units_ + u) * width_ + k] = records.moments_at(0, s, k).mean;
        spreads_[(s * units_ + u) * width_ + k] = records.moments_at(0, s, k).sd;
      }
    }
  }
}

void Swarms::iterate() {
  std::vector<double> means(means_.end() - std::ssize(spreads_), means_.end()), totals(count_);
  for (std::size_t unit = 0; unit < units_; ++unit) filter_unit(unit, means, totals);
  means_.insert(means_.end(), means.begin(), means.end());
  log_likelihoods_.insert(log_likelihoods_.end(), totals.begin(), totals.end());
}

void Swarms::resize(std::size_t particles) {
  if (particles == this->particles()) return;
  batch_ = batch_.resized(count_, particles);
  batch_.set_units({});
}

// From the changes between iterations, so that a steady climb does not count.
double Swarms::noise() const {
  const std::size_t passes = iterations() / 3, first = iterations() - passes;
  const std::span recent = std::span(log_likelihoods_).subspan(first * count_);
  const std::size_t best = static_cast<std::size_t>(std::ranges::max_element(recent) - recent.begin()) % count_;
  const double climb =
      (log_likelihood(iterations() - 1, best) - log_likelihood(first - 1, best)) / static_cast<double>(passes);
  double squares = 0;
  for (std::size_t i = first; i < iterations(); ++i) {
    squares += std::pow(log_likelihood(i, best) - log_likelihood(i - 1, best) - climb, 2);
  }
  return std::isnan(squares) ? INFINITY : squares / static_cast<double>(2 * passes * units_);
}

std::vector<double> Swarms::coordinates(std::size_t first, std::size_t last) const {
  std::vector<double> average(spreads_.size());
  for (std::size_t at = first * average.size(); at < (last + 1) * average.size(); ++at) {
    average[at % average.size()] += means_[at] / static_cast<double>(last - first + 1);
  }
  return average;
}

std::vector<double> Swarms::parameters(const std::vector<double>& coordinates) {
  const std::size_t cells = coordinates.size() / width_, parameters = space_.parameters();
  std::vector<double> inputs, result;
  for (std::size_t cell = 0; cell < cells; ++cell) {
    const double *own = &coordinates[cell * width_], *held = &held_[cell / units_ * parameters];
    inputs.insert(inputs.end(), own, own + width_);
    inputs.insert(inputs.end(), held, held + parameters);
  }
  constrain_.run(cells, inputs);
  constrain_.read(0, parameters, result);
  return result;
}

void Swarms::serialize(Archive& archive) {
  std::size_t size = particles();
  Archive::Record record = archive.record("Swarms");
  record.field("particles", size);
  resize(size);
  record.field("batch", batch_)
      .field("held", held_)
      .field("reaches", reaches_)
      .field("spreads", spreads_)
      .field("means", means_)
      .field("log_likelihoods", log_likelihoods_)
      .field("collapses", collapses_);
}

}  // namespace shoal::fit
