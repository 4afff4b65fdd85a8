// Choosing the chains' starts among the end points of pilot runs.

#include "algorithm/mcmc/pilots.hpp"

#include <algorithm>

#include "algorithm/common/indices.hpp"

namespace shoal::fit {
namespace {

constexpr std::size_t enough_ends = 16, pilots_in_a_warmup = 10, shortest_pilot = 50;
constexpr double reach = 8, similar_log_posterior = 2;  // In the proposal's sds, and in units of the log posterior.

}  // namespace

// A single chain has no pilots, since it could keep only one of the modes that they found.
Pilots::Pilots(std::size_t chains, std::size_t warmup)
    : chain_count_(chains),
      length_(warmup / pilots_in_a_warmup),
      wanted_(chains > 1 && chains < enough_ends && length_ >= shortest_pilot ? (enough_ends + chains - 1) / chains
                                                                              : 0) {}

void Pilots::add(const MetropolisChains& chains) {
  ends_.insert(ends_.end(), chains.points.coordinates.begin(), chains.points.coordinates.end());
  for (std::size_t c = 0; c < chain_count_; ++c) log_posteriors_.push_back(chains.log_posterior(c));
}

// Nearest-better clustering (Preuss 2010) of all but the lowest quarter of the end points, with distances measured in
// the prior's sds.
std::vector<double> Pilots::choose(ParameterSpace& space) const {
  const std::size_t size = ends_.size() / log_posteriors_.size();
  const std::vector<std::size_t> ranked = descending_order(log_posteriors_);
  const std::vector<double> prior_sds = space.prior_sds();
  std::vector<double> isolation(ranked.size() - ranked.size() / 4, INFINITY), chosen;
  for (std::size_t i = 0; i < isolation.size(); ++i) {
    for (std::size_t higher = 0; higher < i; ++higher) {
      const double *own = &ends_[ranked[i] * size], *other = &ends_[ranked[higher] * size];
      double distance = 0;
      for (std::size_t k = 0; k < size; ++k)
        distance += std::pow((own[k] - other[k]) / prior_sds[k % prior_sds.size()], 2);
      isolation[i] = std::min(isolation[i], distance);
    }
  }
  const std::vector<std::size_t> apart = descending_order(isolation);
  for (std::size_t c = 0; c < chain_count_; ++c) {
    const double* own = &ends_[ranked[apart[c]] * size];
    chosen.insert(chosen.end(), own, own + size);
  }
  return chosen;
}

bool Pilots::is_reached(const double* end, const MetropolisChains& chains) const {
  const auto reaches = [&](std::size_t chain, const ParameterBlock& block) {
    const PointsView view = chains.view(block);
    const double* there = end + (view[0] - chains.points.coordinates.data());
    for (std::size_t k = 0; k < view.size; ++k) {
      if (std::abs(there[k] - view[chain][k]) > reach * std::sqrt(block.proposal.variance(k))) return false;
    }
    return true;
  };
  for (std::size_t c = 0; c < chain_count_; ++c) {
    if (std::ranges::all_of(chains.blocks, [&](const ParameterBlock& block) { return reaches(c, block); })) return true;
  }
  return false;
}

void Pilots::restore_lost_mode(MetropolisChains& chains, BatchLikelihood& likelihood) const {
  double usual = 0;
  for (std::size_t c = 0; c < chain_count_; ++c) usual += chains.log_posterior(c) / static_cast<double>(chain_count_);
  for (const std::size_t i : descending_order(log_posteriors_)) {
    if (log_posteriors_[i] < usual - similar_log_posterior) return;
    std::vector<double> coordinates = chains.points.coordinates;
    const std::size_t size = coordinates.size() / chain_count_;
    if (is_reached(&ends_[i * size], chains)) continue;
    std::copy_n(&ends_[i * size], size, &coordinates[(i % chain_count_) * size]);
    return chains.move_to(likelihood, std::move(coordinates));
  }
}

}  // namespace shoal::fit
