#include "algorithm/mcmc/rank_lookahead.hpp"

#include <algorithm>
#include <shoal/backend/choice.hpp>
#include <shoal/support/communicator.hpp>

#include "support/ranks.hpp"

namespace shoal::fit {
namespace {

// Of this rank, or of the one so many after it.
std::size_t first_cell(std::size_t cells, std::size_t units, std::size_t after) {
  const Communicator& ranks = Communicator::current();
  return (ranks.rank() + after) * (cells / units) / ranks.size() * units;
}

FilterDesign with_filters(FilterDesign design, std::size_t filters) {
  design.filters = filters;
  return design;
}

// The device is judged by the whole job, as that of the shared batch was.
RunOptions on_this_rank(const Sampler& shared) {
  RunOptions run = shared.options().run;
  run.backend = local_backend(run, {.shape = shared.population().shape,
                                    .ticks = shared.options().expected_ticks,
                                    .operations = operations_of(shared.plan(), shared.options().typical_row),
                                    .plan = &shared.plan()});
  return run;
}

}  // namespace

bool RankLookahead::helps(std::size_t chains, std::size_t units) {
  const std::size_t ranks = Communicator::current().size();
  const auto busiest = [&](std::size_t count) { return (count + ranks - 1) / ranks; };
  return ranks > 1 && chains >= ranks && busiest(chains) * units == busiest(chains * units);
}

RankLookahead::RankLookahead(const Space& space, FilterDesign design, const Sampler& shared)
    : cells_(design.filters),
      first_(first_cell(cells_, space.units(), 0)),
      count_(first_cell(cells_, space.units(), 1) - first_),
      own_(space, with_filters(std::move(design), count_), on_this_rank(shared), first_) {}

void RankLookahead::explore(Walkers& walkers, std::size_t particles, const std::function<void(Target&)>& stretch) {
  Archive before;
  before(walkers);
  own_.resize(count_, particles);
  found_.clear();
  stretch(*this);
  Archive(before.bytes())(walkers);

  passes_.assign(found_.size(), {});
  for (const std::vector<Pass>& theirs : Communicator::current().gather(found_)) {
    if (theirs.size() != passes_.size()) throw Error(ranks_differ);
    for (std::size_t k = 0; k < theirs.size(); ++k) {
      std::ranges::copy(theirs[k].log_likelihoods, std::back_inserter(passes_[k].log_likelihoods));
      passes_[k].failures += theirs[k].failures;
    }
  }
}

std::optional<RankLookahead::Pass> RankLookahead::next() {
  if (passes_.empty()) return std::nullopt;
  Pass pass = std::move(passes_.front());
  passes_.pop_front();
  return pass;
}

std::vector<double> RankLookahead::log_likelihoods(const std::vector<double>& parameters, const Flags& skip,
                                                   std::uint32_t round) {
  const auto own = [&](const auto& all) {
    const std::size_t each = all.size() / cells_;
    return std::vector(all.data() + first_ * each, all.data() + (first_ + count_) * each);
  };
  own_.failures.count = 0;
  Pass& pass = found_.emplace_back(Pass{own_.log_likelihoods(own(parameters), own(skip), round)});
  pass.failures = own_.failures.count;
  std::vector<double> all(cells_, -INFINITY);
  std::ranges::copy(pass.log_likelihoods, &all[first_]);
  return all;
}

}  // namespace shoal::fit
