#pragma once
// Exact weighted quantiles that leave the particles where they are. Histograms narrow each one down, until its bin has
// only one value or few enough to list.

#include <functional>
#include <shoal/backend/common/backend.hpp>

#include "backend/common/histogram.hpp"

namespace shoal {

struct PopulationSummary {
  Precision precision = Precision::Double;
  std::vector<double> sample;         // [column][SAMPLE_SIZE], spread over the whole batch
  std::vector<double> tops;           // by filter, the largest log weight
  std::vector<std::uint64_t> masses;  // by filter
  long affordable = 0;                // values that the host can sort through in the time that one more pass would take
};

struct HistogramRequest {
  std::vector<histogram::Scale> scales;  // by filter; with none, every mass is 1
  std::vector<histogram::Window> windows;

  // Of the findings, in words.
  std::size_t size() const { return windows.empty() ? 0 : members_at(windows.back()) + 2 * windows.back().capacity; }
  // Puts a window's findings after those of the others.
  void add(histogram::Window window);
  // The same windows, with no room for members and no scales.
  HistogramRequest unlisted() const;
  // Adds the findings in one part of a population to those in others.
  void merge(std::vector<std::uint64_t>& all, std::span<const std::uint64_t> part) const;
};

// The part of HistogramRequest::merge() that is not about members, from one window's findings into those of all
// windows.
void merge_bins(const histogram::Window& window, std::uint64_t* all, const std::uint64_t* found);

// The power of two that the largest of so many masses may be.
double heaviest_mass(std::size_t count);

// [column][level], among `count` values that `survey` has sampled.
std::vector<double> select_quantiles(
    std::size_t count, const PopulationSummary& survey, std::vector<histogram::Scale> scales,
    std::span<const std::size_t> columns, std::span<const double> levels,
    const std::function<std::vector<std::uint64_t>(const HistogramRequest&)>& histograms);

}  // namespace shoal
