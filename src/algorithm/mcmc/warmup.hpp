#pragma once
// Tuning the proposals of several chains. All that is pooled over chains is pooled here, in their order.

#include <optional>

#include "algorithm/fit/walkers.hpp"

namespace shoal::fit {

// It runs in windows of growing length. A walk's scale follows its acceptance all the time, and at the end of each
// window the proposal takes the shape of what the chains did in it. The last window only settles the scale.
// While the chains are still climbing, it goes back to its short windows.
class Warmup {
 public:
  enum class Shape {
    Posterior,   // each iteration is one step on the same target
    Conditional  // each iteration is many steps on a target of its own
  };

  Warmup(Walkers& walkers, std::size_t iterations, Shape shape, bool may_extend);

  bool has_windows() const { return !ends_.empty(); }
  Move move(Walkers::Level level, std::size_t iteration) const;

  void begin_iteration(std::size_t iteration);
  // After an update of a level. `noise` is the variance of the log-likelihood, which caps the acceptance.
  void rescale(Walkers::Level level, Move move, double noise);
  // If a window has ended, gives the iteration to go on from, and sources() says which chain each is now a copy of.
  std::optional<std::size_t> end_iteration(std::size_t iteration);

  const std::vector<std::size_t>& sources() const { return sources_; }
  std::size_t repeated() const { return repeated_; }
  std::size_t restarts() const { return restarts_; }

  void serialize(Archive& archive) {
    archive.record("Warmup")
        .field("window_start", window_start_)
        .field("excursions", excursions_)
        .field("heights", heights_)
        .field("walks", walks_)
        .field("jump_shares", jump_shares_)
        .field("restarts", restarts_)
        .field("repeated", repeated_)
        .field("last_height", last_height_);
  }

 private:
  std::vector<std::size_t> leaders() const;
  double dimension() const;
  bool is_climbing(double height) const;
  void restart_stragglers(const std::vector<std::size_t>& donors);
  void choose_jump_shares();

  Walkers& walkers_;
  std::size_t iterations_;
  Shape shape_;
  bool may_extend_;
  std::vector<std::size_t> ends_, sources_;

  std::size_t window_start_ = 0;
  std::vector<Excursions> excursions_;                   // by block
  std::vector<double> heights_;                          // by chain, the sum of its log posteriors in the window
  std::array<double, 2> walks_ = {}, jump_shares_ = {};  // by level
  std::size_t restarts_ = 0, repeated_ = 0;
  double last_height_ = 0;
};

}  // namespace shoal::fit
