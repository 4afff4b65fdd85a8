#include "algorithm/tempering/snapshot.hpp"

#include <algorithm>

namespace shoal::tempering {

Snapshot::Snapshot(const StaticTarget& target, const Sampler& sampler, std::span<const double> log_evidences) {
  std::vector<std::vector<double>> columns;
  for (std::size_t k = 0; k <= target.likelihood_column(); ++k) columns.push_back(sampler.population().read(k));
  const std::size_t each = sampler.options().particles;
  for (std::size_t island = 0; island < log_evidences.size(); ++island) {
    if (log_evidences[island] == -INFINITY) continue;
    islands.push_back({log_evidences[island], {}});
    for (std::size_t i = island * each; i < (island + 1) * each; ++i) {
      Draw draw = {{}, columns[target.prior_column()][i], columns[target.likelihood_column()][i]};
      for (std::size_t k = 0; k < target.size(); ++k) draw.coordinates.push_back(columns[k][i]);
      islands.back().draws.push_back(std::move(draw));
    }
  }
}

void Snapshot::append(const Snapshot& later) {
  for (std::size_t k = 0; k < islands.size(); ++k) {
    const std::vector<Draw>& more = later.islands.at(k).draws;
    islands[k].draws.insert(islands[k].draws.end(), more.begin(), more.end());
  }
}

bool Snapshot::touches_a_bound() const {
  return std::ranges::any_of(islands, [](const Island& island) {
    return std::ranges::any_of(island.draws, [](const Draw& draw) { return draw.log_prior == -INFINITY; });
  });
}

}  // namespace shoal::tempering
