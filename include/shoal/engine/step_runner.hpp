#pragma once
/// \file
/// \ingroup engine
/// The third part of a Sampler: running its steps on its particles, in any order that the caller gives.

#include <map>
#include <shoal/engine/particle_store.hpp>

namespace shoal {

/// Ticks to run with no return to the host, and what their steps read with Trace::row_input().
struct Schedule {
  std::vector<Tick> ticks;       ///< The ticks, in order. A tick's `stage` is what StepSet::add_step() gave.
  std::size_t row_inputs = 0;    ///< How many inputs each tick has.
  std::vector<double> rows;      ///< The inputs: [data set][tick][input].
  bool record = true;            ///< Whether Records are wanted.
  bool keep_parents = false;     ///< Whether Population::parents() is wanted after the last tick.
  Families* families = nullptr;  ///< See Script::families.
};

/// Compiles the steps, holds each filter's inputs and random stream, and runs schedules of ticks.
class StepRunner : public ParticleStore {
 public:
  /// \throws InputError as StepSet does.
  explicit StepRunner(SamplerOptions options);

  /// As add_step(), for code that spends its time in loops of `passes` passes, such as over the towns of an epidemic.
  /// If each pass changes only its own element of some arrays, and reads no other element of those, the passes run side
  /// by side, as particles do. Such a step may draw from substream 128 higher too, and needs one data set for all
  /// filters.
  Step add_spread_step(std::size_t passes, const std::function<void(Particle&)>& code,
                       std::vector<std::size_t> monitored = {});
  /// As add_step(), for code that runs `count` times in each tick, and makes no draws. Its row inputs are the number of
  /// the pass, the number of particles, and then the tick's own.
  Step add_repeated_step(std::size_t count, const std::function<void(Particle&)>& code,
                         std::vector<std::size_t> monitored = {});
  static constexpr std::size_t repeat_inputs = 2;  ///< The row inputs of a repeated step that come before the tick's.
  /// Has a step leave the weighted mean of each of its monitors on the device, for later ticks or passes to recall as
  /// particle 0 of the slots from `place` on.
  void keep_means(Step step, const HistoryPlace& place);

  /// Sets what steps read with Trace::filter_input(): [filter][input]. Nothing is compiled again.
  void set_filter_inputs(std::span<const double> values);
  /// Sets each filter's stream, which with the seed fixes its draws. At first they are 0, 1, 2...
  void set_streams(std::vector<std::uint64_t> streams);
  /// Sets which of a Schedule's data sets each filter reads. At first all read the first.
  void set_data_sets(std::vector<std::uint32_t> data_sets);
  const std::vector<double>& filter_inputs() const { return inputs_.filters; }   ///< See set_filter_inputs().
  const std::vector<std::uint64_t>& streams() const { return inputs_.streams; }  ///< See set_streams().
  /// The device, precision and seed.
  RunInfo info() const { return {backend()->name(), options_.run.precision, inputs_.seed}; }

  /// Runs the ticks on every filter. \throws ParticleError, after which the particles are undefined until a reset.
  Records run(Schedule schedule);
  /// Runs a step `count` times, numbered on from the last tick, resampling before each by the options' threshold.
  Records iterate(Step step, std::size_t count = 1);
  /// Sets a column of a filter's particles, and recomputes any Cache that depends on it.
  void write(std::string_view column, std::span<const double> values, std::size_t filter = 0);

  /// Replaces the particles with a resample of those of `source`, which is unchanged but for using up one step number.
  /// One of the two samplers must have been resized from the other.
  void resample_from(StepRunner& source);
  /// Copies whole filters from `source`, with their inputs and data sets but not their streams or history. One of the
  /// two samplers must have been copied or resized from the other.
  void copy_filters(const StepRunner& source, std::span<const Population::Transfer> transfers);

 protected:
  /// Takes the steps of a sampler of any size, and its backend and compiled plans too if they suit this size.
  void share_steps(const StepRunner& other);

  Script inputs_;  ///< The seed, streams, data sets and filter inputs that every script starts from.

 private:
  friend class ColumnGroups;

  const CompiledPlan& compiled(std::size_t local_size = 0) const;
  Records run_in_parts(const Script& script, std::size_t most_ticks);
  std::vector<bool> resample_by_scheme(const Tick& tick);

  // Keyed by the work-group size that set_local_size() gave.
  mutable std::map<std::size_t, std::shared_ptr<const CompiledPlan>> compiled_;
  // The second batch of each compound step that needs one.
  std::map<std::uint32_t, std::unique_ptr<Population>> helpers_;
};

}  // namespace shoal
