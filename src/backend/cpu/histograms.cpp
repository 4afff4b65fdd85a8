// The passes over a CPU population that find quantiles and weigh families. See backend/common/quantiles.hpp.

#include <cmath>
#include <utility>

#include "backend/common/quantiles.hpp"
#include "backend/cpu/population.hpp"

namespace shoal::cpu {
namespace {

using namespace histogram;

constexpr double seconds_per_value = 6e-10;
constexpr std::size_t stretch = 4 * max_tile;  // the particles that a thread claims at once

template <class real>
ulong whole_part(real mass) {
  return static_cast<std::int64_t>(mass);  // one instruction, unlike an unsigned conversion
}

// One thread's part of the results. Each thread has its own histograms. The lists of particles are shared, since a
// separate list for each thread would need room for all the particles.
class alignas(cache_line) Share {
 public:
  struct Common {
    const HistogramRequest& request;
    const HistogramRequest unlisted;  // the layout of each thread's `binned`
    std::vector<ulong> findings;
    std::mutex mutex;
  };

  explicit Share(Common& common) : common(common), binned(common.unlisted.size()) {}

  void list(std::size_t which, long key, ulong mass) {
    list_member(common.unlisted.windows[which], binned.data(), key, mass);
    members_[waiting_++] = {which, key, mass};
    if (waiting_ == members_.size()) hand_over();
  }

  void hand_over() {
    const std::lock_guard lock(common.mutex);
    for (const auto [which, key, mass] : std::span(members_).first(std::exchange(waiting_, 0))) {
      list_member(common.request.windows[which], common.findings.data(), key, mass);
    }
  }

  Common& common;
  std::vector<ulong> binned;

 private:
  struct Member {
    std::size_t which;
    long key;
    ulong mass;
  };
  std::array<Member, 64> members_ = {};
  std::size_t waiting_ = 0;
};

// Adds some particles of one filter to the findings.
template <class real>
class TileHistograms {
 public:
  TileHistograms(const Kernels<real>& kernels, Share& share, const Scale* scale, const real* log_weights,
                 std::size_t count)
      : kernels_(kernels), share_(share), scale_(scale), log_weights_(log_weights), count_(count) {}

  void add(std::size_t which, const real* values) {
    const Window& window = share_.common.request.windows[which];
    if (window.high == any_key) return add_members(which, values, all_masses(), count_);
    std::uint32_t places[max_tile];
    const std::size_t count =
        kernels_.find_between(places, values, value_of<real>(window.low), value_of<real>(window.high), count_);
    if (count == 0) return;
    alignas(cache_line) real members[max_tile], masses[max_tile + granule];
    for (std::size_t k = 0; k < count; ++k) members[k] = values[places[k]];
    if (scale_ != nullptr) {
      for (std::size_t k = 0; k < count; ++k) masses[k] = log_weights_[places[k]];
      std::fill_n(masses + count, granule, static_cast<real>(scale_->top));
      kernels_.scale_weights(masses, masses, *scale_, count);
    }
    add_members(which, members, scale_ != nullptr ? masses : nullptr, count);
  }

 private:
  const real* all_masses() {
    if (scale_ == nullptr) return nullptr;
    if (!weighed_) kernels_.scale_weights(masses_, log_weights_, *scale_, count_);
    weighed_ = true;
    return masses_;
  }

  void add_members(std::size_t which, const real* values, const real* masses, std::size_t count) {
    const Window window = share_.common.unlisted.windows[which];
    const auto capacity = static_cast<ulong>(share_.common.request.windows[which].capacity);
    alignas(cache_line) Word<real> bins[max_tile];
    ulong* const found = share_.binned.data() + window.at;
    if (kernels_.find_bins(bins, values, window, count)) found[FOUND_FRACTIONS] = 1;
    if (masses == nullptr) {
#pragma GCC unroll 4
      for (std::size_t k = 0; k < count; ++k) ++found[FOUND_MASSES + bins[k]];
    } else {
#pragma GCC unroll 4
      for (std::size_t k = 0; k < count; ++k) found[FOUND_MASSES + bins[k]] += whole_part(masses[k]);
    }
    if (capacity == 0) return;
    const auto list = [&](std::size_t k) {
      const ulong mass = masses == nullptr ? 1 : whole_part(masses[k]);
      if (mass > 0) share_.list(which, key_of(values[k]), mass);
    };
    std::size_t k = 0;
    for (; k < count && found[FOUND_COUNT] <= capacity; ++k) list(k);
    // Once a window's list of particles is full, all that remains to learn is whether they all have the same value.
    const real first = value_of<real>(static_cast<long>(found[FOUND_ONES]));
    for (; k < count && (found[FOUND_ONES] & found[FOUND_ZEROS]) == 0; ++k) {
      if (values[k] != first) list(k);
    }
  }

