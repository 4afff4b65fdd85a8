#pragma once
// The log-likelihoods of the points that if2() compares, by replicated filters with no perturbations.

#include <shoal/algorithm/optimise/if2.hpp>

#include "algorithm/common/heartbeat.hpp"
#include "algorithm/common/pooled_likelihood.hpp"
#include "algorithm/fit/likelihoods.hpp"

namespace shoal::fit {

class ReplicatedLikelihood {
 public:
  using Verdict = PooledLikelihood;

  static constexpr std::size_t most_tries = 50;  // at a start, whose rounds come before the judge's own
  static constexpr double notable_gap = 0.5;     // in the log-likelihood, beyond Monte Carlo error

  // `particles` is the size of a search. The judge's filters have several times as many.
  ReplicatedLikelihood(const Space& space, const If2Options& options, std::size_t particles, const RunOptions& run);
  void suit(std::size_t particles);

  std::vector<Verdict> operator()(const std::vector<double>& parameters);
  // Of each `group` points in a row, the one that seems best. Its verdict is biased upward, so it is not given.
  std::vector<double> best_of(const std::vector<double>& parameters, const std::vector<Verdict>& verdicts,
                              std::size_t group) const;

  Likelihoods filters;

 private:
  const Space& space_;
  std::size_t replicates_;
  Heartbeat heartbeat_;
  std::uint32_t round_ = 2 * most_tries;
};

}  // namespace shoal::fit
