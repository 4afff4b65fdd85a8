#include "algorithm/simulate/forecast_draws.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <shoal/algorithm/filter/panel.hpp>
#include <shoal/support/digest.hpp>

#include "algorithm/common/unit_parameters.hpp"
#include "data/data_table.hpp"
#include "model/declarations.hpp"
#include "support/lists.hpp"
#include "support/numbers.hpp"
#include "support/option_name.hpp"
#include "support/recorded_options.hpp"

namespace shoal {
namespace {

// The names of notes: the time of the draws' states, a digest of the data that they were fitted to, and their weights.
constexpr const char *state_time = "(time)", *state_data = "(data)", *draw_weight = "(weight)";

// A digest of the observations that fits in a double, and does not depend on the order of their columns.
double digest_of_columns(NamedColumns observed) {
  std::ranges::sort(observed, {}, &NamedColumns::value_type::first);
  for (auto& [name, values] : observed)
    std::ranges::replace_if(
        values, [](double y) { return std::isnan(y); }, NAN);
  Archive archive;
  archive(observed);
  return static_cast<double>(digest_of(archive.bytes()) >> 12);
}

// The parameters that a fit held fixed, from its attribute "held": "a = 1, b = 2 and c = 3". The attribute is there
// even when only one group of the fit was read.
ParameterValues held_in(const Dataset& fit) {
  ParameterValues held;
  const std::string* attribute = text_attribute(fit, "held");
  std::string_view rest = attribute != nullptr ? std::string_view(*attribute) : "";
  for (std::size_t equals = 0; (equals = rest.find(" = ")) != std::string_view::npos;) {
    const std::size_t end = std::min(rest.find_first_of(", ", equals + 3), rest.size());
    if (const auto value = parse_number(rest.substr(equals + 3, end - equals - 3))) {
      held.emplace_back(rest.substr(0, equals), *value);
    }
    rest.remove_prefix(std::min(rest.size(), end + (rest.substr(end).starts_with(", ") ? 2 : 5)));
  }
  return held;
}

}  // namespace

NamedColumns observed_in(const Outline& outline, const Data& data) {
  NamedColumns observed;
  for (const std::string& name : outline.observations) observed.emplace_back(name, data.column(name));
  return observed;
}

ForecastDraws::ForecastDraws(const BoundModel& model, const Data& data, const ForecastOptions& options,
                             const FitSettings& fit)
    : model_(model), table_(options.draws) {
  const Outline& outline = model.outline();
  match_names();
  for (const std::string& name : outline.parameter_names()) in_past.push_back(has(name));
  ahead = in_past;
  if (table_.names().empty()) return;
  if (table_.rows() == 0) throw InputError("the table of draws has no rows");
  const bool has_parameters = std::ranges::count(in_past, true) > 0;
  const auto absent = std::ranges::find_if_not(outline.states, [&](const std::string& name) { return has(name); });
  has_states = absent == outline.states.end();
  check_parameters();
  if (!has_states && !has_parameters) {
    throw InputError(fmt::format("the draws have none of the parameters of {} ({}), and lack its state {}",
                                 outline.name, listed(outline.parameter_names()), *absent));
  }
  check_lacking(options.set);
  apply_scenario(options.set);
  read_weights();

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

bool ForecastDraws::has(const std::string& name) const {
  return table_.table().find(name) < table_.table().columns.size();
}

const std::vector<double>& ForecastDraws::column(const std::string& name) const {
  const std::vector<double>& values = table_.column(name);
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (!std::isfinite(values[row])) throw InputError(table_.where(row, name) + ": a draw must be a finite number");
  }
  return values;
}

bool ForecastDraws::declares(const std::string& name) const {
  return declarations_of(model_.model()).taken.contains(name);
}

// Renames each variable's column to the model's exact name. A header that a user typed may differ in case, and a unit's
// own parameter, such as `beta[Hull]`, takes the place of `beta`.
void ForecastDraws::match_names() {
  const Outline& outline = model_.outline();
  const std::string& unit = model_.rows().units.front();
  std::map<std::string, std::vector<std::string>> typed;
  for (const std::string& header : table_.names()) {
    if (!table_.table().fit && !declares(header)) typed[detail::folded(header)].push_back(header);
  }
  const auto match = [&](const std::string& name) {
    const auto headers = typed.find(detail::folded(name));
    if (has(name) || headers == typed.end() || headers->second.size() != 1) return;
    table_.rename(headers->second.front(), name);
    typed.erase(headers);
  };
  for (const std::string& name : outline.parameter_names()) {
    match(name);
    if (unit.empty() || declares(unit_name(name, unit))) continue;
    if (has(unit_name(name, unit))) table_.add(name, column(unit_name(name, unit)));
  }
  for (const std::string& name : outline.states) match(name);
  if (!declares("weight")) match("weight");
}

void ForecastDraws::check_parameters() const {
  const std::vector<std::string> headers = table_.names();
  for (std::size_t i = 0; i < in_past.size(); ++i) {
    const ParameterOutline& parameter = model_.outline().parameters[i];
    if (in_past[i]) {
      const std::vector<double>& values = column(parameter.name);
      for (std::size_t row = 0; row < values.size(); ++row) {
        if (values[row] >= parameter.lower && values[row] <= parameter.upper) continue;
        throw InputError(fmt::format("{}: the parameter must be from {} to {}, but it is {}",
                                     table_.where(row, parameter.name), parameter.lower, parameter.upper, values[row]));
      }
      continue;
    }
    std::vector<std::string> by_unit;
    std::ranges::copy_if(headers, std::back_inserter(by_unit), [&](const std::string& header) {
      return !declares(header) && is_unit_name(header, parameter.name);
    });
    if (by_unit.empty()) continue;
    throw InputError(fmt::format("the draws have {} only for units of a panel, as {}: name one of those with {} and {}",
                                 parameter.name, listed(by_unit), option_name("unit"), option_name("only")));
  }
}

// A parameter that the draws lack takes its default. That is an error if the draws have an unknown column, which may be
// the parameter misspelt, and otherwise a warning.
void ForecastDraws::check_lacking(const ParameterValues& set) {
  const Outline& outline = model_.outline();
  std::vector<bool> given = in_past;
  for (const auto& [name, value] : set) {
    for (const std::size_t place : outline.find_parameters(name)) given[place] = true;
  }
  std::vector<std::string> lacking, unknown;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (!given[i] && outline.parameters[i].has_prior) lacking.push_back(outline.parameters[i].name);
  }
  if (lacking.empty()) return;
  const std::vector<std::string> usual = {"",          "weight",    "chain",    "draw",
                                          "iteration", draw_weight, state_time, state_data};
  for (const std::string& header : table_.names()) {
    if (!table_.table().fit && !declares(header) && std::ranges::count(usual, header) == 0) unknown.push_back(header);
  }
  if (!unknown.empty()) {
    throw InputError(fmt::format("the draws lack {}, and have {}, which {} does not: rename the columns, or use {}",
                                 listed(lacking), listed(unknown), outline.name, option_name("set")));
  }
  warnings.push_back(fmt::format("the draws lack {}, so the model's default is used", listed(lacking)));
}

