#pragma once
// Unweighted paths through a model's rows, for simulate() and forecast().

#include <shoal/algorithm/simulate/simulate.hpp>
#include <shoal/engine/sampler.hpp>

#include "algorithm/common/angles.hpp"

namespace shoal {

// A path has the states, the observations, the Derived, and the parameters that are its own.
class PathSimulator {
 public:
  // From row 0, paths draw their `own` parameters from the prior and then start. From a later row, write() gives them
  // their states and own parameters.
  PathSimulator(const BoundModel& model, const PathOptions& options, std::vector<double> parameters,
                std::vector<bool> own, std::size_t first_row, const RunOptions& run);

  const Sampler& sampler() const { return sampler_; }
  const EstimateList& estimates() const { return estimates_; }  // at the rows so far
  // It goes piece by piece, and `give` sets the values of the paths from `first` on.
  void write(const std::string& variable, const std::function<void(std::size_t first, std::span<double>)>& give);

  // Simulates the rows that are left, calling `between` whenever the run could be saved.
  Simulation run(const std::function<void()>& between);
  void serialize(Archive& archive);

 private:
  void add_steps(Sampler& sampler, bool keeps);
  void advance(std::size_t count);
  Schedule schedule(std::size_t first, std::size_t count) const;
  void advance_twin(std::size_t first, std::size_t count);
  void keep_row();
  void check_rounding() const;

  const BoundModel& model_;
  PathOptions options_;
  std::vector<double> parameters_;
  std::vector<bool> own_;
  std::size_t first_row_, next_row_;
  std::vector<std::string> reported_;
  Angles angles_;
  Sampler sampler_;
  std::map<std::string, std::size_t> columns_;  // by name
  Sampler::Step start_ = 0, advance_ = 0;
  // Draws have addresses, so a small sampler repeats the first paths of a large one, which then stays on the device.
  // It keeps many rows in its history for each return to the host.
  std::optional<Sampler> twin_;
  EstimateList estimates_;
  std::vector<std::vector<double>> kept_;  // [variable][row][path]
};

}  // namespace shoal
