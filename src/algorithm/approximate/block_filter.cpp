#include "algorithm/approximate/block_filter.hpp"

#include <fmt/core.h>

#include "algorithm/approximate/advice.hpp"
#include "support/option_name.hpp"
#include "trace/log_factor.hpp"

namespace shoal {
namespace {

// The share of the way that tied columns move towards their common mean at each row (Ionides, Ning and Wheeler 2024).
constexpr double tied_pull = 0.1;

}  // namespace

Blocks filter_blocks(const Outline& outline, std::size_t block_size) {
  if (block_size == 0) throw InputError(option_name("block_size") + " must be at least 1");
  if (const std::optional<std::string> reason = why_no_units(outline)) {
    throw ModelError(fmt::format("the block filter cannot run {}: {}", outline.name, *reason));
  }
  return outline.units.joined(block_size);
}

BlockFilter::BlockFilter(const BoundModel& model, const FilterDesign& design, std::size_t first_column)
    : ApproximateFilter(model, design, first_column), blocks_(filter_blocks(outline_, design.block_size)) {}

void BlockFilter::move_and_observe(FilterTick& tick, const std::function<void()>& move,
                                   const WithinUnit& within) const {
  Vector log_factors(blocks_.count());
  try {
    tick.model.with_block_parameters(blocks_, tick.block_parameters, log_factors, [&] {
      move();
      if (tick.observes) within([&] { tick.model.observe_by_block(blocks_, log_factors); });
    });
  } catch (const ModelError& error) {
    throw ModelError(fmt::format("the block filter cannot run {}: {}", outline_.name, error.what()));
  }
  if (!tick.observes) return;
  store_states(tick);
  if (!design_.hooks_weigh) return groups_->weigh(tick.particle, log_factors);
  for (std::size_t block = 0; block < blocks_.count(); ++block) {
    tick.particle[factor_columns() + block] = checked_log_factor(log_factors[block]);
  }
  tick.particle.weigh(tick.log_factor);
}

std::vector<Sampler::Step> BlockFilter::add_updates(Sampler& sampler, const Code& finish,
                                                    std::vector<std::size_t> monitored) {
  const std::size_t first_extra = outline_.states.size();
  std::vector<std::vector<std::size_t>> columns(blocks_.count());
  for (const auto [column, state] : updated()) {
    if (blocks_.of_state[state] != Blocks::none) columns[blocks_.of_state[state]].push_back(column);
  }
  for (std::size_t k = 0; k < design_.extra_column_blocks.size(); ++k) {
    if (design_.extra_column_blocks[k] != Blocks::none)
      columns.at(design_.extra_column_blocks[k]).push_back(first_extra + k);
  }
  groups_.emplace(sampler, std::move(columns));
  std::vector<Sampler::Step> steps;
  if (design_.hooks_weigh) {
    steps.push_back(sampler.add_step(
        [&](Particle& particle) { groups_->weigh(particle, particle.get(factor_columns(), blocks_.count())); }));
  }
  if (design_.tied_columns.empty()) {
    steps.push_back(groups_->add_resampling_step(sampler, finish, std::move(monitored)));
    return steps;
  }

  std::vector<std::size_t> tied;
  for (const std::vector<std::size_t>& set : design_.tied_columns) {
    for (const std::size_t k : set) tied.push_back(first_extra + k);
  }
  const HistoryPlace means = sampler.reserve_scratch(tied.size());
  const Sampler::Step resampling = groups_->add_resampling_step(
      sampler, [](Particle&) {}, tied);
  sampler.keep_means(resampling, means);
  const auto pull_and_finish = [&](Particle& particle) {
    pull_together(particle, means);
    finish(particle);
  };
  steps.insert(steps.end(), {resampling, sampler.add_step(pull_and_finish, std::move(monitored))});
  return steps;
}

// All the particles of a column shift alike, so that its spread stays as it is.
void BlockFilter::pull_together(Particle& particle, const HistoryPlace& means) const {
  auto slot = static_cast<double>(means.slot);
  for (const std::vector<std::size_t>& set : design_.tied_columns) {
    Vector own(set.size());
    for (Real& mean : own) mean = particle.trace().recall(means.column, slot++, 0);
    const Real common = sum(own) / static_cast<double>(set.size());
    for (std::size_t k = 0; k < set.size(); ++k)
      particle[outline_.states.size() + set[k]] += tied_pull * (common - own[k]);
  }
}

}  // namespace shoal
