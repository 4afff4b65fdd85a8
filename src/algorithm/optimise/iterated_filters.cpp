// IF2's perturbed filters, and the choice of the perturbations' sizes.

#include "algorithm/optimise/iterated_filters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <shoal/trace/math.hpp>

#include "algorithm/common/batch_control.hpp"
#include "algorithm/common/indices.hpp"
#include "trace/failure_tally.hpp"
#include "trace/vector_parts.hpp"

namespace shoal::fit {
namespace {

constexpr double cooling_iterations = 50;
// Unless the user gives it, the sd of a coordinate's walk over one whole iteration is at most `first_reach` times the
// coordinate's scale. Within that limit it starts at `first_ratio` times the sd among the particles, so it suits the
// likelihood whatever the parameter's units. The particles' sd settles in proportion to the square root of the walk's,
// so cooling the ratio by the root of the cooling factor cools the walk by the whole factor.
constexpr double first_reach = 0.6, first_ratio = 4;

std::vector<double> given_sds(const ParameterSpace& space, const If2Options& options) {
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

IteratedFilters::IteratedFilters(SearchSpace& space, const If2Options& options, std::size_t count,
                                 std::size_t particles, std::uint64_t family, const RunOptions& run)
    : space_(space),
      options_(options),
      count_(count),
      units_(space.units()),
      width_(space.width()),
      first_column_(space.model().outline().states.size()),
      family_(family),
      given_sds_(given_sds(space, options)),
      columns_(space, options.method, options.block_size),
      batch_(space.model(), design(particles), run),
      closing_(add_closing()) {
  batch_.set_units({});
}

// The particles' extra columns are the coordinates. The filters' extra inputs are the sd of each coordinate's step, and
// then the unit's index.
FilterDesign IteratedFilters::design(std::size_t particles) const {
  FilterDesign design = design_of(options_, count_, particles, static_cast<double>(options_.iterations * units_));
  columns_.add_to(design);
  design.extra_inputs = width_ + 1;
  design.hooks_weigh = !failures_.first.empty();
  design.before = [this](FilterTick& tick) {
    perturb(tick);
    if (!failures_.first.empty()) tally(tick);
  };
  return design;
}

// The history's column that counts failures. Before it come the block filter's one column, or else the units' own
// coordinates. The block filter's column has at least the two slots that this one needs.
std::size_t IteratedFilters::tally_column() const { return options_.method == FilterMethod::Block ? 1 : space_.own(); }

// Makes a failed check give the particle weight 0. The failures are counted in the history, because resampling would
// drop the failed particles and any count in their columns. A tick cannot read the slot of the history that it writes,
// so odd and even rows use different slots.
void IteratedFilters::tally(FilterTick& tick) const {
  Trace& trace = tick.particle.trace();
  const Real parity = fmod(tick.model.row(RowLayout::index), 2);
  if (tick.starts) return tally_failures(tally_column(), tick.observes ? 0 : 1, 0, 1);
  const Real had_weight = select(trace.log_weight() > -INFINITY, 1, 0);
  tally_failures(tally_column(), parity, trace.recall(tally_column(), 1 - parity, trace.particle()), had_weight);
}

// Counting failures slows every tick, so the filters are compiled to do it only once a particle has failed.
void IteratedFilters::tolerate_failures() {
  RunOptions run = sampler().options().run;
  run.backend = sampler().backend();
  batch_ = BatchFilter(space_.model(), design(particles()), run);
  closing_ = add_closing();
  if (options_.method == FilterMethod::Block) {
    batch_.sampler().extend_history(1);
  } else {
    batch_.sampler().reserve_history(space_.own() + 1, std::max<std::size_t>(units_, 2));
  }
  batch_.set_units({});
}

// Whether coordinate k affects only the initial state. It is then perturbed only at the first row.
bool IteratedFilters::is_initial(std::size_t k) const {
  const std::vector<ParameterOutline>& all = space_.model().outline().parameters;
  const ParameterOutline& own = all[space_.coordinate(k).parameter];
  if (!Support::is_joint(own.kind)) return !own.read_later;
  return std::ranges::none_of(std::span(all).subspan(own.array_first, own.array_size), &ParameterOutline::read_later);
}

void IteratedFilters::perturb(FilterTick& tick) const {
  const Vector inputs = tick.particle.filter_inputs(space_.parameters(), width_ + 1);
  Vector columns = tick.particle.get(first_column_, columns_.count());
  Trace& trace = tick.particle.trace();
  for (std::size_t k = 0; k < width_; ++k) {
    if (tick.starts && k >= space_.shared()) {
      columns[k] = trace.recall(k - space_.shared(), inputs[width_], trace.particle());
    }
    if (!tick.starts && is_initial(k)) continue;
    for (const std::size_t copy : columns_.of(k)) columns[copy] += inputs[k] * standard_normal();
  }
  tick.particle.set(first_column_, columns);
  columns_.set_parameters(tick, columns);
}

// Gives coordinate k one value in all the particles of a filter, or of each filter.
void IteratedFilters::fill(std::size_t k, std::span<const double> values, std::size_t filter) {
  for (const std::size_t copy : columns_.of(k))
    batch_.sampler().population().fill(first_column_ + copy, values, filter);
}

// Adds the step that ends a unit. It follows a resampling, so that the next filter starts from equal weights. It
// measures the coordinates' moments, and stores in the history those of the parameters that differ between units.
Sampler::Step IteratedFilters::add_closing() {
  if (space_.own() > 0) batch_.sampler().reserve_history(space_.own(), units_);
  const auto store_own = [&](Particle& particle) {
    const Real unit = particle.trace().filter_input(space_.parameters() + width_);
    for (std::size_t k = 0; k < space_.own(); ++k) {
      particle.trace().keep(k, unit, particle[first_column_ + space_.shared() + k]);
    }
  };
  return batch_.sampler().add_step(store_own, consecutive(columns_.count(), first_column_));
}

void IteratedFilters::begin(const std::vector<double>& starts, const std::vector<double>& held,
                            const std::vector<double>& scales) {
  held_.resize(count_ * units_ * space_.parameters());
  for (std::size_t at = 0; at < held_.size(); ++at) held_[at] = held[at % held.size()];
  means_ = starts;
  log_likelihoods_.clear();
  collapses_ = 0;

  largest_sds_.resize(starts.size());
  for (std::size_t at = 0; at < starts.size(); ++at) {
    const double known = scales.empty() ? 0 : scales[at % scales.size()];
    largest_sds_[at] = first_reach * std::max(space_.guessed_scale(at % width_, starts[at]), known);
  }
  particle_sds_ = largest_sds_;
  place_particles(starts);
}

// Puts all the particles of each search at the coordinates of its cells.
void IteratedFilters::place_particles(const std::vector<double>& coordinates) {
  std::vector<double> values(count_);
  for (std::size_t k = 0; k < width_; ++k) {
    for (std::size_t unit = 0; unit < (k < space_.shared() ? 1 : units_); ++unit) {
      for (std::size_t s = 0; s < count_; ++s) values[s] = coordinates[(s * units_ + unit) * width_ + k];
      if (k < space_.shared()) {
        fill(k, values, Population::all_filters);
      } else {
        batch_.sampler().history().fill(k - space_.shared(), unit, values);
      }
    }
  }
}

// The sd of one step of the walk. Resampling can shrink the particles' sd by chance, so a lower limit keeps the walk
// from shrinking much faster than the cooling.
double IteratedFilters::step_sd(std::size_t cell, std::size_t k) const {
  const double cooled = std::pow(options_.cooling, static_cast<double>(iterations()) / cooling_iterations);
  if (!std::isnan(given_sds_[k])) return given_sds_[k] * cooled;
  const std::vector<std::size_t>& lengths = space_.model().rows().lengths;
  const bool shared = k < space_.shared();
  const std::size_t rows = shared ? std::reduce(lengths.begin(), lengths.end()) : lengths[cell % units_];
  const std::size_t steps = is_initial(k) ? (shared ? units_ : 1) : rows;
  const double reach = largest_sds_[cell * width_ + k],
               wanted = first_ratio * std::sqrt(cooled) * particle_sds_[cell * width_ + k];
  return std::clamp(wanted, reach * std::pow(cooled, 1.5), reach) / std::sqrt(static_cast<double>(steps));
}

// Filters one unit in every search. It adds the log-likelihoods to `totals`, and updates the coordinates' `means`. A
// search whose weights vanish goes back to its last means.
void IteratedFilters::filter_unit(std::size_t unit, std::vector<double>& means, std::vector<double>& totals) {
  const Rows& rows = space_.model().rows();
  const std::size_t parameters = space_.parameters();
  std::vector<double> inputs;
  for (std::size_t s = 0; s < count_; ++s) {
    const double* held = &held_[(s * units_ + unit) * parameters];
    inputs.insert(inputs.end(), held, held + parameters);
    for (std::size_t k = 0; k < width_; ++k) inputs.push_back(step_sd(s * units_ + unit, k));
    inputs.push_back(static_cast<double>(unit));
  }
  batch_.set_parameters(inputs);
  batch_.restart(first_stream(static_cast<std::uint32_t>(iterations() * units_ + unit), family_));
  batch_.feed({rows.row(0, unit).data(), rows.lengths[unit] * rows.layout.width}, false);
  if (!failures_.first.empty()) {
    const std::vector<double> counts = batch_.sampler().history().read(tally_column(), (rows.lengths[unit] - 1) % 2);
    failures_.count += static_cast<std::size_t>(std::reduce(counts.begin(), counts.end()));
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
      if (collapsed && shared) fill(k, {&means[s * units_ * width_ + k], 1}, s);
      // A shared coordinate's moments are updated only after the last unit, so that all units take steps of one size.
      if (collapsed || (shared && unit + 1 < units_)) continue;
      const Records::Moments moments = columns_.moments(records, s, k);
      for (std::size_t u = shared ? 0 : unit; u <= unit; ++u) {
        means[(s * units_ + u) * width_ + k] = moments.mean;
        particle_sds_[(s * units_ + u) * width_ + k] = moments.sd;
      }
    }
  }
}

void IteratedFilters::iterate() {
  std::vector<double> means(means_.end() - std::ssize(particle_sds_), means_.end()), totals(count_);
  try {
    for (std::size_t unit = 0; unit < units_; ++unit) filter_unit(unit, means, totals);
  } catch (const ParticleError& error) {
    if (!failures_.first.empty()) throw;
    failures_.first = fmt::format("in iteration {}, {}", iterations() + 1, error.what());
    tolerate_failures();
    place_particles(coordinates(iterations(), iterations()));
    return iterate();
  }
  means_.insert(means_.end(), means.begin(), means.end());
  log_likelihoods_.insert(log_likelihoods_.end(), totals.begin(), totals.end());
}

void IteratedFilters::resize(std::size_t particles) {
  if (particles == this->particles()) return;
  batch_ = batch_.resized(count_, particles);
  batch_.set_units({});
}

// The variance is estimated from the differences between iterations, less their mean, so that a steady climb does not
// count.
double IteratedFilters::log_likelihood_variance() const {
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

std::vector<double> IteratedFilters::coordinates(std::size_t first, std::size_t last) const {
  std::vector<double> average(particle_sds_.size());
  for (std::size_t at = first * average.size(); at < (last + 1) * average.size(); ++at) {
    average[at % average.size()] += means_[at] / static_cast<double>(last - first + 1);
  }
  return average;
}

std::size_t IteratedFilters::highest() const {
  std::vector<double> totals(count_);
  for (std::size_t at = (iterations() - 1 - iterations() / 5) * count_; at < log_likelihoods_.size(); ++at) {
    totals[at % count_] += log_likelihoods_[at];
  }
  return static_cast<std::size_t>(std::ranges::max_element(totals) - totals.begin());
}

void IteratedFilters::serialize(Archive& archive) {
  std::size_t size = particles();
  Archive::Record record = archive.record("Swarms");
  record.field("particles", size)
      .optional_field("failed_particles", failures_.count)
      .optional_field("first_failure", failures_.first);
  resize(size);
  if (archive.reading() && !failures_.first.empty()) tolerate_failures();
  record.field("batch", batch_)
      .field("held", held_)
      .field("reaches", largest_sds_)
      .field("spreads", particle_sds_)
      .field("means", means_)
      .field("log_likelihoods", log_likelihoods_)
      .field("collapses", collapses_);
  // Version 0.1 saved one set of held values for each search, which all its units shared.
  if (const std::size_t each = space_.parameters(); held_.size() < count_ * units_ * each) {
    const std::vector<double> by_search = std::exchange(held_, std::vector<double>(count_ * units_ * each));
    for (std::size_t at = 0; at < held_.size(); ++at) held_[at] = by_search[at / (units_ * each) * each + at % each];
  }
}

}  // namespace shoal::fit
