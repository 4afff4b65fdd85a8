#pragma once
// The table of draws that a forecast starts from, checked against its model and data.

#include <shoal/algorithm/simulate/forecast.hpp>

#include "algorithm/common/row_outputs.hpp"
#include "algorithm/fit/fit_settings.hpp"

namespace shoal {

class ForecastDraws {
 public:
  // `model` has the rows of `data`, which are one unit's, and then those ahead.
  ForecastDraws(const BoundModel& model, const Data& data, const ForecastOptions& options, const FitSettings& fit);

  // These match a name exactly, since a model may have both a parameter r and a state R.
  bool has(const std::string& name) const;
  const std::vector<double>& column(const std::string& name) const;

  std::vector<bool> in_past;  // by parameter: whether the draws give its value at the data's rows
  std::vector<bool> ahead;    // by parameter: whether they also do at the rows ahead, since no scenario sets it
  std::vector<double> weights = {1};
  bool has_states = false;  // whether paths can start from the draws themselves
  std::vector<std::string> warnings;

 private:
  bool declares(const std::string& name) const;
  // A note is a column that describes the draws, such as their weight, and is not a variable of the model.
  bool has_note(const std::string& name) const { return has(name) && !declares(name); }
  void match_names();
  void check_parameters() const;
  void apply_scenario(const ParameterValues& set);
  void check_lacking(const ParameterValues& set);
  void read_weights();
  std::optional<std::string> mismatch_of_states(const Data& data, bool revised) const;

  const BoundModel& model_;
  Data table_;
};

// A model's observations in one unit's rows.
NamedColumns observed_in(const Outline& outline, const Data& data);

}  // namespace shoal
