#pragma once
// Dividing the chains of PMMH among MPI ranks, so that the ranks need not wait for each other at every iteration.
//
// Between the moments at which the chains are pooled, a chain's course depends only on its own likelihoods. So each
// rank rehearses many iterations with filters for its own chains alone, and the ranks then exchange all those
// likelihoods at once. Every rank then takes the same iterations as a single process would, with each likelihood
// already known. The results therefore cannot depend on the number of ranks.

#include "algorithm/fit/metropolis_chains.hpp"

namespace shoal::fit {

// The filters of `chains`. They look ahead in that way if there are several ranks, and whole chains keep the ranks as
// busy as single filters would. Otherwise they are a plain FilterLikelihood.
std::unique_ptr<FilterLikelihood> filters_for_ranks(const ParameterSpace& space, const FilterDesign& design,
                                                    const RunOptions& run, MetropolisChains& chains);

}  // namespace shoal::fit
