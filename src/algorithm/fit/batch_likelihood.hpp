#pragma once
// The log-likelihoods of many parameter points at once, as a Metropolis-Hastings step needs them, and their estimation
// by particle filters.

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
  // Told which cells of the last call have become the chains' current ones.
  virtual void accept(const Flags& /*cells*/) {}
};

// Counts the filters in which a particle failed a check. A fit visits parameters that no user would choose, so such a
// failure counts as a likelihood of 0 and ends in a warning.
class FailedFilters {
 public:
  explicit FailedFilters(const ParameterSpace& space) : space_(space) {}

  // Restarts the filters on the streams from `stream`, and calls `run`. If a filter fails, it starts again with that
  // one skipped. The others' draws do not depend on it, so their results are unchanged.
  void run_skipping_failures(Sampler& filters, Flags skip, std::uint64_t stream, const std::function<void()>& run);
  // The error's message, preceded by the parameters of the filter that failed.
  std::string describe(const ParticleError& error, const Sampler& filters) const;
  void warn(std::vector<std::string>& warnings) const;

  void serialize(Archive& archive) { archive.record("Failures").field("count", count).field("first", first); }

  std::size_t count = 0;
  std::string first;

 private:
  const ParameterSpace& space_;
};

// Unbiased estimates of the likelihood, from one particle filter over all of the rows for each cell.
class FilterLikelihood : public BatchLikelihood {
 public:
  // The filters stand for the fit's cells from `first_cell` on, which sets their random streams.
  FilterLikelihood(const ParameterSpace& space, const FilterDesign& design, const RunOptions& run,
                   std::size_t first_cell = 0)
      : batch(space.model(), design, run), failures(space), first_cell_(first_cell) {}

  std::vector<double> log_likelihoods(const std::vector<double>& parameters, const Flags& skip,
                                      std::uint32_t round) override;

  // A hint that `work` is about to be done, and that no chain depends on another during it. A subclass may rehearse
  // the work to compute its likelihoods ahead, as long as it then puts the chains back as they were.
  virtual void prefetch(const std::function<void()>& /*work*/) {}
  // How many of the `remaining` iterations are worth prefetching at once.
  virtual std::size_t iterations_to_prefetch(std::size_t /*remaining*/) { return 1; }

  const Sampler& sampler() const { return batch.sampler(); }
  std::size_t particles() const { return sampler().options().particles; }
  void resize(std::size_t cells, std::size_t particles);
  void set_particles(std::size_t particles) { resize(sampler().options().filters, particles); }

  BatchFilter batch;
  FailedFilters failures;

 private:
  std::size_t first_cell_;
};

}  // namespace shoal::fit
