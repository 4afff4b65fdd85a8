#pragma once
// A team of threads that stays together for a whole script. A filter's tick may take only microseconds, which is less
// than TBB needs to fork and join. So TBB's workers are borrowed once, and spin between the phases of work. No phase
// waits for a worker that has not arrived: those present take whatever is unclaimed. That makes a team safe on a busy
// machine and in nested calls.

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "backend/cpu/host.hpp"

namespace shoal::cpu {

class Team {
 public:
  explicit Team(std::size_t size) : size_(size), workers_(size > 1 ? size : 0) {}

  std::size_t size() const { return size_; }

  // Calls work(item, worker) for each item, and returns when all are done. A worker's number belongs to one thread at a
  // time, and that thread starts on the same share of the items in every call, which keeps its data in cache. `work`
  // must not throw.
  template <class Work>
  void for_each(std::size_t items, const Work& work) {
    if (size_ == 1 || items == 1) {
      for (std::size_t item = 0; item < items; ++item) work(item, 0);
      return;
    }
    context_ = &work;
    call_ = [](const void* context, std::size_t item, std::size_t worker) {
      (*static_cast<const Work*>(context))(item, worker);
    };
    lead(items);
  }

 private:
  friend class Threads;

  // A count in the low 32 bits, with the number of its phase (its call of for_each()) in the high 32 bits.
  using Stamped = std::uint64_t;
  static constexpr Stamped dismissed = UINT64_MAX;

  struct Worker {
    alignas(cache_line) std::atomic<Stamped> claimed = 0;     // how many items of this worker's share are claimed
    alignas(cache_line) std::atomic<std::uint64_t> done = 0;  // items that this worker has finished, over all phases
    std::atomic<bool> taken = false;
  };

  void lead(std::size_t items);
  void help(std::size_t favourite_worker);
  void work_on_share(Stamped phase, std::size_t share, std::size_t worker);

  std::size_t size_;
  std::vector<Worker> workers_;
  alignas(cache_line) std::atomic<Stamped> phase_ = 0;  // the open phase, and its number of items
  const void* context_ = nullptr;
  void (*call_)(const void*, std::size_t, std::size_t) = nullptr;
  alignas(cache_line) std::uint64_t issued_ = 0;  // items handed out, over all phases
};

// A backend's share of TBB's threads. None starts until a team needs it.
class Threads {
 public:
  explicit Threads(std::size_t wanted);
  ~Threads();

  // How many threads are worth using for work that would take one thread `seconds`, in phases of `seconds_per_phase`.
  std::size_t worthwhile(double seconds, double seconds_per_phase) const;
  std::size_t count() const;

  // Calls `job` on this thread, with a team of `size` at most.
  void with_team(std::size_t size, const std::function<void(Team&)>& job) const;

  // Sets memory to zero. That makes the system commit the pages, so that the next check of free memory counts them.
  void clear(void* memory, std::size_t bytes) const;

 private:
  struct Arena;
  std::unique_ptr<Arena> arena_;
};

}  // namespace shoal::cpu
