#pragma once
// Stopping a run within a fraction of a second, for a front end whose user is waiting at a prompt.
//
// A run normally stops at its next Checkpoint::poll(), where its state can be saved. One iteration or row may take
// minutes, though. Under a PromptStop the work in hand is abandoned instead, and the checkpoint is written from a copy
// of the state that an earlier poll() left in memory. It is for runs on one rank.

#include <chrono>
#include <functional>
#include <optional>
#include <shoal/support/progress.hpp>
#include <string>

namespace shoal {

class PromptStop {
 public:
  // Calls `work`, and throws Interrupted soon after `should_stop` returns true. Only this thread asks `should_stop`.
  static void run(const StopCallback& should_stop, const std::function<void()>& work);

  // The one under which this thread is working, if any.
  static PromptStop* current();
  // Whether check() would throw.
  static bool is_due();
  // Abandons the work in hand if it is time to. Long work calls this often. What it throws is not an Error, so that no
  // algorithm takes it for a failure that it can work around. It throws only once, so that the work can be undone.
  static void check();

  // Checkpoint calls the rest.
  void expect_saves() { has_checkpoint_ = true; }
  bool has_checkpoint() const { return has_checkpoint_; }
  // Calls `copy` if a copy of the state is due. That returns a function which saves the copy and gives its path, or
  // else an empty function if the state is too large to copy. The work in hand is then never abandoned.
  void offer_copy(const std::function<std::function<std::string()>()>& copy);
  void note_saved(const std::string& path);

 private:
  using Clock = std::chrono::steady_clock;
  struct Abandoned {};

  explicit PromptStop(const StopCallback& should_stop);
  ~PromptStop();

  const StopCallback& should_stop_;
  PromptStop* outer_;
  bool has_checkpoint_ = false, may_abandon_ = true, has_abandoned_ = false;
  std::function<std::string()> save_;
  std::optional<Clock::time_point> asked_at_;
  Clock::time_point next_copy_;
};

// The message of a run that has stopped, and whose checkpoint is at `path`.
std::string interruption_message(const std::string& path);

}  // namespace shoal
