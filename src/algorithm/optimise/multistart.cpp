#include "algorithm/optimise/multistart.hpp"

#include <algorithm>

namespace shoal::fit {
namespace {

// Whether a search has followed the likelihood up to the limits of the arithmetic, as when one component of a mixture
// shrinks onto a single observation.
bool is_unbounded_at(Maximisation& fit, const VectorXd& end) {
  constexpr double extreme_coordinate = 200, clear_fall = 10;
  VectorXd nearer = end;
  for (Index i = 0; i < end.size(); ++i) {
    if (fit.space.is_transformed(i) && std::abs(end[i]) > extreme_coordinate) nearer[i] /= 2;
  }
  return nearer != end &&
         fit.evaluated(nearer).log_likelihood.value < fit.evaluated(end).log_likelihood.value - clear_fall;
}

// Whether two searches ended at one point, to within a small share of its size and of the gap between their starts.
bool ended_together(const If2Result::Start& one, const If2Result::Start& other) {
  constexpr double share = 0.01;
  for (std::size_t k = 0; k < one.to.size(); ++k) {
    const double scale = std::abs(one.to[k]) + std::abs(one.from[k] - other.from[k]);
    if (std::abs(one.to[k] - other.to[k]) > share * scale) return false;
  }
  return true;
}

// Equal heights do not confirm an exact maximum. Searches that leave part of the model unused, such as a regime that is
// never entered, all end at one height, with that part's parameters wherever they happened to be.
bool is_confirmed(const Maximisation& fit, const Maximum& best) {
  const std::vector<std::size_t> near = fit.searches_near(best.log_likelihood);
  if (!fit.evaluator.surface->is_exact()) return near.size() > 1;
  for (std::size_t i = 0; i < near.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      if (ended_together(fit.result.starts[near[i]], fit.result.starts[near[j]])) return true;
    }
  }
  return false;
}

}  // namespace

BestEnd climb_from_starts(Maximisation& fit, LikelihoodSurface& surface, std::size_t count, std::size_t most_rounds,
                          const std::function<void(QuasiNewton&, const std::vector<double>&)>& climb) {
  const bool draws_starts = fit.space.estimation().starts.empty();
  const std::size_t rounds = draws_starts && fit.options.starts == 0 ? most_rounds : 1;
  const std::size_t size = fit.space.units() * fit.space.width();
  SearchStarts starts;
  std::vector<double> ends;
  BestEnd best;
  for (std::uint32_t round = 0; round < rounds; ++round) {
    const SearchStarts from = fit.find_starts(count, round, draws_starts);
    QuasiNewton search(fit.space, surface);
    climb(search, from.cells);
    std::vector<bool> unbounded(count);
    for (std::size_t s = 0; s < count; ++s) unbounded[s] = is_unbounded_at(fit, search.point(s).coordinates);
    if (ends.empty() && std::ranges::count(unbounded, false) == 0) unbounded.assign(count, false);
    for (std::size_t s = 0; s < count; ++s) {
      best.is_unbounded |= unbounded[s];
      if (unbounded[s]) continue;
      std::copy_n(&from.cells[s * size], size, std::back_inserter(starts.cells));
      starts.log_likelihoods.push_back(from.log_likelihoods[s]);
      std::ranges::copy(fit.space.cells_of(search.point(s).coordinates), std::back_inserter(ends));
    }
    best.maximum = fit.compare_ends(starts, ends);
    for (std::size_t s = 0; s < count; ++s) {
      if (search.point(s).coordinates != best.maximum.point) continue;
      best.point = search.point(s);
      if (!surface.is_exact()) best.information = search.information(s);
    }
    if (is_confirmed(fit, best.maximum)) break;
  }
  return best;
}

}  // namespace shoal::fit
