// The driver of one run of an algorithm.

#include <algorithm>
#include <shoal/engine/run_driver.hpp>
#include <utility>

namespace shoal {

RunDriver::RunDriver(RunOptions options, Checkpoint checkpoint)
    : options_(std::move(options)), checkpoint_(std::move(checkpoint)) {
  recall_seed(options_, checkpoint_);
  if (!options_.seed) options_.seed = fresh_seed();
  if (!options_.warn) {
    options_.warn = [this](const std::string& warning) {
      if (std::ranges::count(warnings_, warning) == 0) warnings_.push_back(warning);
    };
  }
  checkpoint_.connect(options_.should_stop, options_.warn);
}

bool RunDriver::resume(Checkpoint::Transfer state) {
  state_ = std::move(state);
  return checkpoint_.restore(state_);
}

void RunDriver::report(const Progress& progress) {
  constexpr double interval = 0.1;
  if (!options_.progress) return;
  const double now = clock_.seconds();
  if (now < next_report_ && progress.done != progress.total && progress.unit == reported_unit_) return;
  next_report_ = now + interval;
  reported_unit_ = progress.unit;
  options_.progress(progress);
}

void RunDriver::completed(const Progress& progress) {
  report(progress);
  poll();
}

void RunDriver::throw_if_stopped() const {
  if (stop_requested(options_.should_stop)) throw Interrupted("the run was stopped after its last checkpoint");
}

}  // namespace shoal
