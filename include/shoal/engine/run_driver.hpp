#pragma once
/// \file
/// What every run of an algorithm needs around its arithmetic: the seed, progress, stopping, the checkpoint, timing
/// and warnings.

#include <cstdint>
#include <shoal/backend/run_options.hpp>
#include <shoal/engine/checkpointing.hpp>
#include <shoal/engine/chunk_sizer.hpp>
#include <shoal/support/checkpoint.hpp>
#include <string>
#include <vector>

namespace shoal {

/// Drives one run of an algorithm, from the call to its result. An algorithm uses it so:
///
///     RunDriver driver(options.run, options.checkpoint);
///     BatchFilter batch(model, design, driver.options());
///     identify_run(driver.checkpoint(), "my_filter", model, batch.sampler());
///     driver.resume([&](Archive& archive) { archive(batch); });
///     while (batch.rows_done() < rows) {
///       batch.advance(1);
///       driver.completed({"rows", batch.rows_done(), rows});
///     }
///     driver.save();
///     driver.finish(result, batch.sampler().info());
///
/// Under MPI, every rank must make the same calls in the same order, except for report() and throw_if_stopped().
class RunDriver {
 public:
  /// Starts the clock and settles the seed: the one given, or else that of the run being resumed, or else a fresh one.
  explicit RunDriver(RunOptions options, Checkpoint checkpoint = {});
  RunDriver(const RunDriver&) = delete;
  RunDriver& operator=(const RunDriver&) = delete;

  /// The options to give each Sampler of the run. They have the seed, and send their warnings to this driver.
  const RunOptions& options() const { return options_; }
  /// The run's seed.
  std::uint64_t seed() const { return options_.seed.value_or(0); }
  /// The checkpoint, to be told what identifies the run before resume() is called.
  Checkpoint& checkpoint() { return checkpoint_; }
  /// Whether the caller wants progress, saves or a chance to stop. If not, the work need not be cut into short calls.
  bool is_watched() const { return options_.progress || options_.should_stop || !checkpoint_.path().empty(); }

  /// Keeps `state`, which saves or restores all that the run needs to go on, for every later save. If there is an
  /// earlier run to take up, restores it and returns true.
  bool resume(Checkpoint::Transfer state);
  /// Passes progress to the caller: at most ten times a second, but always at the start and the end of a phase.
  void report(const Progress& progress);
  /// Marks a point at which the state can be saved. Saves if a save is due, and if the run has been asked to stop,
  /// saves and throws Interrupted.
  void poll() { checkpoint_.poll(state_); }
  /// Ends a unit of work: calls report(), then poll().
  void completed(const Progress& progress);
  /// Throws Interrupted, without saving, if the run has been asked to stop. It is for work after the last save.
  void throw_if_stopped() const;
  /// Saves the state now, so that a later run can extend this one. A failure to save is only a warning.
  void save() { checkpoint_.try_save(state_); }

  /// Gives a result its `run`, with the seconds since the driver was made, and adds to its `warnings` those that arose
  /// during the run and had no RunOptions::warn to go to.
  template <class Result>
  void finish(Result& result, const RunInfo& info) const {
    result.run = info;
    result.run.seconds = clock_.seconds();
    result.warnings.insert(result.warnings.end(), warnings_.begin(), warnings_.end());
  }

 private:
  Stopwatch clock_;
  RunOptions options_;
  Checkpoint checkpoint_;
  Checkpoint::Transfer state_;
  std::vector<std::string> warnings_;
  std::string reported_unit_;
  double next_report_ = 0;  // in seconds on clock_
};

}  // namespace shoal
