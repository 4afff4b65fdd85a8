// Quantiles and families of a batch that is shared among ranks. Each rank makes the histograms of its own parts. Their
// whole-number masses add up exactly, so all ranks continue from the same totals.

#include <algorithm>
#include <cmath>

#include "backend/common/quantiles.hpp"
#include "backend/distributed/population.hpp"

namespace shoal::distributed {
namespace {

// The request with only the scales of one part's filters.
HistogramRequest share_of(HistogramRequest request, const Extent& filters) {
  const histogram::Scale* first = request.scales.data();
  if (!request.scales.empty())
    request.scales = std::vector(first + filters.first, first + filters.first + filters.count);
  return request;
}

}  // namespace

PopulationSummary DistributedPopulation::summarize(const HistogramRequest& request) const {
  PopulationSummary all = {.precision = layout_.precision,
                           .tops = std::vector<double>(request.scales.size(), -INFINITY),
                           .masses = std::vector<std::uint64_t>(request.scales.size())};
  const auto reports = collect_values(layout_.ranks, [&] {
    std::vector<std::tuple<std::vector<double>, std::vector<double>, std::vector<std::uint64_t>, long>> summaries;
    for (std::size_t k = 0; k < parts_.size(); ++k) {
      const PopulationSummary own = parts_[k]->summarize(share_of(request, layout_.parts[k].filters));
      summaries.emplace_back(own.sample, own.tops, own.masses, own.affordable);
    }
    return summaries;
  });
  for (std::size_t rank = 0; rank < reports.size(); ++rank) {
    for (std::size_t k = 0; const Layout::Part& part : layout_.parts_of(rank)) {
      const auto& [sample, tops, masses, affordable] = reports[rank][k++];
      if (all.sample.empty()) all.sample = sample, all.affordable = affordable;
      for (std::size_t f = 0; is_first_copy(rank, part) && f < tops.size(); ++f) {
        all.tops[part.filters.first + f] = std::max(all.tops[part.filters.first + f], tops[f]);
        all.masses[part.filters.first + f] += masses[f];
      }
    }
  }
  return all;
}

std::vector<std::uint64_t> DistributedPopulation::histograms(const HistogramRequest& request) const {
  const auto reports = collect_values(layout_.ranks, [&] {
    std::vector<std::uint64_t> own(request.size());
    for (std::size_t k = 0; k < parts_.size(); ++k) {
      if (!is_first_copy(layout_.ranks.rank(), layout_.parts[k])) continue;
      request.merge(own, parts_[k]->histograms(share_of(request, layout_.parts[k].filters)));
    }
    return own;
  });
  std::vector<std::uint64_t> all(request.size());
  for (const std::vector<std::uint64_t>& findings : reports) request.merge(all, findings);
  return all;
}

double DistributedPopulation::squared_shares(const Families& families) const {
  check_whole(families);
  return collect_values(layout_.ranks, [&] { return parts_.empty() ? 0 : parts_[0]->squared_shares(families); })[0];
}

// A filter that is too small to split is repeated on every rank. Only the copy on rank 0 may count in a sum.
bool DistributedPopulation::is_first_copy(std::size_t rank, const Layout::Part& part) const {
  return !split() || rank == 0 || part.particles.first > 0;
}

}  // namespace shoal::distributed
