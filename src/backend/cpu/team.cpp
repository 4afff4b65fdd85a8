#include "backend/cpu/team.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <mutex>
#include <thread>

namespace shoal::cpu {
namespace {

constexpr std::uint64_t count_bits = UINT32_MAX;

// Waits by spinning at first, and then by short sleeps, since after a long wait the awaited thread has probably lost
// its core. Yielding would give away a whole time slice on a busy machine. The spinning lasts longer than one sleep, so
// that one sleeping thread does not send the others to sleep.
class Backoff {
 public:
  // Whether this thread has waited for a few microseconds. Any thread that is running would have started its own items
  // by then, so this one may take those that are unclaimed.
  bool has_waited() const { return spins_ > 128; }

  void wait() {
    using namespace std::chrono_literals;
    constexpr std::size_t spins_to_look = 256;
    if (tired_) return std::this_thread::sleep_for(20us);
    if (++spins_ % spins_to_look == 0) {
      const auto now = std::chrono::steady_clock::now();
      if (spins_ == spins_to_look) start_ = now;
      tired_ = now - start_ > 150us;
    }
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");  // Most cores treat `yield` as no pause at all.
#endif
  }

 private:
  std::size_t spins_ = 0;
  std::chrono::steady_clock::time_point start_;
  bool tired_ = false;
};

}  // namespace

void Team::work_on_share(Stamped phase, std::size_t share, std::size_t worker) {
  const std::uint64_t items = phase & count_bits, opening = phase - items;
  const std::uint64_t first = items * share / size_, count = items * (share + 1) / size_ - first;
  std::atomic<Stamped>& claimed = workers_[share].claimed;
  std::uint64_t done = 0;
  // An item can be claimed only during the for_each() call that it belongs to, so `call_` and `context_` are valid
  // after a successful claim.
  for (Stamped seen = claimed.load(std::memory_order_relaxed); std::max(seen, opening) < opening + count;) {
    const Stamped next = std::max(seen, opening);
    if (!claimed.compare_exchange_weak(seen, next + 1, std::memory_order_relaxed)) continue;
    call_(context_, first + (next - opening), worker);
    seen = next + 1;
    ++done;
  }
  std::atomic<std::uint64_t>& total = workers_[worker].done;
  if (done > 0) total.store(total.load(std::memory_order_relaxed) + done, std::memory_order_release);
}

void Team::lead(std::size_t items) {
  const Stamped phase = (phase_.load(std::memory_order_relaxed) | count_bits) + 1 + items;
  phase_.store(phase, std::memory_order_release);
  issued_ += items;
  work_on_share(phase, 0, 0);
  Backoff backoff;
  for (std::size_t share = 1;;) {
    std::uint64_t done = 0;
    for (const Worker& worker : workers_) done += worker.done.load(std::memory_order_acquire);
    if (done == issued_) return;
    if (share < size_ && backoff.has_waited()) {
      work_on_share(phase, share++, 0);
    } else {
      backoff.wait();
    }
  }
}

void Team::help(std::size_t favourite_worker) {
  std::size_t worker = favourite_worker % size_;
  while (worker == 0 || workers_[worker].taken.exchange(true)) worker = (worker + 1) % size_;
  for (Stamped phase = 0;;) {
    Backoff backoff;
    while (phase_.load(std::memory_order_relaxed) == phase) backoff.wait();
    phase = phase_.load(std::memory_order_acquire);
    if (phase == dismissed) return;
    work_on_share(phase, worker, worker);
    const auto open = [&] { return phase_.load(std::memory_order_relaxed) == phase; };
    for (Backoff grace; open() && !grace.has_waited();) grace.wait();
    for (std::size_t k = 1; k < size_ && open(); ++k) work_on_share(phase, (worker + k) % size_, worker);
  }
}

struct Threads::Arena {
  std::size_t wanted = 0, count = 0, helpers = 0;
  std::once_flag counted, started;
  std::atomic<bool> running = false;
  std::shared_ptr<std::atomic<std::size_t>> unanswered = std::make_shared<std::atomic<std::size_t>>(0);
  tbb::task_arena arena;
};

Threads::Threads(std::size_t wanted) : arena_(std::make_unique<Arena>()) { arena_->wanted = wanted; }
Threads::~Threads() = default;

std::size_t Threads::count() const {
  constexpr std::size_t most = 1024;
  std::call_once(arena_->counted, [&] {
    if (arena_->wanted > 0) {
      arena_->count = std::min(arena_->wanted, most);
    } else {
      arena_->count = std::min<std::size_t>(tbb::this_task_arena::max_concurrency(), core_quota().value_or(most));
    }
  });
  return arena_->count;
}

std::size_t Threads::worthwhile(double seconds, double seconds_per_phase) const {
  constexpr double to_start = 1e-3, to_wake = 40e-6, least_share = 3e-6;
  if (seconds < (arena_->running ? to_wake : to_start) || seconds_per_phase < 2 * least_share) return 1;
  return static_cast<std::size_t>(std::min(seconds_per_phase / least_share, static_cast<double>(count())));
}

// The calling thread does not join TBB's task arena, so it never waits for room there, nor for a worker that is busy
// with another team.
void Threads::with_team(std::size_t size, const std::function<void(Team&)>& job) const {
  if (size == 1) {
    Team alone(1);
    return job(alone);
  }
  Arena& own = *arena_;
  std::call_once(own.started, [&] {
    const std::size_t allowed = tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
    own.helpers = std::min(count(), allowed) - 1;
    if (own.helpers > 0) own.arena.initialize(static_cast<int>(own.helpers), 0);
    own.running = true;
  });
  const auto team = std::make_shared<Team>(size);
  const std::unique_ptr<Team, void (*)(Team*)> dismissal(team.get(), [](Team* t) { t->phase_ = Team::dismissed; });
  // Tasks that no worker is free to start must not pile up in the arena.
  for (std::size_t k = 0; k < std::min(size - 1, own.helpers) && *own.unanswered < 4 * own.helpers; ++k) {
    ++*own.unanswered;
    own.arena.enqueue([team, unanswered = own.unanswered] {
      --*unanswered;
      team->help(1 + tbb::this_task_arena::current_thread_index());
    });
  }
  job(*team);
}

void Threads::clear(void* memory, std::size_t bytes) const {
  constexpr std::size_t piece = 2 << 20;
  const std::size_t pieces = (bytes + piece - 1) / piece;
  with_team(pieces > 4 ? std::min(pieces, count()) : 1, [&](Team& team) {
    team.for_each(pieces, [&](std::size_t k, std::size_t) {
      std::memset(static_cast<char*>(memory) + k * piece, 0, std::min(piece, bytes - k * piece));
    });
  });
}

}  // namespace shoal::cpu
