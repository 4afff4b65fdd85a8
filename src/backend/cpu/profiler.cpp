#include "backend/cpu/profiler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <mutex>
#include <shoal/backend/cpu/profile.hpp>
#include <thread>

#include "backend/cpu/host.hpp"

namespace shoal {
namespace cpu {
namespace {

struct Sampling {
  struct alignas(cache_line) Thread {
    std::atomic<Activity> activity = idle;
  };
  struct Total {
    std::map<std::string, double> weights;
    double seconds = 0;
  };

  void sample(const std::stop_token& stop) {
    for (auto last = std::chrono::steady_clock::now(); !stop.stop_requested();) {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      const auto now = std::chrono::steady_clock::now();
      const std::lock_guard lock(mutex);
      for (const Thread& thread : threads)
        totals[thread.activity].seconds += std::chrono::duration<double>(now - last).count();
      last = now;
    }
  }

  std::mutex mutex;
  std::deque<Thread> threads;
  std::vector<Total> totals = {{}, {{{"resampling and weights", 1}}}};  // by activity
  std::atomic<bool> on = false;
  std::jthread sampler;
};

// The profiler's state. It is never destroyed, as TBB's threads may outlive static objects.
Sampling& sampling() {
  static auto* const state = new Sampling;
  return *state;
}

}  // namespace

bool is_sampling() { return sampling().on; }

Activity new_activity(const std::map<std::string, double>& weights) {
  const std::lock_guard lock(sampling().mutex);
  sampling().totals.push_back({weights});
  return static_cast<Activity>(sampling().totals.size() - 1);
}

std::atomic<Activity>& own_activity() {
  thread_local std::atomic<Activity>* const own = [] {
    const std::lock_guard lock(sampling().mutex);
    return &sampling().threads.emplace_back().activity;
  }();
  return *own;
}

}  // namespace cpu

void start_line_profile() {
  cpu::Sampling& state = cpu::sampling();
  if (!state.on.exchange(true)) state.sampler = std::jthread([&](const std::stop_token& stop) { state.sample(stop); });
}

std::vector<LineTime> finish_line_profile() {
  cpu::Sampling& state = cpu::sampling();
  state.sampler = {};
  state.on = false;
  const std::lock_guard lock(state.mutex);
  std::map<std::string, double> seconds;
  for (auto& [weights, own] : state.totals) {
    double sum = 0;
    for (const auto& [place, weight] : weights) sum += weight;
    for (const auto& [place, weight] : weights)
      seconds[place.empty() ? "shoal's own steps" : place] += own * weight / sum;
    own = 0;
  }
  std::vector<LineTime> times;
  for (const auto& [place, own] : seconds) {
    if (own > 0) times.push_back({place, own});
  }
  std::ranges::stable_sort(times, std::greater(), &LineTime::seconds);
  return times;
}

std::string table_of(const std::vector<LineTime>& times) {
  double total = 0;
  std::size_t width = 4;
  for (const LineTime& line : times) total += line.seconds, width = std::max(width, line.place.size());
  std::string text = fmt::format("{:<{}}  {:>9}  {:>6}\n", "line", width, "seconds", "share");
  for (const LineTime& line : times) {
    text += fmt::format("{:<{}}  {:>9.3f}  {:>5.1f}%\n", line.place, width, line.seconds, 100 * line.seconds / total);
  }
  return text;
}

}  // namespace shoal
