#pragma once
// Exact weighted quantiles, found without copying or sorting the particles.
//
// The backend makes a weighted histogram of each column, which shows the bin that holds each quantile. It then makes a
// finer histogram of that bin alone, and so on, until the bin holds only one value or few enough particles to list.

#include <functional>
#include <shoal/backend/common/backend.hpp>

#include "backend/common/histogram.hpp"

namespace shoal {

// What the search needs to know before it can choose its first bins.
struct PopulationSummary {
  Precision precision = Precision::Double;
  // The values of SAMPLE_SIZE evenly spaced particles of the batch, as [column][particle]. They set the range of each
  // column's first histogram.
  std::vector<double> sample;
  std::vector<double> tops;           // The largest log weight of each filter.
  std::vector<std::uint64_t> masses;  // The total mass of each filter.
  long affordable = 0;                // How many values the host can search in the time that one more pass would take.
};

// The work of one pass over the particles. histogram.inl describes windows and their findings.
struct HistogramRequest {
  std::vector<histogram::Scale> scales;  // One for each filter. If there are none, every mass is 1.
  std::vector<histogram::Window> windows;

  // The length of all windows' findings, in 64-bit words.
  std::size_t size() const { return windows.empty() ? 0 : members_at(windows.back()) + 2 * windows.back().capacity; }
  // Adds a window, whose findings will follow those of the others.
  void add(histogram::Window window);
  // A request for the same histograms that lists no particles' values, and has no scales.
  HistogramRequest unlisted() const;
  // Adds the findings in one part of a population to those in others.
  void merge(std::vector<std::uint64_t>& all, std::span<const std::uint64_t> part) const;
};

// Adds the bins of one window's findings, `found`, to those in `all`, which holds the findings of every window.
void merge_bins(const histogram::Window& window, std::uint64_t* all, const std::uint64_t* found);

// The largest mass, a power of two, for which the sum of `count` masses cannot overflow.
double heaviest_mass(std::size_t count);

// The quantiles of columns of `count` values each, as [column][level]. `histograms` makes one pass over the values.
std::vector<double> select_quantiles(
    std::size_t count, const PopulationSummary& summary, std::vector<histogram::Scale> scales,
    std::span<const std::size_t> columns, std::span<const double> levels,
    const std::function<std::vector<std::uint64_t>(const HistogramRequest&)>& histograms);

// What a backend supplies to squared_shares_from(). It turns weights into masses by the scale, and sums them over
// consecutive runs of particles that cover the filter. The sums are exact, so the lengths of the runs do not change the
// result.
using SumFamilies = std::function<std::vector<histogram::FamilyMasses>(const histogram::Scale& scale)>;

// Implements Population::squared_shares(): the sum over the families of the square of each one's share of the weight.
double squared_shares_from(const Population& population, const Families& families, const SumFamilies& sum_runs);

}  // namespace shoal
