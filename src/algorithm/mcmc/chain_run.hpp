#pragma once
// The course of pmmh() and pgibbs(): starts, warm-up, draws, checkpoints and the verdict.

#include <shoal/algorithm/mcmc/chains.hpp>

#include "algorithm/common/angles.hpp"
#include "algorithm/common/checks_0_1.hpp"
#include "algorithm/mcmc/pilots.hpp"
#include "algorithm/mcmc/warmup.hpp"

namespace shoal::fit {

struct ChainPlan {
  template <class Options>
  ChainPlan(const Options& options, const Space& space)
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
  bool keep_paths, may_extend;

 private:
  void check(const Space& space) const;
};

class ChainRun {
 public:
  ChainRun(Space& space, const ChainPlan& plan, Warmup::Shape shape);
  virtual ~ChainRun() = default;

  void run(const std::string& command, Checkpoint checkpoint, const RunOptions& options, ChainResult& result);

 protected:
  static constexpr std::size_t least_starts = 16;

  virtual const Sampler& filters() const = 0;
  virtual Failures& failed() = 0;
  virtual void start() = 0;
  virtual void iterate() = 0;
  // After the warm-up: how many of the `remaining` iterations to take before the ranks next meet.
  virtual std::size_t next_stretch(std::size_t /*remaining*/) { return 1; }
  virtual void end_window() {}
  virtual void transfer(Archive& archive) = 0;
  // Checks the likelihoods that were restored from a checkpoint of 0.1.
  virtual void check(const ChecksOf01& checks, std::span<const double> draws) = 0;

  bool warming() const { return iteration_ < plan_.warmup; }
  // Gives each chain the best of several draws from the prior, or after the pilots one of their ends.
  void find_starts(Target& target);

  Space& space_;
  const ChainPlan plan_;
  Walkers walkers_;
  Warmup warmup_;
  Pilots pilots_;
  std::size_t iteration_ = 0;
  std::vector<double> paths_;  // each chain's, as ChainPaths gives them; the last slots are the rows'

 private:
  void step();
  void end_pilot();
  void start_from_prior(Target& target);
  std::size_t extra_warmup() const { return pilots_.done() * pilots_.length() + warmup_.repeated(); }
  void record();
  void conclude(ChainResult& result, std::size_t threads);
  void summarise(ChainResult& result, const Angles& angles, std::size_t threads) const;
  void add_paths(ChainResult& result, const Angles& angles) const;

  Archive untuned_;  // the warm-up and the proposals, as they begin
  std::size_t warmup_failures_ = 0;
  std::vector<double> draws_;       // [draw][chain][each reported parameter, then the log posterior]
  std::vector<double> kept_paths_;  // [draw][chain][row][name]
};

}  // namespace shoal::fit
