// Tries powers of an increment on a second sampler that has only weights, and searches for the power that meets a
// target.

#include <fmt/core.h>

#include <algorithm>
#include <shoal/engine/increment_probe.hpp>
#include <shoal/trace/math.hpp>

namespace shoal {
namespace {

constexpr std::size_t search_intervals = 16;  // Each round of the search divides its bracket into this many.

// A sampler with weights and no columns. Each tick adds row input 1 times log w to its log weights. The first tick,
// whose row input 0 is 1, also adds the owner's log weights.
Sampler trial_sampler(const Sampler& owner, std::size_t first_column) {
  const SamplerOptions& options = owner.options();
  Sampler trial(
      {.particles = options.particles, .filters = options.filters, .run = {.seed = 0, .backend = owner.backend()}});
  trial.add_step([&](Particle& particle) {
    Trace& trace = particle.trace();
    const Real log_increment = trace.recall(first_column, 0, trace.particle());
    particle.weigh(select(log_increment == -INFINITY, -INFINITY, trace.row_input(1) * log_increment));
    particle.weigh(select(trace.row_input(0) == 1, trace.recall(first_column + 1, 0, trace.particle()), 0));
  });
  return trial;
}

}  // namespace

IncrementProbe::IncrementProbe(Sampler& sampler, const Sampler::Expression& log_increment)
    : first_column_(sampler.extend_history(2)) {
  if (sampler.options().run.precision == Precision::Single && sampler.options().particles > 1 << 24) {
    throw InputError("in single precision, a step can be sought for 2^24 particles in a filter at most");
  }
  load_ = sampler.add_step([&](Particle& particle) {
    particle.trace().keep(first_column_, 0, log_increment(particle));
    particle.trace().keep(first_column_ + 1, 0, particle.trace().log_weight());
  });
}

void IncrementProbe::load(Sampler& sampler) {
  sampler.run({.ticks = {{.stage = load_, .step = sampler.next_step()}},
               .row_inputs = 1,
               .rows = {static_cast<double>(sampler.iterations().size())},
               .record = false});
  if (!trial_) trial_ = trial_sampler(sampler, first_column_);
  trial_->borrow_history(sampler);
  vanished_ = sampler.population().tallies();
  for (Tally& tally : vanished_) tally.log_z_parts = {};
}

std::vector<Trial> IncrementProbe::at(std::span<const double> powers) {
  if (!trial_) throw InputError("the probe has nothing to try: call load() first");
  // Successive ticks raise the incremental weight w to each power that was asked for, and to twice that power, which
  // gives the sum of W w^2.
  std::vector<double> sorted;
  for (const double power : powers) {
    if (!(power >= 0 && power < INFINITY)) throw InputError(fmt::format("a power cannot be {}", power));
    sorted.insert(sorted.end(), {power, 2 * power});
  }
  std::ranges::sort(sorted);
  Schedule schedule = {.ticks = std::vector<Tick>(sorted.size()), .row_inputs = 2};
  for (std::size_t k = 0; k < sorted.size(); ++k) {
    schedule.rows.insert(schedule.rows.end(), {k == 0 ? 1.0 : 0.0, sorted[k] - (k == 0 ? 0 : sorted[k - 1])});
  }
  trial_->reset();
  trial_->population().set_tallies(vanished_);
  Records records = trial_->run(std::move(schedule));
  const std::size_t filters = records.filters;
  for (std::size_t k = filters; k < records.entries.size(); ++k) {
    records.entries[k].increment += records.entries[k - filters].increment;
  }

  const auto size = static_cast<double>(trial_->options().particles);
  const auto tick_of = [&](double power) { return std::ranges::lower_bound(sorted, power) - sorted.begin(); };
  std::vector<Trial> trials;
  for (const double power : powers) {
    for (std::size_t f = 0; f < filters; ++f) {
      const Records::Entry &once = records.at(tick_of(power), f), &twice = records.at(tick_of(2 * power), f);
      trials.push_back(once.ess > 0
                           ? Trial{once.increment, once.ess, size * std::exp(2 * once.increment - twice.increment)}
                           : Trial{-INFINITY, 0, 0});
    }
  }
  return trials;
}

std::vector<double> IncrementProbe::shares_at(std::span<const double> powers, StepCriterion criterion) {
  const std::vector<Trial> trials = at(powers);
  const SamplerOptions& options = trial_->options();
  std::vector<double> shares;
  for (std::size_t k = 0; k < powers.size(); ++k) {
    double total = 0, particles = 0;
    for (const Trial& trial : std::span(trials).subspan(k * options.filters, options.filters)) {
      total += criterion == StepCriterion::Ess ? trial.ess : trial.conditional_ess;
      particles += trial.ess > 0 ? static_cast<double>(options.particles) : 0;
    }
    shares.push_back(particles > 0 ? total / particles : 0);
  }
  return shares;
}

// The answer may have any magnitude, so the search is on a logarithmic scale.
double IncrementProbe::power_for(double share, StepCriterion criterion, double most, double relative_tolerance) {
  if (!(share > 0 && share < 1 && most > 0 && relative_tolerance > 0)) {
    throw InputError(
        fmt::format("a step needs a share strictly between 0 and 1, and a positive limit and tolerance, "
                    "but they are {}, {} and {}",
                    share, most, relative_tolerance));
  }
  const std::vector<double> ends = shares_at(std::array{0.0, most}, criterion);
  const double target = ends[0] > share ? share : share * ends[0];
  if (ends[1] >= target) return most;

  const double least = trial_->options().run.precision == Precision::Single ? 1e-37 : 1e-300;
  double low = std::log(std::min(least, most)), high = std::log(most), at_low = ends[0], at_high = ends[1];
  // Each round leaves a bracket across which the share is nearly linear, to within the square of its width.
  for (int round = 0; round < 16 && (high - low) * (high - low) > relative_tolerance; ++round) {
    const double start = low, gap = (high - low) / search_intervals;
    std::vector<double> powers;
    for (std::size_t k = 1; k < search_intervals; ++k) powers.push_back(std::exp(start + gap * static_cast<double>(k)));
    const std::vector<double> shares = shares_at(powers, criterion);
    for (std::size_t k = 0; k < powers.size(); ++k) {
      if (shares[k] < target) {
        high = std::log(powers[k]), at_high = shares[k];
        break;
      }
      low = std::log(powers[k]), at_low = shares[k];
    }
  }
  return std::min(most, std::exp(low + (high - low) * (at_low - target) / (at_low - at_high)));
}

}  // namespace shoal
