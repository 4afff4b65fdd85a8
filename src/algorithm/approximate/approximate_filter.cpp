#include "algorithm/approximate/approximate_filter.hpp"

#include <fmt/core.h>

#include "algorithm/approximate/block_filter.hpp"
#include "algorithm/approximate/ensemble_filter.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace {

// An option that the method would ignore is more likely a mistake in the method than in the option.
void refuse_unless_used(bool given, const char* option, FilterMethod owner, FilterMethod method) {
  if (!given || method == owner) return;
  throw InputError(fmt::format("{} applies only with {}", option_name(option), option_name("method", name_of(owner))));
}

}  // namespace

std::unique_ptr<ApproximateFilter> ApproximateFilter::of(const BoundModel& model, const FilterDesign& design,
                                                         FilterMethod method, std::size_t first_column) {
  refuse_unless_used(design.block_size != 1, "block_size", FilterMethod::Block, method);
  refuse_unless_used(design.inflation != 1, "inflation", FilterMethod::Ensemble, method);
  refuse_unless_used(design.localisation != 0, "localisation", FilterMethod::Ensemble, method);
  if (!is_approximate(method)) return nullptr;
  if (method == FilterMethod::Block) return std::make_unique<BlockFilter>(model, design, first_column);
  if (design.hooks_weigh) throw InputError("the ensemble filter has no weights for a hook to change");
  return std::make_unique<EnsembleFilter>(model, design, first_column);
}

ApproximateFilter::ApproximateFilter(const BoundModel& model, const FilterDesign& design, std::size_t first_column)
    : model_(model),
      design_(design),
      outline_(model.outline()),
      first_column_(first_column),
      previous_states_(design.moments && outline_.derives_from_previous_states ? outline_.states.size() : 0) {}

std::vector<ApproximateFilter::Updated> ApproximateFilter::updated() const {
  std::vector<Updated> all;
  for (std::size_t k = 0; k < outline_.states.size(); ++k) all.push_back({k, k});
  for (std::size_t k = 0; k < previous_states_; ++k) all.push_back({first_column_ + k, k});
  return all;
}

void ApproximateFilter::store_states(FilterTick& tick) const {
  tick.particle.set(0, tick.model.states());
  if (previous_states_ > 0) tick.particle.set(first_column_, tick.model.previous_states());
}

void ApproximateFilter::restore_previous_states(FilterTick& tick) const {
  if (previous_states_ > 0) tick.model.set_previous_states(tick.particle.get(first_column_, previous_states_));
}

// The units of a panel may differ in their numbers of substeps, so their filters cannot advance in lockstep.
Sampler::Step ApproximateFilter::add_spread_step(Sampler& sampler, const Code& code,
                                                 std::vector<std::size_t> monitored) const {
  return sampler.add_spread_step(model_.rows().units.size() > 1 ? 0 : outline_.units.count(), code,
                                 std::move(monitored));
}

}  // namespace shoal