// A parameter that is both drawn and set is a scenario: the draws hold over the data, and the set value after it.
void ForecastDraws::apply_scenario(const ParameterValues& set) {
  const Outline& outline = model_.outline();
  for (const auto& [name, value] : set) {
    for (const std::size_t place : outline.find_parameters(name)) ahead[place] = false;
  }
  for (std::size_t i = 0; i < ahead.size(); ++i) {
    const ParameterOutline& parameter = outline.parameters[i];
    if (Support::is_joint(parameter.kind) && ahead[i] != ahead[parameter.array_first]) {
      throw InputError(
          fmt::format("{} and the rest of its array are constrained together, so set them together", parameter.name));
    }
    if (in_past[i] && !ahead[i] && parameter.read_at_start && !parameter.read_later && outline.derived.empty()) {
      warnings.push_back(
          fmt::format("setting {} changes nothing: a scenario changes only the future, and only initial() reads it",
                      parameter.name));
    }
  }
}

void ForecastDraws::read_weights() {
  const Outline& outline = model_.outline();
  const bool names_data =
      std::ranges::count(outline.observations, "weight") + std::ranges::count(outline.inputs, "weight") > 0;
  if (names_data && has("weight") && !has_note(draw_weight)) {
    throw InputError(fmt::format(
        "the draws' column weight may be the variable of {} or the draws' weights: name it (weight), or remove it",
        outline.name));
  }
  weights = has_note(draw_weight) ? column(draw_weight)
            : has_note("weight")  ? column("weight")
                                  : std::vector<double>(table_.rows(), 1);
  if (std::ranges::min(weights) < 0 || std::ranges::max(weights) == 0) {
    throw InputError("the draws' weights must be at least 0, and not all 0");
  }
}

