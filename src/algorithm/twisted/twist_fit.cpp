#include "algorithm/twisted/twist_fit.hpp"

#include <algorithm>
#include <shoal/backend/choice.hpp>

#include "algorithm/twisted/fit_passes.hpp"

namespace shoal::twisted {
namespace {

constexpr std::size_t most_sweeps = 16;

}  // namespace

TwistFit::TwistFit(const TwistedModel& model, std::size_t filters, const RunOptions& run)
    : sampler_({.particles = 1, .columns = FitPasses(model).columns(), .filters = filters, .run = run}) {
  const FitPasses passes(model);
  const auto add = [&](FitPasses::Direction direction) {
    return SlotPass{passes.add(sampler_, direction, true), passes.add(sampler_, direction, false),
                    direction == FitPasses::Direction::Backward};
  };
  const SlotPass filter = add(FitPasses::Direction::Filter), backward = add(FitPasses::Direction::Backward),
                 forward = add(FitPasses::Direction::Forward);
  first_sweep_ = std::make_shared<const Schedule>(model.schedule({filter, backward}));
  later_sweep_ = std::make_shared<const Schedule>(model.schedule({forward, backward}));
  sampler_.reserve_history(passes.history_columns(), model.slots());
}

TwistFit::TwistFit(const TwistFit& like, std::size_t filters)
    : sampler_(like.sampler_.resized(filters, 1)), first_sweep_(like.first_sweep_), later_sweep_(like.later_sweep_) {}

// A filter that has settled is passed by, so its twist does not depend on the others in its batch.
bool TwistFit::fit(const std::vector<double>& inputs, const std::vector<std::uint32_t>& units, const Flags& skipped) {
  const bool covered = std::ranges::equal(skipped_, skipped, std::less_equal());
  if (covered && inputs == inputs_ && units == units_) return false;
  skipped_.clear();
  sampler_.set_filter_inputs(inputs);
  sampler_.set_data_sets(units);
  sampler_.reset();
  pass_by(sampler_, skipped);
  sampler_.run(*first_sweep_);
  Flags settled = skipped;
  for (sweeps_ = 1; sweeps_ < most_sweeps && std::ranges::count(settled, 0) > 0; ++sweeps_) {
    pass_by(sampler_, settled);
    sampler_.run(*later_sweep_);
    const std::vector<double> now_settled = sampler_.population().read(FitPasses::settled_column);
    for (std::size_t f = 0; f < settled.size(); ++f) settled[f] |= now_settled[f] == 1 ? 1 : 0;
  }
  inputs_ = inputs, units_ = units, skipped_ = skipped;
  return true;
}

// The first sweep is counted as a later one, since the count of a search of unknown length would be a guess.
double TwistFit::operations(std::span<const double> row) const {
  std::vector<double> inputs(row.begin(), row.end());
  inputs.resize(later_sweep_->row_inputs);
  const std::size_t last_forward = later_sweep_->ticks.size() / 2 - 1;
  double sweep = 0;
  for (const std::size_t tick : {last_forward, last_forward + 1}) {
    sweep += operations_of({{sampler_.plan().stages[later_sweep_->ticks[tick].stage]}}, inputs).each_tick;
  }
  return sweep * static_cast<double>(sweeps_);
}

}  // namespace shoal::twisted
