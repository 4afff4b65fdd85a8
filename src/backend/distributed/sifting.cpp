// Whole-number masses add up across ranks, so each rank sifts its own parts and all go on from the same findings.

#include <algorithm>
#include <cmath>

#include "backend/common/lines.hpp"
#include "backend/common/quantiles.hpp"
#include "backend/distributed/population.hpp"

namespace shoal::distributed {
namespace {

HistogramRequest share_of(HistogramRequest sieve, const Extent& filters) {
  const sifting::Scale* first = sieve.scales.data();
  if (!sieve.scales.empty()) sieve.scales = std::vector(first + filters.first, first + filters.first + filters.count);
  return sieve;
}

}  // namespace

Survey SharedPopulation::survey(const HistogramRequest& sieve) const {
  Survey all = {.precision = layout_.precision,
                .tops = std::vector<double>(sieve.scales.size(), -INFINITY),
                .masses = std::vector<std::uint64_t>(sieve.scales.size())};
  std::vector<std::string> reports = layout_.ranks.collect([&] {
    Archive report;
    for (std::size_t k = 0; k < parts_.size(); ++k) {
      Survey own = parts_[k]->survey(share_of(sieve, layout_.parts[k].filters));
      report(own.sample, own.tops, own.masses, own.affordable);
    }
    return report.bytes();
  });
  for (std::size_t rank = 0; rank < reports.size(); ++rank) {
    Archive report(std::move(reports[rank]));
    for (const Layout::Part& part : layout_.parts_of(rank)) {
      Survey own;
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

std::vector<std::uint64_t> SharedPopulation::sift(const HistogramRequest& sieve) const {
  std::vector<std::string> reports = layout_.ranks.collect([&] {
    std::vector<std::uint64_t> own(sieve.size());
    for (std::size_t k = 0; k < parts_.size(); ++k) {
      if (!counts(layout_.ranks.rank(), layout_.parts[k])) continue;
      sieve.merge(own, parts_[k]->sift(share_of(sieve, layout_.parts[k].filters)));
    }
    Archive report;
    report(own);
    return report.bytes();
  });
  std::vector<std::uint64_t> all(sieve.size()), each;
  for (std::string& report : reports) {
    Archive(std::move(report))(each);
    sieve.merge(all, each);
  }
  return all;
}

Strands SharedPopulation::weigh_lines(const Lineages& lines, const HistogramRequest& sieve) const {
  check_whole(lines);
  Strands strands;
  std::vector<std::string> reports = layout_.ranks.collect([&] {
    if (!parts_.empty()) strands = parts_[0]->weigh_lines(lines, sieve);
    Archive report;
    report.block(&strands, sizeof strands);
    return report.bytes();
  });
  Archive(std::move(reports[0])).block(&strands, sizeof strands);
  return strands;
}

// A filter too small to split is repeated on every rank.
bool SharedPopulation::counts(std::size_t rank, const Layout::Part& part) const {
  return !split() || rank == 0 || part.particles.first > 0;
}

}  // namespace shoal::distributed
