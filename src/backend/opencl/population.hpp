#pragma once
// A batch of filters in a device's memory, and the launches that advance it.

#include <list>

#include "backend/opencl/moment_merger.hpp"
#include "backend/opencl/planner.hpp"
#include "backend/opencl/program.hpp"
#include "backend/opencl/quantile_kernels.hpp"
#include "backend/opencl/storage.hpp"

namespace shoal::opencl {

class DevicePopulation : public Population {
 public:
  DevicePopulation(const Device& device, Precision precision, const Shape& shape,
                   Profiling profiling = Profiling::AsProcess, std::shared_ptr<Slice> slice = {});

  Records advance(const CompiledPlan& program, const Script& script) override;
  void run_kernel(const KernelCode& code, std::uint32_t site, const Script& script) override;
  void reset() override;
  void read_at(std::size_t column, std::size_t first, std::span<double> values) const override;
  void write_at(std::size_t column, std::size_t first, std::span<const double> values) override;
  std::vector<double> head(std::size_t count) const override;
  PopulationSummary summarize(const HistogramRequest& request) const override;
  std::vector<std::uint64_t> histograms(const HistogramRequest& request) const override;
  double squared_shares(const Families& families) const override;
  std::vector<Tally> tallies() const override { return tallies_; }
  void set_tallies(std::span<const Tally> tallies) override;
  std::vector<std::uint32_t> parents() const override;
  void copy_filters(const Population& source, std::span<const Transfer> transfers) override;
  void resample_from(Population& source, Resampler resampler, const Script& script) override;

  // Sets the columns to zero and the weights equal, as in a new population.
  void clear();

  const Queue queue;
  const Precision precision;

 private:
  // A compiled plan's kernel. There are two copies, with the two sides of the double-buffered columns bound each way
  // round.
  struct Launcher {
    std::shared_ptr<const DevicePlan> program;
    Geometry geometry;
    std::array<Kernel, 2> kernels;
    std::optional<Kernel> filter_work;
  };

  Launcher& launcher_for(const CompiledPlan& program, bool follows_families);
  std::size_t bind(Kernel& kernel, std::size_t side, const DevicePlan& program, const Script& script);
  std::size_t reserve_filter_work(const DevicePlan& program, const BoundScript& bound, std::size_t ticks);
  void launch_filter_work(Launcher& launcher, const Script& script, std::size_t first_tick, std::size_t stretch);
  void launch_resident(Launcher& launcher, const Script& script, std::size_t stretch, bool merges);
  void launch_tiles(Launcher& launcher, const Script& script, std::size_t stretch, bool merges);
  void bind_tiles(Launcher& launcher, std::size_t turn, const Script& script);
  Planner& summed_up();
  QuantileKernels& quantile_kernels() const;
  [[noreturn]] void replay(Fault fault, std::size_t first_side, const DevicePlan& program, const Script& script);
  const DeviceRows& rows_of(std::size_t column) const;
  std::size_t row_of(std::size_t column, std::size_t filter) const;
  std::size_t columns_in(std::size_t bank) const { return (shape.columns + 1 - bank) / 2; }

  // The code for a filter that is split among ranks. It is defined in slice.cpp.
  class SliceParents;
  void launch_slice(Launcher& launcher, const Script& script, const PhiloxKey& key, std::size_t stretch, bool merges);
  void resample_slice(DevicePopulation& from, Resampler resampler, const Tick& tick, const PhiloxKey& key);

  std::array<std::array<DeviceRows, 2>, 2> columns_;  // [side][even or odd]
  std::size_t side_ = 0;                              // the side that holds the current values
  DeviceRows log_weights_;
  ByteBuffer parents_;
  ByteBuffer filter_work_;  // [tick of a stretch][filter][filter_work_size_]
  std::uint64_t filter_work_size_ = 0;
  std::vector<Tally> tallies_;
  ScriptBuffer script_buffer_;
  std::optional<Planner> planner_;
  bool summed_ = false;  // whether the planner's sums match the log weights
  std::optional<MomentMerger> merger_;
  mutable std::optional<QuantileKernels> quantile_kernels_;
  std::list<Launcher> launchers_;  // the most recently used first
  std::shared_ptr<Slice> slice_;   // null for whole filters
  ByteBuffer remote_values_, remote_ends_;
};

}  // namespace shoal::opencl
