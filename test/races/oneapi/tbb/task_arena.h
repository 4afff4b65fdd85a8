#pragma once
// A stand-in for TBB's header. ThreadSanitizer cannot see the synchronisation inside the system's TBB, and would report
// every task as a race. This one starts a thread for each task, which also allows more threads than there are cores.

#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace tbb {

class task_arena {
 public:
  void initialize(int, unsigned) {}

  template <class Task>
  void enqueue(Task task) {
    const std::lock_guard lock(mutex_);
    threads_.emplace_back(std::move(task));
  }

 private:
  std::mutex mutex_;
  std::vector<std::jthread> threads_;
};

namespace this_task_arena {
inline int max_concurrency() { return 4; }
// Every helper gets the same index, so they all compete for one seat.
inline int current_thread_index() { return 0; }
}  // namespace this_task_arena

}  // namespace tbb
