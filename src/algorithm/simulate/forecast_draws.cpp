#include "algorithm/simulate/forecast_draws.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "data/data_table.hpp"
#include "support/recorded_options.hpp"

namespace shoal {

NamedColumns observed_in(const Outline& outline, const Data& data) {
  NamedColumns observed;
  for (const std::string& name : outline.observations) observed.emplace_back(name, data.column(name));
  return observed;
}

ForecastDraws::ForecastDraws(const BoundModel& model, const Data& data, const ForecastOptions& options,
                             const FitSettings& fit)
    : ParameterDraws(model, options.draws, options.set, model.rows().units.front(), true) {
  if (!has_draws(table_)) return;
  const bool has_parameters = std::ranges::count(in_table, true) > 0;
  has_states = std::ranges::all_of(model.outline().states, [&](const std::string& name) { return has(name); });
  warn_of_idle_settings();

  const std::optional<bool> same_rows = fit.has_fitted_rows(model, data);
  if (same_rows.value_or(false)) {
    fit.check_inputs(model, data, options.data);
    fit.check_dynamics(model, options.data);
  }
  const bool revised = !same_rows.value_or(true);
  const std::optional<std::string> mismatch =
      has_states ? mismatch_of_states(data, revised || !fit.has_fitted_columns(model)) : std::nullopt;
  if (mismatch && !has_parameters) throw InputError(*mismatch);
  if (mismatch) {
    warnings.push_back(*mismatch + ", so only their parameters are used, and the data is filtered anew");
  } else if (revised) {
    warnings.emplace_back(
        "the data is revised, or is not the fit's: the parameters were fitted to other observations or covariates");
  }
  // The draws' states cannot be checked against the data if they are from version 0.1, which did not record the
  // covariates, or if the model has gained a variable since the fit. The data is then filtered again.
  const bool unchecked = table_.table().fit && text_attribute(*table_.table().fit, "estimated") &&
                         !(same_rows && fit.has_fitted_variables(model));
  if (mismatch || (unchecked && has_parameters)) has_states = false;
}

// A parameter that is both in the table and set is a scenario: the draws hold over the data, and the set value after
// it.
void ForecastDraws::warn_of_idle_settings() {
  const Outline& outline = model_.outline();
  for (std::size_t i = 0; i < drawn.size(); ++i) {
    const ParameterOutline& parameter = outline.parameters[i];
    if (in_table[i] && !drawn[i] && parameter.read_at_start && !parameter.read_later && outline.derived.empty()) {
      warnings.push_back(
          fmt::format("setting {} changes nothing: a scenario changes only the future, and only initial() reads it",
                      parameter.name));
    }
  }
}

// Why the draws' states are not those at the data's last row, or nothing if they are.
std::optional<std::string> ForecastDraws::mismatch_of_states(const Data& data, bool revised) const {
  const Rows& rows = model_.rows();
  const double last = rows.row(data.rows() - 1)[RowLayout::to];
  if (has_note(state_time_note) &&
      format_time(column(state_time_note)[0], rows.dates) != format_time(last, rows.dates)) {
    return fmt::format("the draws' states are at time {}, but the data ends at {}",
                       format_time(column(state_time_note)[0], rows.dates), format_time(last, rows.dates));
  }
  revised |= has_note(state_data_note) &&
             column(state_data_note)[0] != digest_of_observations(observed_in(model_.outline(), data));
  if (!revised) return std::nullopt;
  return "the data has been revised: the draws' states were fitted to other observations or covariates";
}

}  // namespace shoal
