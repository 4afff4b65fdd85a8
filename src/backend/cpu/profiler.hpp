#pragma once
// The sampling profiler behind `--profile`. Each thread publishes which activity it is in, and another thread reads
// them all at intervals.

#include <atomic>
#include <cstdint>
#include <map>
#include <string>

namespace shoal::cpu {

using Activity = std::uint32_t;
inline constexpr Activity idle = 0, resampling_and_weights = 1;

bool is_sampling();

// Registers an activity. Its time will be divided among the model's source lines in proportion to `weights`.
Activity new_activity(const std::map<std::string, double>& weights);

// The variable in which the calling thread publishes its current activity.
std::atomic<Activity>& own_activity();

}  // namespace shoal::cpu
