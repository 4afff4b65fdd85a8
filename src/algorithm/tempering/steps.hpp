#pragma once
// The traced steps of sample(), with the layout of their columns, inputs and monitors.

#include <shoal/algorithm/tempering/sample.hpp>

namespace shoal::tempering {

// Coordinates that one of the library's moves changes together.
struct ParameterBlock {
  std::vector<std::size_t> coordinates;
  double step_size = 0;  // as tuned so far
};

// The particles' present target: the prior, times the likelihood of the rows before `first_row`, times that of the next
// `rows` raised to `temperature`.
struct TemperedRows {
  double temperature = 0;
  std::size_t first_row = 0, rows = 0;
};

// The inputs of one tick of moves.
struct MoveRequest {
  std::size_t moves = 0;
  bool first = false;           // whether this is the first tick of its stage
  bool resamples = false;       // whether the first tick resamples whatever the ESS
  bool varied = false;          // whether most step sizes are cut by a random factor
  double next_rise = 0;         // waste-free: the rise in temperature that the states are weighed for
  std::span<const double> sds;  // of each coordinate, then of the log-likelihood
};

// The cost in operations of the log posterior, with or without its gradient.
double evaluation_cost(const StaticTarget& target, bool with_gradient);

// The sampler and its steps. Each function runs one tick, whose first monitor is the log-likelihood.
class TracedSteps {
 public:
  // The places of the monitors of move(). `distance` and `acceptance` are each the first of several.
  struct Monitors {
    std::size_t movable;     // 0 for a particle that was drawn too near a bound to move: see Chain::metropolis()
    std::size_t unmoved;     // 1 for a particle that is where the stage began
    std::size_t distance;    // from there, in each coordinate and then the log-likelihood: 1 on average for a new draw
    std::size_t acceptance;  // by each block
    std::size_t accepted;    // the proposals accepted; the next monitor is the proposals made
  };

  TracedSteps(const StaticTarget& target, const SampleOptions& options, std::size_t islands);

  void draw_prior();
  // Evaluates the likelihood of a new batch, and gives a weight of 0 to each particle for which it is 0.
  Records begin_batch(const TemperedRows& at);
  // The number of particles at which a solver failed or the arithmetic overflowed, straight after begin_batch().
  std::size_t failed_solves() const;
  Records weigh(double rise);
  // `normals` has, for each island, the mean and Cholesky factor of each block.
  void set_scales(std::span<const double> normals) { sampler.set_filter_inputs(normals); }
  Records move(const TemperedRows& at, const MoveRequest& request);
  // Waste-free: each chain becomes one of its states, chosen by their weights, and takes their mean weight.
  Records pick(std::size_t moves);
  // The estimated parameters and then the Derived, of `each` particles an island: [variable][island][particle].
  std::vector<std::vector<double>> report(std::size_t each);

  Sampler::Step move_step() const { return move_; }

  MoveKind kind;
  std::vector<ParameterBlock> blocks;
  Sampler sampler;
  Monitors monitors = {};

 private:
  std::optional<Chain::Batch> batch_of(Particle& particle) const;
  void trace_moves(Particle& particle);
  Bool trace_block(Chain& chain, std::size_t index, const Scales& scales, Chain::Force* force) const;
  Records tick(Sampler::Step step, std::vector<double> row, double threshold = resample_never);

  const StaticTarget& target_;
  const SampleOptions& options_;
  bool may_fail_;
  Sampler::Step draw_, batch_, weigh_, move_, pick_, report_;
};

}  // namespace shoal::tempering
