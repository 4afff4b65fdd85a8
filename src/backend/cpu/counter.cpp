#include "backend/cpu/counter.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "backend/common/compiled_plan.hpp"
#include "backend/common/schemes.hpp"

namespace shoal::cpu {

template <class real>
void Counter<real>::prepare(const Kernels<real>& kernels, Resampler resampler, std::size_t particles,
                            std::size_t children) {
  kernels_ = &kernels;
  blocks_ = padded(particles) / block_size;
  points_.children = static_cast<std::uint32_t>(children);
  points_.residual = has_residuals(resampler);
  points_.kind = has_spacings(resampler) ? Points::Multinomial
                 : has_strata(resampler) ? Points::Stratified
                                         : Points::Systematic;
  ends_.reserve(blocks_);
  if (points_.residual) residuals_.reserve(blocks_ + 1);
  if (points_.kind == Points::Multinomial) {
    if (children > particles) more_spacings_.reserve(padded(children));
    spacing_starts_.reserve(padded(children) / block_size);
  }
}

// Shares the blocks among the team's threads, calling work(first, last) for each range of them. Every range but the
// last is a whole number of tiles.
template <class real>
template <class Work>
void Counter<real>::for_runs(Team& team, std::size_t blocks, const Work& work) {
  constexpr std::size_t tile = max_tile / block_size;
  const std::size_t size = (blocks / (team.size() == 1 ? 1 : 4 * team.size()) / tile + 1) * tile;
  team.for_each((blocks + size - 1) / size,
                [&](std::size_t run, std::size_t) { work(run * size, std::min((run + 1) * size, blocks)); });
}

template <class real>
std::uint64_t Counter<real>::start_of(std::size_t block) const {
  return W::grid_position(grid_, weights_.before(block));
}

template <class real>
BlockParents Counter<real>::parents_of_block(std::size_t block) const {
  const std::uint64_t start = start_of(block), next = start_of(block + 1), slope = weights_.slope(grid_, block);
  return {.start = start,
          .slope = slope,
          .next_start = next,
          .gap_slope = W::gap_slope(slope, next - start, grid_.fraction_bits),
          .parents = static_cast<std::uint32_t>(std::min(block_size, weights_.particles - block * block_size)),
          .alignment = static_cast<std::uint32_t>(std::countr_zero(W::aligned(1, weights_.whole)))};
}

template <class real>
BlockParents Counter<real>::among_points(std::size_t block) const {
  BlockParents block_parents = parents_of_block(block);
  std::uint64_t total = weights_.blocks[block].total;
  if (points_.residual) {
    block_parents.earlier_wholes = static_cast<std::uint32_t>(residuals_[block].whole);
    block_parents.start = residuals_[block].mass, block_parents.next_start = residuals_[block + 1].mass;
    total = (block_parents.next_start - block_parents.start) << 32;
  }
  if (points_.residual || points_.kind == Points::Multinomial) {
    block_parents.start = W::grid_position(point_grid_, block_parents.start);
    block_parents.next_start = W::grid_position(point_grid_, block_parents.next_start);
    block_parents.slope = W::slope_over(block_parents.next_start - block_parents.start, total);
  }
  block_parents.start += offset_, block_parents.next_start += offset_;
  return block_parents;
}

// For residual resampling: sums the whole and the fractional parts of the parents' expected numbers of children, block
// by block, and returns the totals.
template <class real>
std::uint64_t Counter<real>::split_residuals(Team& team) {
  for_runs(team, blocks_, [this](std::size_t first, std::size_t last) {
    for (std::size_t block = first; block < last; ++block) {
      residuals_[block] =
          kernels_->total_residuals(weights_.running_sums + block * block_size, parents_of_block(block));
    }
  });
  Residuals total = {0, 0};
  for (std::size_t block = 0; block < blocks_; ++block) {
    const Residuals own = std::exchange(residuals_[block], total);
    total = {total.whole + own.whole, total.mass + own.mass};
  }
  residuals_[blocks_] = total;
  points_.count -= static_cast<std::uint32_t>(std::min<std::uint64_t>(total.whole, points_.count));
  return total.mass;
}

// Draws the exponential spacings of multinomial resampling, and returns their total.
template <class real>
std::uint64_t Counter<real>::draw_points(Team& team, std::uint32_t* spacings, const Tick& tick, const PhiloxKey& key) {
  const std::size_t count = points_.count, blocks = padded(count) / block_size;
  for_runs(team, blocks, [&](std::size_t first_block, std::size_t last_block) {
    const std::size_t last = std::min(last_block * block_size, count);
    for (std::size_t first = first_block * block_size; first < last; first += max_tile) {
      const Draws<float> draws = {.key = {key[0], key[1]},
                                  .step = tick.step,
                                  .site = site_word(tick.substream, resampling_site + W::SPACING_WORDS),
                                  .first = static_cast<std::uint32_t>(first)};
      kernels_->draw_spacings(spacings + first, &spacing_starts_[first / block_size], draws,
                              std::min(max_tile, last - first));
    }
  });
  std::uint64_t total = 0;
  for (std::size_t block = 0; block < blocks; ++block) total += std::exchange(spacing_starts_[block], total);

  const PhiloxWords words =
      philox({0, tick.step, site_word(tick.substream, resampling_site + W::LAST_SPACING_WORDS), 0}, key);
  const auto last = static_cast<float>(std::log2(uniform_pair(words, 0, Precision::Single)[0]));
  points_.within = spacings, points_.starts = spacing_starts_.get();
  return spacing_starts_[blocks - 1] + spacings[count - 1] + W::whole_spacing(last);
}

template <class real>
void Counter<real>::count(Team& team, const Summed<real>& weights, Word<real>* idle, const Tick& tick,
                          const PhiloxKey& key) {
  weights_ = weights;
  point_grid_ = grid_ = W::make_grid(weights.mass, points_.children);
  points_.grid_bits = grid_bits(tick, key);
  points_.count = points_.children;
  const std::uint64_t mass = points_.residual ? split_residuals(team) : start_of(blocks_);
  if (points_.count > 0 && points_.kind == Points::Multinomial) {
    const bool fits = points_.children <= weights.particles;
    std::uint32_t* const spacings = fits ? reinterpret_cast<std::uint32_t*>(idle) : more_spacings_.get();
    point_grid_ = W::spacing_grid(mass, draw_points(team, spacings, tick, key),
                                  W::spacing_fraction_bits(weights.particles, points_.children));
  } else if (points_.count > 0 && points_.residual) {
    point_grid_ = W::make_grid(mass, points_.count);
  }
  points_.fraction_bits = point_grid_.fraction_bits;
  offset_ = points_.kind == Points::Multinomial  ? 0
            : points_.kind == Points::Stratified ? std::uint64_t{W::STRATIFIED_OFFSET}
                                                 : W::systematic_offset(grid_, points_.grid_bits);

  for_runs(team, blocks_, [this](std::size_t first, std::size_t last) {
    std::uint32_t known = unknown_points;
    for (std::size_t block = first; block < last; ++block) {
      const BlockParents block_parents = among_points(block);
      known = kernels_->count_children(weights_.running_sums + block * block_size, block_parents, points_, known);
      ends_[block] = counts_of(block)[block_parents.parents - 1];
    }
  });
}

template <class real>
void Counter<real>::find_parents(std::size_t first, std::size_t count, std::uint32_t* parents) const {
  // Below this many children, searching for each costs less than a pass over the whole block.
  constexpr std::size_t few = 4;
  std::fill_n(parents, count + granule, 0);
  std::size_t block = 0;
  for (std::size_t child = first; child < first + count; ++block) {
    if (ends_[block] <= child) block = bisect(block, blocks_ - 1, [&](std::size_t k) { return ends_[k] > child; });
    const std::uint32_t* const counts = counts_of(block);
    const std::size_t first_parent = block * block_size, own = std::min(block_size, weights_.particles - first_parent);
    const std::size_t last = block + 1 < blocks_ ? std::min<std::size_t>(ends_[block], first + count) : first + count;
    if (last - child > few) {
      kernels_->mark_counted(parents, first, count, counts, child, first_parent, own);
      child = last;
    }
    for (; child < last; ++child) {
      parents[child - first] = first_parent + bisect(0, own - 1, [&](std::size_t k) { return counts[k] > child; });
    }
  }
  kernels_->spread_marks(parents, count);
}

template class Counter<float>;
template class Counter<double>;

}  // namespace shoal::cpu
