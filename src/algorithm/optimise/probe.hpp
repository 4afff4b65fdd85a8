#pragma once
// Looking along each coordinate of a point, at whatever distance the likelihood changes. This finds the parameters'
// scales without assuming any, and shows whether a search has stopped short of the maximum or on a bound.

#include "algorithm/optimise/replicated_likelihood.hpp"

namespace shoal::fit {

struct Probe {
  // `drift` is the way that the search was moving as it ended. A ridge may rise along it but along no coordinate.
  Probe(SearchSpace& space, LikelihoodSurface& surface, const VectorXd& point, const VectorXd& drift,
        std::uint32_t attempt);

  VectorXd scales;                 // The standard error of each coordinate, if the others were known.
  std::optional<VectorXd> higher;  // A point whose likelihood is clearly higher, if one was seen.
};

// A coordinate along which the likelihood does not fall before its parameter reaches a bound.
struct ReachedBound {
  Index index = 0;
  std::size_t estimate = 0;  // The parameter's place among those reported.
  double bound = 0;
};

std::vector<ReachedBound> reached_bounds(SearchSpace& space, ReplicatedLikelihood& evaluator, const VectorXd& point,
                                         const PooledLikelihood& at_point);

// Whether a very short move up the gradient, along some coordinate, takes an exact likelihood to 0.
bool is_at_an_edge(SearchSpace& space, LikelihoodSurface& surface, const VectorXd& point, const VectorXd& gradient);

}  // namespace shoal::fit
