#pragma once
// The log-likelihoods of many points at once. Every filter that a fit runs from the first row goes through a Target.

#include "algorithm/common/batch_control.hpp"
#include "algorithm/fit/space.hpp"

namespace shoal::fit {

class Target {
 public:
  virtual ~Target() = default;

  // By cell, from the streams of `round`; -infinity for those that it is told to skip.
  virtual std::vector<double> log_likelihoods(const std::vector<double>& parameters, const Flags& skip,
                                              std::uint32_t round) = 0;
  // Told which cells of the last call have become the current ones.
  virtual void adopt(const Flags& /*cells*/) {}
};

// Filters in which a particle failed a check. A fit wanders into parameters that no one would choose, so it takes
// those for a likelihood of 0, and says so.
class Failures {
 public:
  explicit Failures(const Space& space) : space_(space) {}

  // Calls `run` on filters freshly started with the streams from `stream`, until none fails, each time passing by those
  // that have. Draws have addresses, so the others come out as they would have.
  void guard(Sampler& filters, Flags skip, std::uint64_t stream, const std::function<void()>& run);
  // The fault, after the parameters that led to it.
  std::string describe(const ParticleError& error, const Sampler& filters) const;
  void warn(std::vector<std::string>& warnings) const;

  void serialize(Archive& archive) { archive.record("Failures").field("count", count).field("first", first); }

  std::size_t count = 0;
  std::string first;

 private:
  const Space& space_;
};

// By particle filters over all of the rows.
class Likelihoods : public Target {
 public:
  // Its filters may be only some of a fit's cells, from `first_cell` on.
  Likelihoods(const Space& space, const FilterDesign& design, const RunOptions& run, std::size_t first_cell = 0)
      : batch(space.model(), design, run), failures(space), first_cell_(first_cell) {}

  std::vector<double> log_likelihoods(const std::vector<double>& parameters, const Flags& skip,
                                      std::uint32_t round) override;

  std::size_t particles() const { return batch.sampler().options().particles; }
  void resize(std::size_t cells, std::size_t particles);

  BatchFilter batch;
  Failures failures;

 private:
  std::size_t first_cell_;
};

}  // namespace shoal::fit
