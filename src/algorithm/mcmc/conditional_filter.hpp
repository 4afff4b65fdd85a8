#pragma once
// The two halves of a sweep of particle Gibbs: the conditional particle filter, and the density of the parameters given
// a path. A path has a slot for each row, preceded by one for the initial state if that comes before the first row.
// Paths are laid out as ChainPaths gives them.

#include "algorithm/common/batch_control.hpp"
#include "algorithm/fit/batch_likelihood.hpp"
#include "algorithm/mcmc/chain_paths.hpp"

namespace shoal::fit {

std::size_t path_slots(const Rows& rows);

// Bootstrap filters in which one particle, the reference, follows the chain's current path and draws a new ancestor at
// every row (Lindsten, Jordan and Schön 2014). As a BatchLikelihood, which serves to start the chains, the filters have
// no reference particle, and accepting one draws the chain's first path from it.
class ConditionalFilter final : public BatchLikelihood {
 public:
  ConditionalFilter(const ParameterSpace& space, FailedFilters& failures, std::vector<double>& paths,
                    std::size_t chains, std::size_t particles, double sweeps, const RunOptions& run);

  std::vector<double> log_likelihoods(const std::vector<double>& parameters, const Flags& skip,
                                      std::uint32_t round) override;
  void accept(const Flags& cells) override;
  // Replaces each chain's path by one step of a Markov kernel that leaves the path's distribution, given the
  // parameters, invariant. Returns, by chain and slot, whether the new path differs from the reference particle.
  Flags renew(const std::vector<double>& parameters, std::uint32_t round);

  const Sampler& sampler() const { return sampler_; }

 private:
  Sampler::Step add_step(bool starts);
  Real find_parent(Trace& trace, const Real& slot, const Real& kept) const;
  Schedule schedule(bool conditional) const;
  void send_paths();

  FailedFilters& failures_;
  const BoundModel& model_;
  std::vector<double>& paths_;
  Genealogy genealogy_;
  std::size_t slots_;
  Sampler sampler_;
  Sampler::Step closing_;
  std::size_t reference_index_;  // The history's column that has the reference particle's index.
  Sampler::Step start_, advance_, loading_;
  ChainPaths chain_paths_;
  std::vector<double> stored_paths_;  // The paths that are in the history; empty unless every chain's is.
};

// The joint log density of each chain's path and the data, computed over all rows at once. It runs on the host, where
// the paths are, and where times keep double precision.
class PathDensity final : public BatchLikelihood {
 public:
  PathDensity(const BoundModel& model, std::size_t chains, std::size_t threads, FailedFilters& failures);

  void set_paths(const std::vector<double>& paths);
  std::vector<double> log_likelihoods(const std::vector<double>& parameters, const Flags& skip,
                                      std::uint32_t round) override;

 private:
  FailedFilters& failures_;
  std::size_t states_;
  Sampler sampler_;
};

}  // namespace shoal::fit
