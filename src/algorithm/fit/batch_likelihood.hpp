#pragma once
// The log-likelihoods of many parameter points at once, as a Metropolis-Hastings step needs them, and their estimation
// by particle filters.

#include <map>

#include "algorithm/common/batch_control.hpp"
#include "algorithm/fit/parameter_space.hpp"

namespace shoal::fit {

class BatchLikelihood {
 public:
  virtual ~BatchLikelihood() = default;

  // The log-likelihood of each cell, using the random streams of `round`. Cells flagged in `skip`, which may be empty,
  // get -infinity.
  virtual std::vector<double> log_likelihoods(const std::vector<double>& parameters, const Flags& skip,
                                              std::uint32_t round) = 0;
  // Several estimates of each, [replicate][cell], using the streams of at most `replicates` rounds from `round` on.
  virtual std::vector<double> replicated(const std::vector<double>& parameters, std::size_t replicates,
                                         std::uint32_t round);
  // Told which cells of the last call have become the chains' current ones.
  virtual void accept(const Flags& /*cells*/) {}
};

// Counts the filters in which a particle failed a check. A fit visits parameters that no user would choose, so such a
// failure counts as a likelihood of 0, and usually ends in a warning. There are two exceptions. A proposal that has
// rounded onto a bound, such as a correlation of exactly 1, is an ordinary rejection, since a model need not be defined
// there; its description is empty. And a remote proposal, which is very far from its chain, is only counted, since
// almost any model overflows somewhere. A failure that cut off part of the posterior would also be met from nearby.
class FailedFilters {
 public:
  explicit FailedFilters(const ParameterSpace& space) : space_(space) {}

  // Resets the filters, and calls `run`. If some fail, it starts again with those skipped. The others' draws do not
  // depend on them, so their results are unchanged. Returns a description of each failure, by filter, uncounted.
  std::map<std::size_t, std::string> run_apart_from_failures(Sampler& filters, Flags skip,
                                                             const std::function<void()>& run) const;
  // The same on the streams from `stream`, and it counts the failures.
  void run_skipping_failures(Sampler& filters, Flags skip, std::uint64_t stream, const std::function<void()>& run);
  void add(std::size_t cell, const std::string& description);
  // The error's message, preceded by the parameters of the filter that failed.
  std::string describe(const ParticleError& error, const Sampler& filters) const;
  void warn(std::vector<std::string>& warnings) const;

  void serialize(Archive& archive) { archive.record("Failures").field("count", count).field("first", first); }

  std::size_t count = 0;
  std::string first;  // The first failure that deserves a warning, if there is one.
  Flags remote;       // By cell: the remote proposals of the step that is being taken. It is empty between steps.

 private:
  const ParameterSpace& space_;
};

// Unbiased estimates of the likelihood, from one particle filter over all of the rows for each cell.
class FilterLikelihood : public BatchLikelihood {
 public:
  FilterLikelihood(const ParameterSpace& space, const FilterDesign& design, const RunOptions& run)
      : batch(space.model(), design, run), failures(space) {}

  std::vector<double> log_likelihoods(const std::vector<double>& parameters, const Flags& skip,
                                      std::uint32_t round) override;

  const Sampler& sampler() const { return batch.sampler(); }
  std::size_t particles() const { return sampler().options().particles; }
  void resize(std::size_t cells, std::size_t particles);
  void set_particles(std::size_t particles) { resize(sampler().options().filters, particles); }

  BatchFilter batch;
  FailedFilters failures;
};

}  // namespace shoal::fit
