// Whole-number masses add up across ranks, so each rank sifts its own parts and all go on from the same findings.

#include <algorithm>
#include <cmath>

#include "backend/common/quantiles.hpp"
#include "backend/distributed/population.hpp"

namespace shoal::distributed {
namespace {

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
  std::vector<std::string> reports = layout_.ranks.collect([&] {
    Archive report;
    for (std::size_t k = 0; k < parts_.size(); ++k) {
      PopulationSummary own = parts_[k]->summarize(share_of(request, layout_.parts[k].filters));
      report(own.sample, own.tops, own.masses, own.affordable);
    }
    return report.bytes();
  });
  for (std::size_t rank = 0; rank < reports.size(); ++rank) {
    Archive report(std::move(reports[rank]));
    for (const Layout::Part& part : layout_.parts_of(rank)) {
      PopulationSummary own;
      report(own.sample, own.tops, own.masses, own.affordable);
      if (all.sample.empty()) all.sample = own.sample, all.affordable = own.affordable;
      if (!counts(rank, part)) continue;
      for (std::size_t f = 0; f < own.tops.size(); ++f) {
        all.tops[part.filters.first + f] = std::max(all.tops[part.filters.first + f], own.tops[f]);
        all.masses[part.filters.first + f] += own.masses[f];
      }
    }
  }
  return all;
}

std::vector<std::uint64_t> DistributedPopulation::histograms(const HistogramRequest& request) const {
  std::vector<std::string> reports = layout_.ranks.collect([&] {
    std::vector<std::uint64_t> own(request.size());
    for (std::size_t k = 0; k < parts_.size(); ++k) {
      if (!counts(layout_.ranks.rank(), layout_.parts[k])) continue;
      request.merge(own, parts_[k]->histograms(share_of(request, layout_.parts[k].filters)));
    }
    Archive report;
    report(own);
    return report.bytes();
  });
  std::vector<std::uint64_t> all(request.size()), each;
  for (std::string& report : reports) {
    Archive(std::move(report))(each);
    request.merge(all, each);
  }
  return all;
}

double DistributedPopulation::squared_shares(const Families& families) const {
  check_whole(families);
  double sum = NAN;
  layout_.ranks.run([&] { sum = parts_.empty() ? sum : parts_[0]->squared_shares(families); });
  return layout_.ranks.agreed(sum);
}

// A filter too small to split is repeated on every rank.
bool DistributedPopulation::counts(std::size_t rank, const Layout::Part& part) const {
  return !split() || rank == 0 || part.particles.first > 0;
}

}  // namespace shoal::distributed
