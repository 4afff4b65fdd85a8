#pragma once
// The block particle filter (Rebeschini and van Handel 2015). Whole particles move, so the blocks may be coupled in any
// way. Each block's states are then resampled by the likelihood of that block's observations alone. The error of its
// estimates therefore does not grow with the number of blocks, but it loses the dependence between them at each row.
//
// If a hook weighs whole particles, as IF2 does once one has failed a check, the blocks' log factors wait in columns.
// The first update resamples whole particles by the hook's weights, and only then weighs the blocks.

#include <shoal/engine/column_groups.hpp>

#include "algorithm/approximate/approximate_filter.hpp"

namespace shoal {

// The blocks of a block filter: the model's units, joined `block_size` at a time. It throws if there are none.
Blocks filter_blocks(const Outline& outline, std::size_t block_size);

class BlockFilter final : public ApproximateFilter {
 public:
  BlockFilter(const BoundModel& model, const FilterDesign& design, std::size_t first_column);

  std::size_t columns() const override { return previous_states_ + (design_.hooks_weigh ? blocks_.count() : 0); }
  std::vector<Sampler::Step> add_updates(Sampler& sampler, const Code& finish,
                                         std::vector<std::size_t> monitored) override;
  Sampler::Step add_move(Sampler& sampler, const Code& code) const override { return add_spread_step(sampler, code); }
  void move_and_observe(FilterTick& tick, const std::function<void()>& move, const WithinUnit& within) const override;

 private:
  std::size_t factor_columns() const { return first_column_ + previous_states_; }
  void pull_together(Particle& particle, const HistoryPlace& means) const;

  Blocks blocks_;
  std::optional<ColumnGroups> groups_;  // One for each block. add_updates() makes them.
};

}  // namespace shoal