// Why the draws' states are not those at the data's last row, or nothing if they are.
std::optional<std::string> ForecastDraws::mismatch_of_states(const Data& data, bool revised) const {
  const Rows& rows = model_.rows();
  const double last = rows.row(data.rows() - 1)[RowLayout::to];
  if (has_note(state_time) && format_time(column(state_time)[0], rows.dates) != format_time(last, rows.dates)) {
    return fmt::format("the draws' states are at time {}, but the data ends at {}",
                       format_time(column(state_time)[0], rows.dates), format_time(last, rows.dates));
  }
  revised |= has_note(state_data) && column(state_data)[0] != digest_of_columns(observed_in(model_.outline(), data));
  if (!revised) return std::nullopt;
  return "the data has been revised: the draws' states were fitted to other observations or covariates";
}

Data draws_of(const Dataset& fit) {
  const auto has_group = [&](const char* name) {
    return std::ranges::count(fit.groups(), name, &Dataset::Group::name) > 0;
  };
  const bool is_point = has_group("estimate") && !has_group("posterior");
  const Dataset::Group& posterior = fit.group(is_point ? "estimate" : "posterior");
  NamedColumns drawn;
  bool has_paths = false;
  for (const Dataset::Variable& variable : posterior.variables()) {
    std::vector<std::string> over = variable.dimensions;
    const bool timed = !over.empty() && over.back() == "time";
    const auto is_draw = [](const std::string& name) {
      return name == "chain" || name == "draw" || name == "particle";
    };
    if ((std::erase_if(over, is_draw) == 0 && !is_point) || over.size() != (timed ? 1 : 0)) continue;
    const std::size_t length = timed ? posterior.dimension("time").size() : 1;
    std::vector<double>& last = drawn.emplace_back(variable.name, variable.values.size() / length).second;
    for (std::size_t i = 0; i < last.size(); ++i) last[i] = variable.values[(i + 1) * length - 1];
    has_paths |= timed;
  }
  if (drawn.empty() || drawn.front().second.empty()) throw InputError("the group \"posterior\" holds no draws");

  // The model's variables come last, so that they replace any note of the same name.
  Data table(detail::DataTable{.fit = std::make_shared<const Dataset>(settings_in(fit))});
  const auto add_constant = [&, rows = drawn.front().second.size()](const std::string& name, double value) {
    table.add(name, std::vector(rows, value));
  };
  if (has_paths) add_constant(state_time, posterior.dimension("time").values.back());
  if (has_paths && has_group("observed_data")) {
    NamedColumns observed;
    for (const Dataset::Variable& column : fit.group("observed_data").variables()) {
      observed.emplace_back(column.name, column.values);
    }
    add_constant(state_data, digest_of_columns(std::move(observed)));
  }
  for (const auto& [name, values] : drawn) table.add(name, values);
  for (const auto& [name, value] : held_in(fit)) add_constant(name, value);
  if (!has_group("constant_data")) return table;
  for (const Dataset::Variable& held : fit.group("constant_data").variables()) {
    if (held.dimensions.empty()) add_constant(held.name, held.values.front());
  }
  return table;
}

ModelOptions model_options_of(const Dataset& fit) { return FitSettings(fit).options; }

}  // namespace shoal
