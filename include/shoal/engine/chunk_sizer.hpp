#pragma once
/// \file
/// Cutting a long job into calls, between which progress is shown and checkpoints are taken.

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace shoal {

/// The most records to ask for in one call, so that a large batch needs little memory.
inline constexpr std::size_t most_records = 1 << 20;

/// Says how many units of work to do next, so that each call takes about a quarter of a second.
/// A result must not depend on where the cuts fall.
class ChunkSizer {
 public:
  /// `particle_steps` is the size of one unit, which sets the first call's length. No call has more than `most` units.
  explicit ChunkSizer(double particle_steps, std::size_t most = SIZE_MAX);

  /// The number of units to do next, from 1 to `remaining`. It takes the time since it was last called as the time of
  /// the last chunk. All ranks get the same answer.
  std::size_t next(std::size_t remaining);

 private:
  double units_, most_;
  std::chrono::steady_clock::time_point last_;
};

/// Measures the seconds that a result reports.
class Stopwatch {
 public:
  /// The time since the stopwatch was made.
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace shoal
