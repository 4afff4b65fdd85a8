#pragma once
// Threads that stay together for a whole script. A step of a filter may take only microseconds, which is less than TBB
// needs to fork and join, so its workers are borrowed once and then spin between phases. Nobody waits for a helper that
// has not come: whatever is unclaimed is done by those who have, so it is safe on a busy machine and in nested calls.

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "backend/cpu/host.hpp"

namespace shoal::cpu {

class Team {
 public:
  explicit Team(std::size_t size) : size_(size), seats_(size > 1 ? size : 0) {}

  std::size_t size() const { return size_; }

  // Calls work(item, seat) for each item, and returns when all are done. A seat has one thread at a time, and starts on
  // the same share of the items in every call. `work` must not throw.
  template <class Work>
  void for_each(std::size_t items, const Work& work) {
    if (size_ == 1 || items == 1) {
      for (std::size_t item = 0; item < items; ++item) work(item, 0);
      return;
    }
    context_ = &work;
    call_ = [](const void* context, std::size_t item, std::size_t seat) {
      (*static_cast<const Work*>(context))(item, seat);
    };
    lead(items);
  }

 private:
  friend class Threads;

  // The number of a phase is the high half of each of these, and a count is the low half.
  using Stamped = std::uint64_t;
  static constexpr Stamped dismissed = UINT64_MAX;

  struct Seat {
    alignas(cache_line) std::atomic<Stamped> claimed = 0;     // of its share
    alignas(cache_line) std::atomic<std::uint64_t> done = 0;  // by its thread, in all phases
    std::atomic<bool> taken = false;
  };

  void lead(std::size_t items);
  void help(std::size_t favourite_seat);
  void work_on_share(Stamped phase, std::size_t share, std::size_t seat);

  std::size_t size_;
  std::vector<Seat> seats_;
  alignas(cache_line) std::atomic<Stamped> phase_ = 0;  // with its items
  const void* context_ = nullptr;
  void (*call_)(const void*, std::size_t, std::size_t) = nullptr;
  alignas(cache_line) std::uint64_t issued_ = 0;  // items, in all phases
};

// A backend's share of TBB's threads. None starts until a team needs it.
class Threads {
 public:
  explicit Threads(std::size_t wanted);
  ~Threads();

  // How many are worth using for work that would take one thread so long, in phases that each take so long.
  std::size_t worthwhile(double seconds, double seconds_per_phase) const;
  std::size_t count() const;

  // Calls `job` on this thread, with a team of `size` at most.
  void with_team(std::size_t size, const std::function<void(Team&)>& job) const;

  // Sets memory to zero, so that the system has really given it before more is asked for.
  void clear(void* memory, std::size_t bytes) const;

 private:
  struct Arena;
  std::unique_ptr<Arena> arena_;
};

}  // namespace shoal::cpu
