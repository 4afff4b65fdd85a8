#include "support/prompt_stop.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <shoal/support/checkpoint.hpp>
#include <utility>

#include "support/option_name.hpp"

namespace shoal {
namespace {

using namespace std::chrono_literals;

thread_local PromptStop* innermost_stop = nullptr;

// A run with a checkpoint has this long to reach its next poll(), where it loses no work.
constexpr auto time_to_reach_a_poll = 300ms;
// Copies of the state are at least this far apart, and take at most one part in this many of the run's time.
constexpr auto least_time_between_copies = 100ms;
constexpr int run_time_for_each_copy = 50;

}  // namespace

PromptStop::PromptStop(const StopCallback& should_stop)
    : should_stop_(should_stop), outer_(std::exchange(innermost_stop, this)) {}
PromptStop::~PromptStop() { innermost_stop = outer_; }

PromptStop* PromptStop::current() { return innermost_stop; }

void PromptStop::run(const StopCallback& should_stop, const std::function<void()>& work) {
  PromptStop stop(should_stop);
  try {
    work();
  } catch (...) {
    if (!stop.has_abandoned_) throw;
    if (stop.save_) throw Interrupted(interruption_message(std::exchange(stop.save_, {})()));
    throw Interrupted(stop.has_checkpoint_ ? "interrupted before there was any new work to save" : "interrupted");
  }
}

bool PromptStop::is_due() {
  PromptStop* const stop = innermost_stop;
  if (stop == nullptr || !stop->may_abandon_ || stop->has_abandoned_ || !stop->should_stop_()) return false;
  if (!stop->asked_at_) stop->asked_at_ = Clock::now();
  return !stop->has_checkpoint_ || Clock::now() - *stop->asked_at_ >= time_to_reach_a_poll;
}

void PromptStop::check() {
  if (!is_due()) return;
  innermost_stop->has_abandoned_ = true;
  throw Abandoned();
}

void PromptStop::offer_copy(const std::function<std::function<std::string()>()>& copy) {
  const Clock::time_point start = Clock::now();
  if (start < next_copy_ || !may_abandon_ || has_abandoned_) return;
  save_ = {}, may_abandon_ = false;
  save_ = copy();
  may_abandon_ = bool(save_);
  const Clock::time_point end = Clock::now();
  next_copy_ = end + std::max<Clock::duration>(least_time_between_copies, run_time_for_each_copy * (end - start));
}

void PromptStop::note_saved(const std::string& path) {
  save_ = [path] { return path; };
}

std::string interruption_message(const std::string& path) {
  return fmt::format("interrupted; {} goes on from the checkpoint {}", option_name("resume"), path);
}

}  // namespace shoal
