// Applying a fit's settings to a later run, and refusing what contradicts them.

#include <fmt/core.h>

#include <algorithm>
#include <shoal/support/error.hpp>

#include "algorithm/common/indices.hpp"
#include "algorithm/fit/fit_settings.hpp"
#include "data/data_table.hpp"
#include "engine/model_probe.hpp"
#include "model/declarations.hpp"
#include "model/declared_columns.hpp"
#include "model/row_needs.hpp"
#include "model/row_order.hpp"
#include "support/numbers.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace {

[[noreturn]] void refuse_setting(const std::string& fitted, const std::string& given) {
  throw InputError(
      fmt::format("the fit was made {}, so {} contradicts it: leave that out, or fit again", fitted, given));
}

bool same_name(std::string_view a, std::string_view b) { return detail::folded(a) == detail::folded(b); }

bool has_header(const Data& table, const std::string& header) {
  return std::ranges::any_of(table.names(), [&](const std::string& own) { return same_name(own, header); });
}

bool same_option_value(const std::string& a, const std::string& b) {
  const auto number = [](const std::string& text) {
    return text == "true" || text == "yes" ? 1 : text == "false" || text == "no" ? 0 : parse_number(text).value_or(NAN);
  };
  return a == b || number(a) == number(b);
}

// One unit's values of a covariate, with straight lines or steps between them.
class Covariate {
 public:
  Covariate(const Outline& outline, const Data& table, const std::string& name, const std::string& time,
            const std::string& unit_column, const std::string& unit)
      : between_(outline.needs->interpolations[std::ranges::find(outline.inputs, name) - outline.inputs.begin()]) {
    std::vector<std::size_t> own = consecutive(table.rows());
    if (!unit_column.empty() && table.has(unit_column)) {
      std::erase_if(own, [&, labels = table.labels(unit_column)](std::size_t row) { return labels[row] != unit; });
    }
    const Data rows = detail::in_time_order(table.select(own), time, "");
    times = detail::names_a_time_column(time) ? rows.times(time) : consecutive(rows.rows(), 1.0);
    values_ = rows.column(name);
  }

  double at(double time) const {
    const std::size_t next = std::ranges::upper_bound(times, time) - times.begin();
    if (next == 0 || next == times.size()) return next == 0 ? values_.front() : values_.back();
    if (between_ == Interpolation::Step) return values_[next - 1];
    return std::lerp(values_[next - 1], values_[next], (time - times[next - 1]) / (times[next] - times[next - 1]));
  }

  std::vector<double> times;

 private:
  Interpolation between_;
  std::vector<double> values_;
};

// The times at which two covariates must agree, if a model is to read the same values from both over its first `count`
// rows.
std::vector<double> times_to_compare(const Rows& rows, std::size_t count, bool interpolated, const Covariate& a,
                                     const Covariate& b) {
  std::vector<double> checked = rows.times();
  checked.resize(count);
  if (!interpolated) return checked;
  const double first = rows.row(0)[RowLayout::from], last = checked.back();
  std::vector<double> knots = {first, last};
  for (const Covariate* own : {&a, &b}) {
    std::ranges::copy_if(own->times, std::back_inserter(knots), [&](double t) { return t > first && t < last; });
  }
  std::ranges::sort(knots);
  // Two times between each pair of knots fix the line there, even if the covariate jumps at the knots.
  checked.clear();
  for (std::size_t k = 1; k < knots.size(); ++k) {
    if (knots[k] == knots[k - 1]) continue;
    for (const double share : {0.25, 0.75}) checked.push_back(std::lerp(knots[k - 1], knots[k], share));
  }
  return checked;
}

}  // namespace

void FitSettings::check_model(const Model& other) const {
  const std::string name = class_name(other);
  if (!model.empty() && model != name) {
    throw InputError(fmt::format(
        "the fit is of the model {}, not {}: fit this model, or give the draws as a plain table with a column for "
        "each parameter",
        model, name));
  }
  for (const std::string& parameter : parameters) {
    const auto is_it = [&](const detail::Declaration& own) {
      return own.role == detail::Role::Parameter && own.name == parameter;
    };
    if (std::ranges::any_of(declarations_of(other).all, is_it)) continue;
    throw InputError(
        fmt::format("the fit is of another model named {}, which has the parameter {}: fit this one", name, parameter));
  }
}

void FitSettings::check_dynamics(const BoundModel& other, const DataOptions& options) const {
  if (!has_fitted_variables(other) || !has_fitted_columns(other)) return;
  BoundModel whole = other;
  try {
    if (rows.size() > 1) whole = other.with_rows(other.data(), options);
  } catch (const InputError&) {
    return;  // The fit's record covers a whole panel, but only this unit's rows can be read.
  }
  if (const std::optional<std::string> change = departure_from(dynamics_, whole)) {
    throw InputError(
        fmt::format("the fit is of another model named {}, since {}: fit this one, or give the draws as a plain table",
                    model, *change));
  }
}

void FitSettings::check_options(const BoundModel& other) const {
  const auto name_of = [](const auto& pair) { return pair.first; };
  const ModelOptions& given = declarations_of(other.model()).given_options;
  for (const auto& [name, value] : other.outline().options) {
    const auto fitted = std::ranges::find(options, name, name_of);
    const bool is_given = std::ranges::count(given, name, name_of) > 0;
    const std::string now = option_name("option", fmt::format("{}={}", name, value));
    if (fitted == options.end()) {
      if (is_given && knows_data && !lists_defaults) refuse_setting("with the default of " + name, now);
      continue;
    }
    if (same_option_value(fitted->second, value)) continue;
    const std::string then = "with " + option_name("option", name + '=' + fitted->second);
    if (is_given) refuse_setting(then, now);
    throw InputError(fmt::format(
        "the fit was made {}, but this model has {}: construct it with make_model<{}>(model_options_of(fit))", then,
        value, other.outline().name));
  }
}

