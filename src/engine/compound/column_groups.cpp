// Each group of columns is weighed and resampled by a filter of its own, in a second batch. That filter recalls the
// group's log factors from the history and keeps its parents in their place, so the columns never leave the device.

#include <algorithm>
#include <cmath>
#include <shoal/engine/column_groups.hpp>
#include <shoal/trace/control.hpp>

#include "backend/common/checks.hpp"
#include "engine/compound/compound_step.hpp"
#include "trace/log_factor.hpp"

namespace shoal {
namespace {

constexpr std::size_t most_parents_in_single = 1 << 24;  // The history holds the parents' indices as reals.

Real slot_after(const HistoryPlace& place, std::size_t count) { return static_cast<double>(place.slot + count); }

Plan weighing_and_resampling(const SamplerOptions& options, const HistoryPlace& place) {
  Plan plan = {.resampler = options.resampler, .local_size = options.run.local_size};
  {
    Trace trace(options.run.precision);
    trace.weigh(trace.recall(place.column, slot_after(place, 0) + trace.filter_input(0), trace.particle()));
    plan.stages.push_back({trace.finish()});
  }
  Trace trace(options.run.precision);
  trace.keep(place.column, slot_after(place, 0) + trace.filter_input(0), trace.parent());
  plan.stages.push_back({trace.finish()});
  return plan;
}

// Adds to log Z, whose parts must be numbers of the working precision.
void add_to(Tally& tally, double increment, Precision precision) {
  double rest = tally.log_z() + increment;
  for (double& part : tally.log_z_parts)
    rest -= part = precision == Precision::Single ? static_cast<float>(rest) : rest;
}

class GroupResampling final : public CompoundStep {
 public:
  GroupResampling(const SamplerOptions& options, const HistoryPlace& place, std::size_t groups)
      : helpers_(weighing_and_resampling(options, place), groups) {}

  Records run(const CompoundContext& context, const Script& script) const override {
    Population& population = context.population;
    const Precision precision = context.backend->precision();
    require_input(precision == Precision::Double || population.shape.particles <= most_parents_in_single,
                  "in single precision, groups of columns can be resampled among at most 2^24 particles");
    Script resampling = helpers_.script_for(script);
    resampling.ticks = {{.neutral = script.ticks[0].neutral}, {.stage = 1, .step = 1, .threshold = resample_always}};
    const std::vector<Records::Entry> totals = over_groups(helpers_.run(context, resampling));

    std::vector<Tally> tallies = population.tallies();
    for (std::size_t f = 0; f < tallies.size(); ++f) {
      if (tallies[f].collapsed_at) continue;
      if (totals[f].increment > -INFINITY) {
        add_to(tallies[f], totals[f].increment, precision);
      } else {
        tallies[f].collapsed_at = script.ticks[0].step;
        population.fill(Population::log_weights, std::array{-HUGE_VAL}, f);
      }
    }
    population.set_tallies(tallies);

    Script gathering = script;
    gathering.ticks[0].threshold = resample_never;
    Records records = population.advance(context.compiled, gathering);
    for (std::size_t f = 0; f < records.entries.size(); ++f) {
      const double own = totals[f].increment > -INFINITY ? records.entries[f].increment : 0;
      records.entries[f] = totals[f];
      records.entries[f].increment += own;
    }
    return records;
  }

 private:
  // For each filter, the sum of its groups' increments and the least of their ESS.
  std::vector<Records::Entry> over_groups(const Records& groups) const {
    std::vector<Records::Entry> totals;
    for (std::size_t helper = 0; helper < groups.filters; ++helper) {
      const Records::Entry& group = groups.at(0, helper);
      if (helper % helpers_.each == 0) totals.push_back({0, group.ess, true});
      totals.back().increment += group.increment;
      totals.back().ess = std::min(totals.back().ess, group.ess);
    }
    return totals;
  }

  HelperBatch helpers_;
};

}  // namespace

ColumnGroups::ColumnGroups(StepRunner& sampler, std::vector<std::vector<std::size_t>> columns)
    : columns_(std::move(columns)) {
  require_input(!columns_.empty(), "there must be a group of columns");
  std::vector<bool> listed(sampler.options().columns.size());
  std::size_t slots = columns_.size();
  for (const std::vector<std::size_t>& group : columns_) {
    for (const std::size_t column : group) {
      require_input(column < listed.size() && !listed[column], "a group needs columns that exist and are in no other");
      listed[column] = true;
    }
    slots += group.size();
  }
  place_ = sampler.reserve_scratch(slots);
}

void ColumnGroups::weigh(Particle& particle, const Vector& log_factors) const {
  require_input(log_factors.size() == columns_.size(), "each group of columns needs one log factor");
  std::size_t next = columns_.size();
  for (std::size_t group = 0; group < columns_.size(); ++group) {
    particle.trace().keep(place_.column, slot_after(place_, group), checked_log_factor(log_factors[group]));
    for (const std::size_t column : columns_[group]) {
      particle.trace().keep(place_.column, slot_after(place_, next++), particle[column]);
      particle.discard(column);
    }
  }
}

StepSet::Step ColumnGroups::add_resampling_step(StepRunner& sampler, const std::function<void(Particle&)>& code,
                                                std::vector<std::size_t> monitored) const {
  const auto gather = [&](Particle& particle) {
    Trace& trace = particle.trace();
    std::size_t next = columns_.size();
    for (std::size_t group = 0; group < columns_.size(); ++group) {
      const Real parent = trace.recall(place_.column, slot_after(place_, group), trace.particle());
      for (const std::size_t column : columns_[group]) {
        particle[column] = trace.recall(place_.column, slot_after(place_, next++), parent);
      }
    }
    code(particle);
  };
  const StepSet::Step step = sampler.add_step(gather, std::move(monitored));
  sampler.steps_.details[step].compound = std::make_shared<GroupResampling>(sampler.options(), place_, columns_.size());
  sampler.steps_.has_helpers = true;
  return step;
}

}  // namespace shoal
