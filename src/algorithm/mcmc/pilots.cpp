#include "algorithm/mcmc/pilots.hpp"

#include <algorithm>
#include <numeric>

namespace shoal::fit {
namespace {

constexpr std::size_t enough_ends = 16, pilots_in_a_warmup = 10, shortest_pilot = 50;
constexpr double reach = 8, similar_height = 2;  // in the proposal's sds; in the log posterior

std::vector<std::size_t> by_falling(const std::vector<double>& values) {
  std::vector<std::size_t> places(values.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::stable_sort(places, std::greater(), [&](std::size_t i) { return values[i]; });
  return places;
}

}  // namespace

// A lone chain could keep only one end.
Pilots::Pilots(std::size_t chains, std::size_t warmup)
    : chains_(chains),
      length_(warmup / pilots_in_a_warmup),
      wanted_(chains > 1 && chains < enough_ends && length_ >= shortest_pilot ? (enough_ends + chains - 1) / chains
                                                                              : 0) {}

void Pilots::add(const Walkers& walkers) {
  ends_.insert(ends_.end(), walkers.points.coordinates.begin(), walkers.points.coordinates.end());
  for (std::size_t c = 0; c < chains_; ++c) heights_.push_back(walkers.log_posterior(c));
}

// Nearest-better clustering (Preuss 2010) of all but the lowest quarter, with distances in the prior's sds.
std::vector<double> Pilots::choose(Space& space) const {
  const std::size_t size = ends_.size() / heights_.size();
  const std::vector<std::size_t> ranked = by_falling(heights_);
  const std::vector<double> spreads = space.spreads();
  std::vector<double> isolation(ranked.size() - ranked.size() / 4, INFINITY), chosen;
  for (std::size_t i = 0; i < isolation.size(); ++i) {
    for (std::size_t higher = 0; higher < i; ++higher) {
      const double *own = &ends_[ranked[i] * size], *other = &ends_[ranked[higher] * size];
      double distance = 0;
      for (std::size_t k = 0; k < size; ++k) distance += std::pow((own[k] - other[k]) / spreads[k % spreads.size()], 2);
      isolation[i] = std::min(isolation[i], distance);
    }
  }
  const std::vector<std::size_t> apart = by_falling(isolation);
  for (std::size_t c = 0; c < chains_; ++c) {
    const double* own = &ends_[ranked[apart[c]] * size];
    chosen.insert(chosen.end(), own, own + size);
  }
  return chosen;
}

bool Pilots::is_reached(const double* end, const Walkers& walkers) const {
  const auto reaches = [&](std::size_t chain, const Block& block) {
    const Cloud cloud = walkers.cloud(block);
    const double* there = end + (cloud[0] - walkers.points.coordinates.data());
    for (std::size_t k = 0; k < cloud.size; ++k) {
      if (std::abs(there[k] - cloud[chain][k]) > reach * std::sqrt(block.proposal.variance(k))) return false;
    }
    return true;
  };
  for (std::size_t c = 0; c < chains_; ++c) {
    if (std::ranges::all_of(walkers.blocks, [&](const Block& block) { return reaches(c, block); })) return true;
  }
  return false;
}

void Pilots::restore_lost_mode(Walkers& walkers, Target& target) const {
  double usual = 0;
  for (std::size_t c = 0; c < chains_; ++c) usual += walkers.log_posterior(c) / static_cast<double>(chains_);
  for (const std::size_t i : by_falling(heights_)) {
    if (heights_[i] < usual - similar_height) return;
    std::vector<double> coordinates = walkers.points.coordinates;
    const std::size_t size = coordinates.size() / chains_;
    if (is_reached(&ends_[i * size], walkers)) continue;
    std::copy_n(&ends_[i * size], size, &coordinates[(i % chains_) * size]);
    return walkers.move_to(target, std::move(coordinates));
  }
}

}  // namespace shoal::fit
