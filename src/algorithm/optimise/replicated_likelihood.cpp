#include "algorithm/optimise/replicated_likelihood.hpp"

#include <algorithm>
#include "algorithm/common/batch_control.hpp"

namespace shoal::fit {
namespace {

constexpr std::size_t judging_factor = 5;

}  // namespace

ReplicatedLikelihood::ReplicatedLikelihood(const Space& space, const If2Options& options, std::size_t particles,
                                           const RunOptions& run)
    : filters(space, design_of(options, options.starts * space.units(), judging_factor * particles), run),
      space_(space),
      replicates_(options.replicates),
      heartbeat_(run.progress) {}

void ReplicatedLikelihood::suit(std::size_t particles) {
  filters.resize(filters.batch.sampler().options().filters, judging_factor * particles);
}

std::vector<ReplicatedLikelihood::Verdict> ReplicatedLikelihood::operator()(const std::vector<double>& parameters) {
  const std::size_t cells = parameters.size() / space_.parameters();
  filters.resize(cells, filters.particles());
  std::vector<double> all(cells * replicates_);
  for (std::size_t r = 0; r < replicates_; ++r) {
    const std::vector<double> values = filters.log_likelihoods(parameters, {}, round_++);
    for (std::size_t cell = 0; cell < cells; ++cell) all[cell * replicates_ + r] = values[cell];
    heartbeat_({"replicates", r + 1, replicates_});
    if (stop_requested()) throw Interrupted("the run was stopped after its last checkpoint");
  }
  std::vector<Verdict> verdicts(cells / space_.units());
  for (std::size_t cell = 0; cell < cells; ++cell) {
    verdicts[cell / space_.units()] += PooledLikelihood({&all[cell * replicates_], replicates_});
  }
  return verdicts;
}

std::vector<double> ReplicatedLikelihood::best_of(const std::vector<double>& parameters,
                                                  const std::vector<Verdict>& verdicts, std::size_t group) const {
  const std::size_t size = space_.units() * space_.parameters();
  std::vector<double> chosen;
  for (const Verdict* first = verdicts.data(); first != verdicts.data() + verdicts.size(); first += group) {
    const auto best = std::ranges::max_element(first, first + group, {}, &Verdict::value) - verdicts.data();
    chosen.insert(chosen.end(), &parameters[best * size], &parameters[best * size] + size);
  }
  return chosen;
}

}  // namespace shoal::fit
