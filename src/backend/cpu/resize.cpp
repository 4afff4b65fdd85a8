// Resampling one population into another with a different number of particles.

#include <algorithm>
#include <cmath>

#include "backend/common/schemes.hpp"
#include "backend/cpu/population.hpp"
#include "backend/cpu/slice.hpp"

namespace shoal::cpu {
namespace {

std::size_t tiles_in(std::size_t particles) { return (particles + max_tile - 1) / max_tile; }

// Sums a filter's weights afresh, treating all its blocks as one section.
template <class real>
Summed<real> sum_up(Store<real>& store, std::size_t filter, const Kernels<real>& kernels, Team& team) {
  static constexpr std::uint64_t nothing_before = 0;
  const auto whole = static_cast<std::uint32_t>(store.slice ? store.slice->whole : store.shape.particles);
  const auto particles = static_cast<std::uint32_t>(store.shape.particles);
  Word<real>* const sums = store.running_sums(filter, store.states[filter].side);
  BlockWeights<real>* const blocks = store.blocks(filter, store.states[filter].side);
  team.for_each(tiles_in(particles), [&](std::size_t tile, std::size_t) {
    alignas(cache_line) real weights[max_tile];
    const std::size_t first = tile * max_tile;
    kernels.quantise({.old = store.log_weights(filter) + first,
                      .log_weights = weights,
                      .weights = weights,
                      .running_sums = sums + first,
                      .blocks = blocks + first / block_size,
                      .count = std::min(max_tile, particles - first),
                      .particles = whole});
  });
  store.states[filter].quantised = false;  // counts of children will overwrite the running sums
  const real largest =
      std::ranges::max(std::span(blocks, store.block_count), {}, &BlockWeights<real>::exponent).exponent;
  Slice::Sums own = {};
  const auto sum = [&](double least) {
    const real top = std::max(largest, static_cast<real>(least));
    return own = {top, kernels.sum_up(blocks, store.block_count, top, whole).mass, 0};
  };
  const Slice::Sums all = store.slice ? store.slice->sum_over_ranks(sum, [] { return false; }).value() : sum(largest);
  const std::uint64_t before = store.slice ? store.slice->mass_before() : 0;
  for (std::size_t block = 0; before != 0 && block < store.block_count; ++block) blocks[block].mass_before += before;
  return {
      sums, blocks, &nothing_before, 32, particles, whole, before + own.mass, all.mass, static_cast<real>(all.largest)};
}

}  // namespace

template <class real>
void CpuPopulation<real>::resample_from(Population& source, Resampler resampler, const Script& script) {
  const BoundScript bound(source, *this, script);
  Store<real>&to = store_, &from = static_cast<CpuPopulation&>(source).store_;
  const Tick& tick = script.ticks[0];
  const std::size_t filters = to.shape.filters, children = to.shape.particles;
  to.parents.assign(filters * children, 0);
  const auto resample = [&](std::size_t filter, Counter<real>& counter, Team& team) {
    Tally& tally = (to.states[filter] = {.tally = from.states[filter].tally}).tally;
    const Summed<real> weights = sum_up(from, filter, kernels_, team);
    if (weights.mass == 0 && !tally.collapsed_at) tally.collapsed_at = tick.step;
    std::fill_n(to.log_weights(filter), children, tally.collapsed_at ? -INFINITY : 0);
    if (tally.collapsed_at) return;
    if (from.slice) {
      const SliceParents<real> parents(weights, from.columns(0, from.states[0].side), from.shape.columns, from.stride);
      return from.slice->resample_into(*this, *to.slice, parents, resampler, tick, bound.keys[0]);
    }
    counter.count(team, weights, from.running_sums(filter, from.states[filter].side ^ 1), tick, bound.keys[filter]);
    team.for_each(tiles_in(children), [&](std::size_t tile, std::size_t) {
      std::uint32_t parents[max_tile + granule];
      const std::size_t first = tile * max_tile, count = std::min(max_tile, children - first);
      counter.find_parents(first, count, parents);
      std::copy_n(parents, count, &to.parents[filter * children + first]);
      for (std::size_t column = 0; column < to.shape.columns; ++column) {
        kernels_.gather(to.columns(filter, 0) + column * to.stride + first,
                        from.columns(filter, from.states[filter].side) + column * from.stride, parents, count);
      }
    });
  };

  constexpr double seconds_per_number = 1e-9;
  const double seconds = seconds_per_number * filters * (from.shape.particles + children * (to.shape.columns + 1));
  const std::size_t workers = threads_->worthwhile(seconds, seconds / 4);
  std::vector<Counter<real>> counters(filters < workers ? 1 : workers);
  for (Counter<real>& counter : std::span(counters).first(from.slice ? 0 : counters.size()))
    counter.prepare(kernels_, scheme_for_resizing(resampler, from.shape.particles, children), from.shape.particles,
                    children);
  threads_->with_team(workers, [&](Team& team) {
    if (filters < workers) {
      for (std::size_t filter = 0; filter < filters; ++filter) resample(filter, counters[0], team);
      return;
    }
    team.for_each(filters, [&](std::size_t filter, std::size_t worker) {
      Team alone(1);
      resample(filter, counters[worker], alone);
    });
  });
}

template void CpuPopulation<float>::resample_from(Population&, Resampler, const Script&);
template void CpuPopulation<double>::resample_from(Population&, Resampler, const Script&);

}  // namespace shoal::cpu
