#pragma once
// Letting ranks filter their own chains through many passes without waiting for each other.

#include <deque>

#include "algorithm/common/batch_control.hpp"
#include "algorithm/fit/walkers.hpp"

namespace shoal::fit {

// While nothing is pooled, a chain's course hangs on its own likelihoods alone. So each rank tries a stretch with only
// its own chains, and the ranks trade what they found once. All then take the stretch as one process would, with every
// likelihood already known, and so the results cannot depend on the ranks.
class RankLookahead final : Target {
 public:
  // What the filters of one pass gave.
  struct Pass {
    std::vector<double> log_likelihoods;
    std::size_t failures = 0;

    void serialize(Archive& archive) { archive(log_likelihoods, failures); }
  };

  // Whether there are ranks, and whole chains keep them as busy as single filters would.
  static bool helps(std::size_t chains, std::size_t units);

  // `shared` is the batch of all the chains, which `design` made.
  RankLookahead(const Space& space, FilterDesign design, const Sampler& shared);

  // Runs `stretch`, and then puts the walkers back as they were.
  void explore(Walkers& walkers, std::size_t particles, const std::function<void(Target&)>& stretch);
  // The passes of that stretch, for all chains, one at each call.
  std::optional<Pass> next();

 private:
  std::vector<double> log_likelihoods(const std::vector<double>& parameters, const Flags& skip,
                                      std::uint32_t round) override;

  std::size_t cells_, first_, count_;
  Likelihoods own_;
  std::vector<Pass> found_;
  std::deque<Pass> passes_;
};

}  // namespace shoal::fit