Data FitSettings::with_columns(Data table) const {
  for (const auto& [name, header] : columns) {
    const auto is_it = [&name = name](const auto& alias) { return same_name(alias.first, name); };
    if (has_header(table, header) && std::ranges::none_of(table.table().aliases, is_it)) table.alias(name, header);
  }
  return table;
}

Data FitSettings::with_checked_columns(const Data& data) const {
  for (const auto& [name, index] : knows_data ? data.table().aliases : decltype(data.table().aliases)()) {
    const auto is_it = [&name = name](const auto& column) { return same_name(column.first, name); };
    const auto chosen = std::ranges::find_if(columns, is_it);
    const std::string &fitted = chosen == columns.end() ? name : chosen->second,
                      &given = data.table().columns[index].name;
    // A later file may call the same column something else.
    if (same_name(fitted, given) || !has_header(data, fitted)) continue;
    refuse_setting(fmt::format("with {} from the column {}", name, fitted),
                   option_name("column", fmt::format("{}={}", name, given)));
  }
  return with_columns(data);
}

DataOptions FitSettings::completed(DataOptions given, const Data& data) const {
  if (!knows_data) return given;
  const bool timed = detail::names_a_time_column(time);
  if (given.time.empty() && timed && !data.has(time)) {
    throw InputError(fmt::format("the fit took its times from the column {}, which the data lacks: name theirs with {}",
                                 time, option_name("time")));
  }
  if (given.time.empty()) given.time = time;
  const bool is_renamed = timed && !data.has(time) && detail::names_a_time_column(given.time);
  if (!same_name(given.time, time) && !is_renamed && (timed || detail::names_a_time_column(given.time))) {
    refuse_setting(timed ? "with " + option_name("time", time) : "with its rows at times 1, 2, 3...",
                   option_name("time", given.time));
  }
  if (!timed) given.time = time.empty() ? given.time : time;
  const bool has_dates = timed && data.holds_dates(given.time);
  if (dates && *dates != has_dates) {
    throw InputError(fmt::format("the fit's times are {}, but those in the column {} are not",
                                 *dates ? "dates" : "numbers", given.time));
  }

  if (start && given.start && *given.start != *start) {
    refuse_setting("with " + option_name("start", format_time(*start, has_dates)),
                   option_name("start", format_time(*given.start, has_dates)));
  }
  if (start) given.start = start;

  if (!unit.empty() && data.has(unit)) {
    if (given.unit.empty()) given.unit = unit;
    if (!same_name(given.unit, unit))
      refuse_setting("with " + option_name("unit", unit), option_name("unit", given.unit));
  }

  if (!given.inputs.names().empty()) {
    given.inputs = with_columns(given.inputs);
  } else if (!inputs_file.empty()) {
    throw InputError(
        fmt::format("the fit took its inputs from {}: give them in {}", inputs_file, option_name("inputs")));
  } else {
    given.inputs = inputs_table(given);
  }
  for (const auto& [name, values] : inputs_) {
    if (given.inputs.has(name)) continue;
    throw InputError(fmt::format("the fit took {} from its table of inputs, but the one of {} lacks it", name,
                                 option_name("inputs")));
  }
  return given;
}

void FitSettings::check_start(const BoundModel& other) const {
  if (!knows_data || start) return;
  const std::span<const double> first = other.rows().row(0);
  // Version 0.1 did not record a start that was the model's own.
  const std::optional<double> own = lists_defaults ? std::nullopt : other.outline().start;
  if (first[RowLayout::from] == own.value_or(first[RowLayout::to])) return;
  refuse_setting("with no " + option_name("start"),
                 "a start at " + format_time(first[RowLayout::from], other.rows().dates));
}

void FitSettings::check_inputs(const BoundModel& other, const Data& data, const DataOptions& options) const {
  const Outline& outline = other.outline();
  const std::string& label = other.rows().units.front();
  const std::size_t count = rows.at(unit.empty() ? "" : label).count;
  DataOptions fitted = options;
  fitted.inputs = detail::with_positions(outline, inputs_table(options));
  const Data inputs = detail::with_positions(outline, options.inputs);
  for (std::size_t i = 0; i < outline.inputs.size(); ++i) {
    const std::string& name = outline.inputs[i];
    const bool was_separate = fitted.inputs.has(name);
    if (!options.inputs.has(name) || !(was_separate || (inputs_file.empty() && data.has(name)))) continue;
    const Covariate now(outline, inputs, name, detail::time_column_of_inputs(options), options.unit, label);
    const Covariate then = was_separate ? Covariate(outline, fitted.inputs, name, detail::time_column_of_inputs(fitted),
                                                    options.unit, label)
                                        : Covariate(outline, data, name, options.time, "", "");
    for (const double when :
         times_to_compare(other.rows(), count, outline.interpolated[i] || other.rows().follows_time(i), now, then)) {
      const double a = then.at(when), b = now.at(when);
      if (std::abs(a - b) <= 1e-9 * (std::abs(a) + std::abs(b))) continue;
      throw InputError(fmt::format(
          "the fit had {} = {:.6g} at time {}, so {} contradicts it with {:.6g}: change the inputs only after "
          "the last row that was fitted, or fit again",
          name, a, format_time(when, other.rows().dates), option_name("inputs"), b));
    }
  }
}

}  // namespace shoal