  const Kernels<real>& kernels_;
  Share& share_;
  const Scale* scale_;  // null for equal weights
  const real* log_weights_;
  std::size_t count_;
  bool weighed_ = false;
  alignas(cache_line) real masses_[max_tile];
};

std::size_t stretches_in(const Shape& shape) { return (shape.particles + stretch - 1) / stretch; }

std::size_t workers_for(const Threads& threads, const Shape& shape, double passes) {
  const double seconds = seconds_per_value * passes * static_cast<double>(shape.filters * shape.particles);
  return std::min(threads.worthwhile(seconds, seconds), shape.filters * stretches_in(shape));
}

// Calls visit(filter, first, count, worker) for each tile.
template <class Visit>
void for_tiles(const Threads& threads, const Shape& shape, std::size_t workers, const Visit& visit) {
  const std::size_t stretches = stretches_in(shape);
  const auto work = [&](std::size_t item, std::size_t worker) {
    const std::size_t start = item % stretches * stretch, end = std::min(start + stretch, shape.particles);
    for (std::size_t first = start; first < end; first += max_tile) {
      visit(item / stretches, first, std::min(max_tile, end - first), worker);
    }
  };
  threads.with_team(workers, [&](Team& team) { team.for_each(shape.filters * stretches, work); });
}

}  // namespace

template <class real>
PopulationSummary CpuPopulation<real>::summarize(const HistogramRequest& request) const {
  PopulationSummary summary = {.precision = sizeof(real) == 4 ? Precision::Single : Precision::Double,
                               .sample = std::vector<double>(shape.columns * SAMPLE_SIZE),
                               .tops = std::vector<double>(request.scales.size(), -INFINITY),
                               .masses = std::vector<ulong>(request.scales.size())};
  for (std::size_t k = 0; k < SAMPLE_SIZE; ++k) {
    const real* values = row(0, k * shape.filters / SAMPLE_SIZE) + k * shape.particles / SAMPLE_SIZE;
    for (std::size_t c = 0; c < shape.columns; ++c) summary.sample[c * SAMPLE_SIZE + k] = values[c * store_.stride];
  }
  if (request.scales.empty()) return summary;

  std::vector<std::pair<real, ulong>> parts(shape.filters * stretches_in(shape), {-INFINITY, 0});
  const auto measure = [&](std::size_t filter, std::size_t first, std::size_t count, std::size_t) {
    auto& [top, mass] = parts[filter * stretches_in(shape) + first / stretch];
    const real* own = store_.log_weights(filter) + first;
    top = std::max(top, kernels_.largest_of(own, count));
    if (request.scales[filter].factor == 0) return;
    alignas(cache_line) real masses[max_tile];
    kernels_.scale_weights(masses, own, request.scales[filter], count);
    for (std::size_t k = 0; k < count; ++k) mass += whole_part(masses[k]);
  };
  for_tiles(*threads_, shape, workers_for(*threads_, shape, 0.25), measure);
  for (std::size_t k = 0; k < parts.size(); ++k) {
    const std::size_t filter = k / stretches_in(shape);
    summary.tops[filter] = std::max<double>(summary.tops[filter], parts[k].first);
    summary.masses[filter] += parts[k].second;
  }
  return summary;
}

template <class real>
std::vector<ulong> CpuPopulation<real>::histograms(const HistogramRequest& request) const {
  const double passes = static_cast<double>(request.windows.size()) * (request.windows[0].high == any_key ? 1 : 0.2);
  Share::Common common = {request, request.unlisted(), std::vector<ulong>(request.size())};
  std::vector<Share> shares(workers_for(*threads_, shape, passes), Share(common));
  const auto add = [&](std::size_t filter, std::size_t first, std::size_t count, std::size_t worker) {
    const Scale* scale = request.scales.empty() ? nullptr : &request.scales[filter];
    if (scale != nullptr && scale->factor == 0) return;
    TileHistograms<real> tile(kernels_, shares[worker], scale, store_.log_weights(filter) + first, count);
    for (std::size_t k = 0; k < request.windows.size(); ++k)
      tile.add(k, row(request.windows[k].column, filter) + first);
  };
  for_tiles(*threads_, shape, shares.size(), add);

  for (Share& share : shares) {
    share.hand_over();
    for (std::size_t k = 0; k < request.windows.size(); ++k) {
      merge_bins(request.windows[k], common.findings.data(), &share.binned[common.unlisted.windows[k].at]);
    }
  }
  return std::move(common.findings);
}

template <class real>
double CpuPopulation<real>::squared_shares(const Families& families) const {
  return squared_shares_from(*this, families, [&](const Scale& scale) {
    std::vector<FamilyMasses> runs(stretches_in(shape));
    const auto add = [&](std::size_t, std::size_t first, std::size_t count, std::size_t) {
      alignas(cache_line) real masses[max_tile];
      kernels_.scale_weights(masses, store_.log_weights(0) + first, scale, count);
      FamilyMasses run = runs[first / stretch];
      for (std::size_t k = 0; k < count; ++k) {
        run = with_particle(run, (families.starts[(first + k) / 32] >> k % 32 & 1) != 0, whole_part(masses[k]));
      }
      runs[first / stretch] = run;
    };
    for_tiles(*threads_, shape, workers_for(*threads_, shape, 3), add);
    return runs;
  });
}

template double CpuPopulation<float>::squared_shares(const Families&) const;
template double CpuPopulation<double>::squared_shares(const Families&) const;
template PopulationSummary CpuPopulation<float>::summarize(const HistogramRequest&) const;
template PopulationSummary CpuPopulation<double>::summarize(const HistogramRequest&) const;
template std::vector<ulong> CpuPopulation<float>::histograms(const HistogramRequest&) const;
template std::vector<ulong> CpuPopulation<double>::histograms(const HistogramRequest&) const;

}  // namespace shoal::cpu
