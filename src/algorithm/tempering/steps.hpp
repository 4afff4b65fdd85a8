#pragma once
// The traced steps of sample(), with the layout of their columns, inputs and monitors.

#include <shoal/algorithm/tempering/sample.hpp>

namespace shoal::tempering {

// Coordinates that one of the library's moves changes together.
struct Block {
  std::vector<std::size_t> coordinates;
  double step = 0;  // as tuned so far
};

// Where the particles are on the way to the posterior.
struct Tempered {
  double temperature = 0;
  std::size_t first_row = 0, rows = 0;  // of the batch that is tempered
};

// What one tick of the moves is told.
struct Sweep {
  std::size_t moves = 0;
  bool first = false;           // of its stage
  bool resamples = false;       // whatever the ESS
  bool varied = false;          // most steps are shorter than the tuned one, by a random factor
  double next_rise = 0;         // waste-free: the rise in temperature that the states are weighed for
  std::span<const double> sds;  // of each coordinate, then of the log-likelihood
};

// Each function runs one tick. Its first monitor is the log-likelihood.
class Steps {
 public:
  // The monitors of move(), where those of the blocks and of the coordinates are the first of several.
  struct Monitors {
    std::size_t movable;     // 0 for a particle that was drawn too near a bound to move: see Chain::metropolis()
    std::size_t unmoved;     // 1 for a particle that is where the stage began
    std::size_t distance;    // from there, in each coordinate and then the log-likelihood: 1 on average for a new draw
    std::size_t acceptance;  // by each block
    std::size_t accepted;    // of all proposals, and the next their number
  };

  Steps(const StaticTarget& target, const SampleOptions& options, std::size_t islands);

  void draw_prior();
  // Evaluates a new batch, and takes the weight of each particle that cannot explain it.
  Records begin_batch(const Tempered& at);
  Records weigh(double rise);
  // `laws` has, for each island, the mean and factor of each block.
  void set_scales(std::span<const double> laws) { sampler.set_filter_inputs(laws); }
  Records move(const Tempered& at, const Sweep& sweep);
  // Waste-free: each chain becomes one of its states, chosen by their weights, and takes their mean weight.
  Records pick(std::size_t moves);
  // The estimated parameters and then the Derived, of `each` particles an island: [variable][island][particle].
  std::vector<std::vector<double>> report(std::size_t each);

  Sampler::Step move_step() const { return move_; }

  MoveKind kind;
  std::vector<Block> blocks;
  Sampler sampler;
  Monitors monitors = {};

 private:
  std::optional<Chain::Batch> batch_of(Particle& particle) const;
  void trace_moves(Particle& particle);
  Bool trace_block(Chain& chain, std::size_t index, const Scales& scales, Chain::Force* force) const;
  Records tick(Sampler::Step step, std::vector<double> row, double threshold = resample_never);

  const StaticTarget& target_;
  const SampleOptions& options_;
  Sampler::Step draw_, batch_, weigh_, move_, pick_, report_;
};

}  // namespace shoal::tempering
