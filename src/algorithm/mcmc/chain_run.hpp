#pragma once
// What pmmh() and pgibbs() share: a run of several Markov chains, from their starting population through the warm-up
// to the draws. A subclass supplies the iteration.

#include <shoal/algorithm/mcmc/chains.hpp>
#include <shoal/engine/run_driver.hpp>

#include "algorithm/common/angles.hpp"
#include "algorithm/mcmc/starting_population.hpp"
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
  // The number of members of the starting population. With it, that costs about as much as the warm-up.
  std::size_t population() const;

  std::size_t chains, draws, warmup, thin;
  bool keep_paths;
  bool may_extend;  // Whether the warm-up may go on for longer while the log posterior is still rising.

 private:
  void check(const ParameterSpace& space) const;
};

class ChainRun {
 public:
  ChainRun(ParameterSpace& space, const ChainPlan& plan, Warmup::Kind kind, const PointFilters::Request& filters,
           const RunOptions& run);
  virtual ~ChainRun() = default;

  // Runs the chains, or resumes them, and fills in `result`. The checkpoint must already identify the options.
  void run(const std::string& command, RunDriver& driver, ChainResult& result);

  virtual const Sampler& sampler() const = 0;  // That of the particle filters.

 protected:
  // The sampler that identifies the run in a checkpoint.
  virtual const Sampler& identifying_sampler() const { return sampler(); }
  // The likelihood that finds the chains' starts, and gives them their first paths.
  virtual BatchLikelihood& starting_likelihood() = 0;
  // Called once the chains have their starts.
  virtual void begin() = 0;
  // Gets ready for the next iterations, which are at most `most`, and says how many it is ready for.
  virtual std::size_t prepare_iterations(std::size_t /*most*/) { return 1; }
  // One iteration of every chain.
  virtual void iterate() = 0;
  // Called at the end of each window of the warm-up, after the proposals have been adapted.
  virtual void end_window() {}
  // Saves or restores the subclass's own state.
  virtual void transfer(Archive& archive) = 0;
  // Checks the likelihoods that were restored from a checkpoint of version 0.1.
  virtual void check(const ChecksOf01& checks) = 0;

  bool in_warmup() const { return iteration_ < plan_.warmup; }
  // Whether the chains start from a population, as they do unless the user has said where they start.
  bool has_population() const { return !space_.is_all_set() && space_.estimation().starts.empty(); }
  // Has the chains start again, from a new population, before their next iteration.
  void start_again();

  ParameterSpace& space_;
  const ChainPlan plan_;
  MetropolisChains chains_;
  Warmup warmup_;
  std::size_t iteration_ = 0;
  double variance_ = 0;        // Of the log-likelihood estimate that the chains use; 0 if it is exact.
  std::vector<double> paths_;  // Each chain's current path, as ChainPaths gives it. Its last slots are the rows'.
  std::vector<double> draws_;  // [draw][chain][each reported parameter, then the log posterior]
  PointFilters filters_;       // Those of the starting population. PMMH goes on with them.

 private:
  void resume(const std::string& command, RunDriver& driver);
  void start(RunDriver& driver);
  void advance();
  void adapt();
  void record();

  // These are in chain_result.cpp.
  void conclude(ChainResult& result, std::size_t threads);
  void summarise(ChainResult& result, const Angles& angles, std::size_t threads) const;
  void add_paths(ChainResult& result, const Angles& angles) const;

  StartingPopulation population_;
  bool started_ = false;
  std::size_t warmup_failures_ = 0;
  std::vector<double> kept_paths_;  // [draw][chain][row][name]
};

}  // namespace shoal::fit
