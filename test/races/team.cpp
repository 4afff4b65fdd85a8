// Team's promises, tested through plain memory so that ThreadSanitizer reports any access that Team fails to order:
// each item is done once, a seat has one thread at a time, and a call sees all that earlier calls and the caller wrote.

#include "backend/cpu/team.hpp"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <thread>
#include <vector>

using shoal::cpu::Team;
using shoal::cpu::Threads;

namespace {

void require(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", promise);
  std::abort();
}

// Holds each item until two threads have one, so that the test cannot pass by running on one thread. The counter is
// relaxed, so it orders no other memory.
void wait_for_a_second_thread(std::atomic<int>& arrived) {
  arrived.fetch_add(1, std::memory_order_relaxed);
  while (arrived.load(std::memory_order_relaxed) < 2) std::this_thread::yield();
}

// Each call reads the last one's results in reverse order, so that they pass between threads.
void pass_results_along(Team& team, bool with_helpers) {
  constexpr std::size_t calls = 60, most_items = 23;
  std::vector<std::size_t> last(most_items), next(most_items), done_by_seat(team.size());
  std::size_t total = 0;
  for (std::size_t call = 0; call < calls; ++call) {
    const std::size_t items = 2 + call * 7 % (most_items - 1);
    std::atomic<int> arrived = 0;
    team.for_each(items, [&](std::size_t item, std::size_t seat) {
      if (with_helpers && call % 4 == 0) wait_for_a_second_thread(arrived);
      next[item] += last[items - 1 - item] + 1;
      ++done_by_seat[seat];
    });
    for (std::size_t item = 0; item < most_items; ++item) {
      require(next[item] == (item < items ? last[items - 1 - item] + 1 : 0), "each item is done once");
    }
    last.swap(next);
    next.assign(most_items, 0);
    total += items;
  }
  require(std::reduce(done_by_seat.begin(), done_by_seat.end()) == total, "a seat has one thread at a time");
}

}  // namespace

int main(int argc, char**) {
  if (argc > 1) {  // Two items write one number, which must be reported.
    std::atomic<int> arrived = 0;
    std::size_t shared = 0;
    Threads(2).with_team(2, [&](Team& team) {
      team.for_each(2, [&](std::size_t item, std::size_t) {
        wait_for_a_second_thread(arrived);
        shared += item + 1;
      });
    });
    return static_cast<int>(shared);
  }

  for (const std::size_t size : {2, 3, 5}) {
    Threads(size).with_team(size, [](Team& team) { pass_results_along(team, true); });
  }

  // Teams of one backend, side by side and one inside another. Such a team may get no helper.
  const Threads threads(3);
  const auto nested = [&] {
    threads.with_team(3, [&](Team& outer) {
      outer.for_each(4, [&](std::size_t, std::size_t) {
        threads.with_team(2, [](Team& inner) { pass_results_along(inner, false); });
      });
    });
  };
  const std::jthread other(nested);
  nested();
}
