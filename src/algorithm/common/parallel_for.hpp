#pragma once
// A parallel loop on the host, for summarising draws.

#include <tbb/task_group.h>

#include <algorithm>
#include <atomic>
#include <functional>

#include "support/prompt_stop.hpp"

namespace shoal {

// Calls `work` with each number below `count`, on up to `threads` threads. With 0 threads it uses the caller's alone.
// Each task takes the next number when it is free, so the number of tasks bounds the threads even in a nested loop.
inline void parallel_for(std::size_t count, std::size_t threads, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  const auto take_turns = [&] {
    for (std::size_t k = next++; k < count && !PromptStop::is_due(); k = next++) work(k);
    if (PromptStop::is_due()) next = count;
    PromptStop::check();
  };
  if (std::min(threads, count) <= 1) return take_turns();
  tbb::task_group tasks;
  for (std::size_t k = 1; k < std::min(threads, count); ++k) tasks.run(take_turns);
  tasks.run_and_wait(take_turns);
}

}  // namespace shoal
