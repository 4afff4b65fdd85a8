#pragma once
// The seed of a run, and reports of its progress.

#include <shoal/engine/checkpointing.hpp>
#include <shoal/engine/chunk_sizer.hpp>

namespace shoal {

// Returns the options with the seed of the run being resumed, or else a fresh one, unless they have a seed.
inline RunOptions seeded(RunOptions options, const Checkpoint& checkpoint) {
  recall_seed(options, checkpoint);
  if (!options.seed) options.seed = fresh_seed();
  return options;
}

// Reports progress a few times a second, however often it is told.
class Heartbeat {
 public:
  explicit Heartbeat(ProgressCallback callback) : callback_(std::move(callback)) {}
  void operator()(const Progress& progress) {
    constexpr double interval = 0.1;
    if (!callback_ || (clock_.seconds() < next_ && progress.done != progress.total)) return;
    next_ = clock_.seconds() + interval;
    callback_(progress);
  }

 private:
  ProgressCallback callback_;
  Stopwatch clock_;
  double next_ = 0;
};

}  // namespace shoal
