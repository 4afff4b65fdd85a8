#pragma once
// A batch of filters on the CPU, and the choice of how threads share it.

#include "backend/cpu/pack_stepper.hpp"
#include "backend/cpu/stepper.hpp"

namespace shoal::cpu {

template <class real>
class CpuPopulation final : public Population {
 public:
  CpuPopulation(const Shape& shape, const Kernels<real>& kernels, std::shared_ptr<const Threads> threads,
                std::shared_ptr<Slice> slice = {});

  Records advance(const CompiledPlan& program, const Script& script) override;
  void reset() override;
  void read_at(std::size_t column, std::size_t first, std::span<double> values) const override;
  void write_at(std::size_t column, std::size_t first, std::span<const double> values) override;
  PopulationSummary summarize(const HistogramRequest& request) const override;
  std::vector<std::uint64_t> histograms(const HistogramRequest& request) const override;
  double squared_shares(const Families& families) const override;
  std::vector<Tally> tallies() const override;
  void set_tallies(std::span<const Tally> tallies) override;
  std::vector<std::uint32_t> parents() const override;
  void copy_filters(const Population& source, std::span<const Transfer> transfers) override;
  void resample_from(Population& source, Resampler resampler, const Script& script) override;

 private:
  real* row(std::size_t column, std::size_t filter) const;
  std::vector<std::size_t> live_filters() const;
  void run_packs(ScriptRun<real>& run);
  void run_filters(ScriptRun<real>& run);

  const Kernels<real>& kernels_;
  std::shared_ptr<const Threads> threads_;
  Store<real> store_;
  // Each worker thread has one entry in each of these. They are kept between calls, so that a short script allocates
  // nothing.
  std::vector<std::unique_ptr<Workspace<real>>> workspaces_;
  std::vector<Stepper<real>> steppers_;
  std::vector<PackStepper<real>> pack_steppers_;
};

}  // namespace shoal::cpu
