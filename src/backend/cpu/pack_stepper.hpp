#pragma once
// Runs tiny filters in packs: as many as fill one tile go through each tick together.
//
// A pack's lanes are laid out as [particle][filter], so that a sum over one filter's particles is done for a whole
// vector of filters at once. No filter's result depends on which others share its pack. Since the arithmetic differs
// from Stepper's by rounding, a tiny filter always runs here, even when it is alone.

#include "backend/cpu/script_run.hpp"

namespace shoal::cpu {

// Whether a population's filters are run in packs.
bool runs_in_packs(const Shape& shape, const CompiledPlan& compiled);

template <class real>
class alignas(cache_line) PackStepper {
 public:
  // Allocates what the filters of `run` need, and returns how many of them fit in a pack.
  std::size_t prepare(ScriptRun<real>& run, Machine<real>& machine);
  // Runs the script from `tick` on some filters, which are in rising order and read one data set. It may reorder them.
  void advance(std::span<std::size_t> filters, std::size_t tick);

 private:
  // The rows of the pack's memory that come before the columns, with a value for each lane or for each filter.
  enum Row { LogWeights, Normalised, LogFactors, Weights, LogMeans, Sizes, LowKeys, HighKeys, Particles, FixedRows };

  real* row(std::size_t index) const { return memory_.get() + index * stride_; }
  real* columns(std::size_t side) const { return row(FixedRows + side * run_->store.shape.columns); }
  real* filter_values() const { return columns(2); }

  void load();
  void find_history_runs();
  void save();
  void weigh(const real* start, const real* log_factors);
  bool resample(const Tick& tick);
  std::optional<std::size_t> run_stage(std::size_t tick, bool resampled);
  bool note_collapses(std::size_t tick);
  void record(std::size_t tick);

  ScriptRun<real>* run_ = nullptr;
  Machine<real>* machine_ = nullptr;
  std::span<const Code> codes_;
  std::size_t particles_ = 0, stride_ = 0, side_ = 0;
  std::span<std::size_t> filters_;  // the filters in the pack that is loaded
  Scratch<real> memory_;
  Scratch<std::size_t> history_starts_;  // see PackLanes
  Scratch<FilterRun> history_runs_;
  std::size_t run_count_ = 0;
  Scratch<typename shoal::Weights<real>::WideSum> log_z_;  // for each filter
  Scratch<bool> resampled_;                                // whether each filter resampled in the current tick
  Scratch<std::uint32_t> parents_;                         // each lane's parent lane
};

}  // namespace shoal::cpu
