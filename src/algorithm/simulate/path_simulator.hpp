#pragma once
// Unweighted paths through a model's rows, for simulate() and forecast().

#include <shoal/algorithm/simulate/simulate.hpp>

#include <shoal/engine/run_driver.hpp>
#include "algorithm/common/angles.hpp"

namespace shoal {

// A path's columns are the states, the observations, the derived quantities, and the parameters that differ between
// paths. `own` flags those parameters.
class PathSimulator {
 public:
  // If `first_row` is 0, the paths draw their own parameters from the prior, and then their initial states. Otherwise
  // the caller must write() both.
  PathSimulator(const BoundModel& model, const PathOptions& options, std::vector<double> parameters,
                std::vector<bool> own, std::size_t first_row, const RunOptions& run);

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
  void advance(std::size_t count);
  Schedule schedule(std::size_t first, std::size_t count) const;
  void advance_kept_paths(std::size_t first, std::size_t count);
  void keep_row();
  void check_rounding() const;
  Simulation result() const;

  const BoundModel& model_;
  PathOptions options_;
  std::vector<double> parameters_;
  std::vector<bool> own_;
  std::vector<std::size_t> own_places_;  // among the parameters, in the order of their columns
  std::size_t first_row_, next_row_;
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
