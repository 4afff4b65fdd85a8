// Likelihoods that each rank computes ahead for its own chains.

#include "algorithm/mcmc/rank_lookahead.hpp"

#include <algorithm>
#include <deque>
#include <shoal/backend/choice.hpp>
#include <shoal/engine/chunk_sizer.hpp>
#include <shoal/support/communicator.hpp>

#include "support/ranks.hpp"

namespace shoal::fit {
namespace {

// The first cell of this rank's chains, or of the rank that is `after` places later.
std::size_t first_cell(std::size_t cells, std::size_t units, std::size_t after) {
  const Communicator& ranks = Communicator::current();
  return (ranks.rank() + after) * (cells / units) / ranks.size() * units;
}

FilterDesign with_filters(FilterDesign design, std::size_t filters) {
  design.filters = filters;
  return design;
}

// Options for filters that run on this rank alone. The device is chosen for the whole job, as the shared batch's was.
RunOptions on_this_rank(const Sampler& shared) {
  RunOptions run = shared.options().run;
  run.backend = local_backend(run, {.shape = shared.population().shape,
                                    .ticks = shared.options().expected_ticks,
                                    .operations = operations_of(shared.plan(), shared.options().typical_row),
                                    .plan = &shared.plan()});
  return run;
}

class RankLookahead final : public FilterLikelihood {
 public:
  RankLookahead(const ParameterSpace& space, const FilterDesign& design, const RunOptions& run,
                MetropolisChains& chains)
      : FilterLikelihood(space, design, run),
        chains_(chains),
        cells_(design.filters),
        first_(first_cell(cells_, space.units(), 0)),
        count_(first_cell(cells_, space.units(), 1) - first_),
        own_(space, with_filters(design, count_), on_this_rank(sampler()), first_) {}

  std::size_t iterations_to_prefetch(std::size_t remaining) override {
    const std::size_t particle_steps =
        cells_ * particles() * batch.model().rows().count / Communicator::current().size();
    if (!sizer_) sizer_.emplace(static_cast<double>(particle_steps), most_records / cells_);
    return sizer_->next(remaining);
  }

  void prefetch(const std::function<void()>& work) override {
    Archive before;
    before(chains_);
    own_.set_particles(particles());
    rehearsing_ = true;
    work();
    rehearsing_ = false;
    Archive(before.bytes())(chains_);

    known_.assign(rehearsed_.size(), {});
    for (const std::vector<Pass>& theirs : Communicator::current().gather(std::exchange(rehearsed_, {}))) {
      if (theirs.size() != known_.size()) throw Error(ranks_differ);
      for (std::size_t k = 0; k < theirs.size(); ++k) {
        std::ranges::copy(theirs[k].log_likelihoods, std::back_inserter(known_[k].log_likelihoods));
        known_[k].failures += theirs[k].failures;
      }
    }
  }

  std::vector<double> log_likelihoods(const std::vector<double>& parameters, const Flags& skip,
                                      std::uint32_t round) override {
    if (rehearsing_) return rehearse(parameters, skip, round);
    if (known_.empty()) return FilterLikelihood::log_likelihoods(parameters, skip, round);
    Pass pass = std::move(known_.front());
    known_.pop_front();
    // The pass with the run's first failure is filtered again by all ranks, so that its message is that of one process.
    if (pass.failures > 0 && failures.count == 0) return FilterLikelihood::log_likelihoods(parameters, skip, round);
    failures.count += pass.failures;
    return std::move(pass.log_likelihoods);
  }

 private:
  // The outcome of one call of log_likelihoods().
  struct Pass {
    std::vector<double> log_likelihoods;
    std::size_t failures = 0;

    void serialize(Archive& archive) { archive(log_likelihoods, failures); }
  };

  // Filters this rank's cells, and gives -infinity to the others, whose chains therefore stay where they are.
  std::vector<double> rehearse(const std::vector<double>& parameters, const Flags& skip, std::uint32_t round) {
    const auto own = [&](const auto& all) {
      const std::size_t each = all.size() / cells_;
      return std::vector(all.data() + first_ * each, all.data() + (first_ + count_) * each);
    };
    Pass& pass = rehearsed_.emplace_back(Pass{own_.log_likelihoods(own(parameters), own(skip), round)});
    pass.failures = std::exchange(own_.failures.count, 0);
    std::vector<double> all(cells_, -INFINITY);
    std::ranges::copy(pass.log_likelihoods, &all[first_]);
    return all;
  }

  MetropolisChains& chains_;
  std::size_t cells_, first_, count_;  // This rank has `count_` of the cells, from `first_` on.
  FilterLikelihood own_;
  std::optional<ChunkSizer> sizer_;  // Made after the warm-up, when the number of particles is settled.
  bool rehearsing_ = false;
  std::vector<Pass> rehearsed_;  // For this rank's cells.
  std::deque<Pass> known_;       // For all cells, in the order in which they will be asked for.
};

}  // namespace

std::unique_ptr<FilterLikelihood> filters_for_ranks(const ParameterSpace& space, const FilterDesign& design,
                                                    const RunOptions& run, MetropolisChains& chains) {
  const std::size_t ranks = Communicator::current().size();
  const auto busiest = [&](std::size_t count) { return (count + ranks - 1) / ranks; };
  const bool balanced = chains.count() >= ranks && busiest(chains.count()) * space.units() == busiest(design.filters);
  if (ranks == 1 || run.backend || !balanced) return std::make_unique<FilterLikelihood>(space, design, run);
  return std::make_unique<RankLookahead>(space, design, run, chains);
}

}  // namespace shoal::fit
