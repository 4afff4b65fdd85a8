#pragma once
// What pmmh() and pgibbs() share: a run of several Markov chains, from their starts through the pilot runs and the
// warm-up to the draws. A subclass supplies the iteration.

#include <shoal/algorithm/mcmc/chains.hpp>
#include <shoal/engine/run_driver.hpp>

#include "algorithm/common/angles.hpp"
#include "algorithm/mcmc/pilots.hpp"
#include "algorithm/mcmc/warmup.hpp"
#include "algorithm/upgrade/checks_0_1.hpp"

namespace shoal::fit {

// The lengths of a run, checked and with their defaults filled in.
struct ChainPlan {
  template <class Options>
  ChainPlan(const Options& options, const ParameterSpace& space)
      : chains(options.chains),
        draws(options.draws),
        warmup(options.warmup.value_or(std::max<std::size_t>(1000, 250 * std::max(space.shared(), space.own())))),
        thin(options.thin),
        keep_paths(options.keep_paths),
        may_extend(!options.warmup) {
    check(space);
  }

  std::size_t iterations() const { return warmup + draws * thin; }

  std::size_t chains, draws, warmup, thin;
  bool keep_paths;
  bool may_extend;  // Whether the warm-up may go on for longer while the log posterior is still rising.

 private:
  void check(const ParameterSpace& space) const;
};

class ChainRun {
 public:
  ChainRun(ParameterSpace& space, const ChainPlan& plan, Warmup::Kind kind);
  virtual ~ChainRun() = default;

  // Runs the chains, or resumes them, and fills in `result`. The checkpoint must already identify the options.
  void run(const std::string& command, RunDriver& driver, ChainResult& result);

  virtual const Sampler& sampler() const = 0;  // That of the particle filters.

 protected:
  static constexpr std::size_t least_starts = 16;

  virtual FailedFilters& failures() = 0;
  // Gives the chains their starts. It is called before each pilot run and before the warm-up.
  virtual void start() = 0;
  // One iteration of every chain.
  virtual void iterate() = 0;
  // Called at the end of each window of the warm-up, after the proposals have been adapted.
  virtual void end_window() {}
  // After the warm-up: says how many of the `remaining` iterations to take before the driver is next called.
  virtual std::size_t prepare_iterations(std::size_t /*remaining*/) { return 1; }
  // Saves or restores the subclass's own state.
  virtual void transfer(Archive& archive) = 0;
  // Checks the likelihoods that were restored from a checkpoint of version 0.1.
  virtual void check(const ChecksOf01& checks) = 0;

  bool in_warmup() const { return iteration_ < plan_.warmup; }
  // Starts each chain at the best of several draws from the prior or, after the pilot runs, at one of their ends.
  void find_starts(BatchLikelihood& likelihood);
  // One Metropolis-Hastings step of the shared parameters, and then one of each unit's own.
  void update_parameters(BatchLikelihood& likelihood, std::size_t iteration);

  ParameterSpace& space_;
  const ChainPlan plan_;
  MetropolisChains chains_;
  Warmup warmup_;
  Pilots pilots_;
  std::size_t iteration_ = 0;
  double variance_ = 0;        // Of the log-likelihood estimate that the chains use; 0 if it is exact.
  std::vector<double> paths_;  // Each chain's current path, as ChainPaths gives it. Its last slots are the rows'.
  std::vector<double> draws_;  // [draw][chain][each reported parameter, then the log posterior]

 private:
  void resume(const std::string& command, RunDriver& driver);
  void advance();
  void adapt();
  void transfer_adaptation(Archive& archive);
  void start_from_prior(BatchLikelihood& likelihood);
  std::size_t extra_warmup() const { return pilots_.done() * pilots_.length() + warmup_.repeated(); }
  void record();

  // These are in chain_result.cpp.
  void conclude(ChainResult& result, std::size_t threads);
  void summarise(ChainResult& result, const Angles& angles, std::size_t threads) const;
  void add_paths(ChainResult& result, const Angles& angles) const;

  Archive unadapted_;  // The warm-up and the proposals as they begin, to go back to after each pilot run.
  std::size_t warmup_failures_ = 0;
  std::vector<double> kept_paths_;  // [draw][chain][row][name]
};

}  // namespace shoal::fit
