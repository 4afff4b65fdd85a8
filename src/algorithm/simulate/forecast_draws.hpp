#pragma once
// The table of draws that a forecast starts from, checked against its model and data.

#include <shoal/algorithm/simulate/forecast.hpp>

#include "algorithm/common/row_outputs.hpp"
#include "algorithm/fit/parameter_draws.hpp"

namespace shoal {

// The table gives the parameters that are `in_table` at the data's rows, and those that are `drawn` at the rows ahead.
class ForecastDraws : public ParameterDraws {
 public:
  // `model` has the rows of `data`, which are one unit's, and then those ahead.
  ForecastDraws(const BoundModel& model, const Data& data, const ForecastOptions& options, const FitSettings& fit);

  bool has_states = false;  // whether paths can start from the draws themselves

 private:
  void warn_of_idle_settings();
  std::optional<std::string> mismatch_of_states(const Data& data, bool revised) const;
};

// A model's observations in one unit's rows.
NamedColumns observed_in(const Outline& outline, const Data& data);

}  // namespace shoal
