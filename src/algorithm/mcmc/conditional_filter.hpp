#pragma once
// The two halves of a sweep of particle Gibbs. A path has a slot for each row, after one for the initial state if that
// comes before the first row, and is laid out as ChainPaths gives it.

#include "algorithm/common/batch_control.hpp"
#include "algorithm/fit/likelihoods.hpp"
#include "algorithm/mcmc/chain_paths.hpp"

namespace shoal::fit {

std::size_t path_slots(const Rows& rows);

// Bootstrap filters in which one particle is held to a given path, and draws its ancestor anew at every row.
// As a Target it has no such particle, and adopting a filter draws a path from it.
class ConditionalFilter final : public Target {
 public:
  ConditionalFilter(const Space& space, std::vector<double>& paths, std::size_t chains, std::size_t particles,
                    double sweeps, const RunOptions& run);

  std::vector<double> log_likelihoods(const std::vector<double>& parameters, const Flags& skip,
                                      std::uint32_t round) override;
  void adopt(const Flags& cells) override;
  // Replaces each chain's path by a step of a Markov chain that leaves its distribution given the parameters as it is.
  // By chain and slot, it tells whether the path left the held particle.
  Flags renew(const std::vector<double>& parameters, std::uint32_t round);

  const Sampler& sampler() const { return sampler_; }

  Failures failures;

 private:
  Sampler::Step add_step(bool starts);
  Real find_parent(Trace& trace, const Real& slot, const Real& kept) const;
  Schedule schedule(bool holds) const;
  void send_paths();

  const BoundModel& model_;
  std::vector<double>& paths_;
  Genealogy genealogy_;
  std::size_t slots_;
  Sampler sampler_;
  Sampler::Step closing_;
  std::size_t held_place_;  // a column of the history
  Sampler::Step start_, advance_, loading_;
  ChainPaths chain_paths_;
  std::vector<double> held_;  // the paths that the history has, if it has all
};

// The joint density of each chain's path and the data, over all rows at once. It runs on the host, where the paths
// are, and where times keep double precision.
class PathDensity final : public Target {
 public:
  PathDensity(const BoundModel& model, std::size_t chains, std::size_t threads, Failures& failures);

  void set_paths(const std::vector<double>& paths);
  std::vector<double> log_likelihoods(const std::vector<double>& parameters, const Flags& skip,
                                      std::uint32_t round) override;

 private:
  Failures& failures_;
  std::size_t states_;
  Sampler sampler_;
};

}  // namespace shoal::fit
