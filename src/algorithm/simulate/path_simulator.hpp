#pragma once
// Unweighted paths through a model's rows, for simulate() and forecast().

#include <shoal/algorithm/simulate/simulate.hpp>

#include <shoal/engine/run_driver.hpp>
#include "algorithm/common/angles.hpp"
#include "algorithm/simulate/scenario.hpp"

namespace shoal {

// Which rows the paths go through, and with what parameters.
struct PathPlan {
  std::vector<double> parameters;
  std::vector<bool> own;      // by parameter: whether each path has its own value, which the caller must write()
  bool from_prior = false;    // whether the paths draw those from the prior instead
  std::size_t first_row = 0;  // If it is not 0, the caller must also write() the states at the row before.
  std::size_t unit = 0;
  bool gaps = false;  // whether an observation is missing wherever it is in the rows
  Scenario scenario;
};

// A path's columns are the states, the observations, the derived quantities, and the parameters that differ between
// paths.
class PathSimulator {
 public:
  PathSimulator(const BoundModel& model, const PathOptions& options, PathPlan plan, const RunOptions& run);

  const Sampler& sampler() const { return sampler_; }
  const EstimateList& estimates() const { return estimates_; }  // at the rows so far
  // Sets a variable in every path, a piece at a time to bound the memory. `give` fills the values of the paths from
  // `first` on.
  void write(const std::string& variable, const std::function<void(std::size_t first, std::span<double>)>& give);

  // Simulates the rows that are left, and saves the finished run.
  Simulation run(RunDriver& driver);
  void serialize(Archive& archive);

 private:
  void add_steps(Sampler& sampler, bool keeps);
  Vector parameters_of(Particle& path) const;
  void advance(std::size_t count);
  Schedule schedule(std::size_t first, std::size_t count) const;
  void advance_kept_paths(std::size_t first, std::size_t count);
  void keep_row();
  void check_rounding() const;
  Simulation result() const;

  const BoundModel& model_;
  PathOptions options_;
  PathPlan plan_;
  std::vector<std::size_t> own_places_;  // among the parameters, in the order of their columns
  std::size_t end_row_, next_row_;
  std::vector<std::string> reported_;
  Angles angles_;
  Sampler sampler_;
  std::map<std::string, std::size_t> columns_;  // by name
  Sampler::Step start_ = 0, advance_ = 0;
  // A path's draws depend only on its number, so this small sampler repeats the first paths of the large one, which can
  // then stay on the device. It gathers many rows in its history before each copy to the host.
  std::optional<Sampler> kept_paths_;
  EstimateList estimates_;
  std::vector<std::vector<double>> kept_;  // [variable][row][path]
};

}  // namespace shoal
