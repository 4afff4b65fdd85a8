#pragma once
/// \file
/// Saving a long run at intervals, and taking it up again.

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <shoal/support/archive.hpp>
#include <shoal/support/error.hpp>
#include <shoal/support/progress.hpp>
#include <string>
#include <utility>
#include <vector>

namespace shoal {

/// A run stopped because it was asked to. If it had a checkpoint, that is up to date.
class Interrupted : public Error {
 public:
  using Error::Error;
};

/// Asks every run in the process to save and throw Interrupted at its next Checkpoint::poll(). It is safe in a signal
/// handler. To stop one run alone, give it a RunOptions::should_stop.
void request_stop() noexcept;
/// Withdraws the request, so that later runs go ahead.
void clear_stop_request() noexcept;
/// Whether request_stop() is in force.
bool stop_requested() noexcept;
/// Whether a run should stop, because its own callback says so or because request_stop() is in force.
bool stop_requested(const StopCallback& own);

/// Where and how often a run saves its state. The library's algorithms use it through a RunDriver.
/// A loop of your own uses it so:
///
///     const auto state = [&](Archive& archive) { archive(iteration, draws); };
///     checkpoint.identify("command", "pmmh").identify("data", fingerprint_of(observations));
///     checkpoint.restore(state);
///     while (iteration < iterations) {
///       advance();
///       checkpoint.poll(state);
///     }
///     checkpoint.save(state);  // So that a later run can extend this one.
class Checkpoint {
 public:
  /// Saves or restores all that a run needs to go on.
  using Transfer = std::function<void(Archive&)>;
  /// Given what the earlier run recorded, says how this run differs; nothing if it does not.
  using Comparison = std::function<std::optional<std::string>(const std::string& saved)>;

  /// No file: nothing is saved, but poll() still honours request_stop().
  Checkpoint() = default;
  /// Saves to `path` every `seconds`. It is an InputError if the path cannot be written, if another process has a
  /// Checkpoint at that path, or if the file exists and `resume` is false. With `resume` and no file yet, the run
  /// starts from its beginning.
  explicit Checkpoint(std::string path, double seconds = 60, bool resume = false);

  /// Makes poll() ask `should_stop` as well as stop_requested(), and sends the warnings of failed saves to `warn`.
  Checkpoint& connect(StopCallback should_stop, WarningCallback warn);
  /// The latest warning of a failed save; empty if there has been none.
  const std::string& last_warning() const { return last_warning_; }

  /// The file; empty when there is none.
  const std::string& path() const { return path_; }
  /// Whether there is an earlier run to take up.
  bool resuming() const { return resuming_; }

  /// Records something that must be the same in a run that resumes this one, such as "model", "data" or "seed".
  /// It is not asked of a file from an earlier version of shoal that has nothing of that name.
  Checkpoint& identify(const std::string& name, std::string value);
  /// Records something whose descriptions may differ and yet agree. restore() calls `compare` after its other checks.
  Checkpoint& identify(const std::string& name, std::string value, Comparison compare);
  /// The version of shoal that saved the earlier run; empty unless resuming().
  std::string saved_version() const { return recall("shoal version").value_or(""); }
  /// What the earlier run gave to identify(), so that a seed need not be given again; nothing unless resuming().
  std::optional<std::string> recall(const std::string& name) const;

  /// Restores the earlier run's state and returns true, if resuming(). A damaged file, or one whose identity differs,
  /// is an InputError that says how.
  bool restore(const Transfer& state);
  /// Whether the interval has passed or a stop has been asked for.
  bool due() const;
  /// Saves as try_save() does if due(), then throws Interrupted if a stop has been asked for.
  void poll(const Transfer& state);
  /// Saves now. The file is replaced in one step, so a crash or a full disk leaves the last save intact.
  void save(const Transfer& state);
  /// As save(), except that a failure does not end the run. The file then goes to another folder if one will take it,
  /// and a warning says where, or that there is none: see connect() and last_warning().
  void try_save(const Transfer& state);

 private:
  enum class Action { None, Save, Stop };
  Action action_due() const;  // The most drastic action that any rank wants.
  void check_same(const std::vector<std::pair<std::string, std::string>>& saved) const;
  std::string save_anywhere(const Transfer& state);  // Returns the path that was written.
  void write(const std::string& path, const Transfer& state);
  void warn_once(const std::string& warning);

  std::string path_, spare_path_, last_warning_;
  StopCallback should_stop_;
  WarningCallback warn_;
  double seconds_ = 0;
  bool resuming_ = false;
  std::vector<std::pair<std::string, std::string>> identity_;
  std::vector<std::pair<std::string, Comparison>> comparisons_;
  std::shared_ptr<const void> lock_;  // Keeps other processes off the path until the last copy is destroyed.
  std::chrono::steady_clock::time_point last_save_;
};

}  // namespace shoal
