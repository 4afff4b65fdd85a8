#pragma once
// The states and parameters that a forecast's paths start from.

#include <shoal/algorithm/simulate/forecast.hpp>

#include "algorithm/simulate/forecast_draws.hpp"
#include "algorithm/simulate/path_simulator.hpp"

namespace shoal {

// If the draws have states, the paths start from the draws themselves. Otherwise each draw has a particle filter that
// runs through the data, and the paths start from the filters' last particles.
class ForecastStart {
 public:
  // The first `past` rows of `model` are the data's.
  ForecastStart(const BoundModel& model, const ForecastDraws& draws, const ForecastOptions& options, std::size_t past,
                const RunOptions& run);

  // The filters, if there are any.
  const std::optional<BatchFilter>& batch() const { return batch_; }
  // Whether the paths have been given their starts.
  bool done() const { return done_; }

  // Filters the rows that are left, and then starts each path from a particle or draw, picked by its weight.
  void run(RunDriver& driver, PathSimulator& paths);
  // Adds the effective number of starts, the filters' device, and the warnings that their weights call for.
  void conclude(Forecast& result) const;
  // Adds fields to the forecast's record. The filters are left out once they are done.
  void serialize(Archive::Record& record);

 private:
  std::size_t particles() const { return batch_ ? batch_->sampler().options().particles : 1; }
  void filter_rows(std::size_t count);
  void start_paths(PathSimulator& paths, std::uint64_t seed);

  const BoundModel& model_;
  const ForecastDraws& draws_;
  std::vector<std::size_t> used_;  // the draws in use: all of them, or a sample if too many need a filter
  std::vector<double> shares_;     // their weights
  std::optional<BatchFilter> batch_;
  std::vector<double> ess_;  // by row of the data, averaged over the filters
  std::vector<std::size_t> low_ess_steps_;
  std::vector<std::string> warnings_;  // about the filters' method
  double effective_starts_ = INFINITY;
  bool done_ = false;
};

// The rows that a forecast goes through: `options.future`, or `options.horizon` more at the spacing of `data`.
Data rows_ahead(const Data& data, const ForecastOptions& options);

}  // namespace shoal
