#include "command/session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "data/data_table.hpp"
#include "io/formats.hpp"
#include "model/declarations.hpp"
#include "model/declared_columns.hpp"
#include "model/row_order.hpp"
#include "support/lists.hpp"
#include "support/option_name.hpp"

namespace shoal::command {

std::string value_for_table(const std::vector<std::string>& values, const std::string& table) {
  std::string general, own;
  for (const std::string& value : values) {
    const std::size_t equals = value.find('=');
    if (equals == std::string::npos) {
      general = value;
      continue;
    }
    const std::string name = stripped(value.substr(0, equals));
    if (name != "data" && name != "inputs" && name != "future" && name != "from") {
      throw InputError(fmt::format("'{}' names no table: those are data, inputs, future and from", value));
    }
    if (name == table) own = stripped(value.substr(equals + 1));
  }
  return own.empty() ? general : own;
}

void Session::add_data_options() {
  // These options can have a comma as their value, so their values are not split at commas.
  const auto unsplit = [](std::vector<std::string>& values) {
    return Option::Custom{&values, [&values](const Option& option) { values = option.given; }};
  };
  table.add("data", &data_source.path, "FILE", "a CSV file, whose columns are matched by name");
  table.add("column", &columns, "NAME=HEADER", "read the model's NAME from the column HEADER");
  table.add("decimal", unsplit(decimals), "[TABLE=]MARK", "the decimal mark: auto (the default), point or comma");
  table.add("encoding", unsplit(encodings), "[TABLE=]NAME",
            "such as windows-1252 or UTF-16 (default UTF-8); TABLE is data, inputs, future or from");
}

void Session::add_time_options() {
  table.add("time", &time, "COLUMN", "the column of times or dates; by default, or with none, rows are at 1, 2, 3...");
  table.add("start", &start, "T", "the time of the initial state; by default the model's, or else the first row's");
  table.add("inputs", &inputs_source.path, "FILE", "covariates at times of their own, which are interpolated");
}

CsvOptions Session::csv_options(const Source& source) {
  const std::string mark = value_for_table(decimals, source.name);
  return {.decimal = parse_decimal_mark(mark.empty() ? "auto" : mark),
          .warn = [this](const std::string& warning) { warn_at_once({warning}); },
          .encoding = value_for_table(encodings, source.name),
          .should_stop = front.should_stop};
}

// Each file is read once, since it may be a pipe.
const Data& Session::table_as_read(Source& source) {
  if (!source.table) source.table = read_csv(source.path, csv_options(source));
  return *source.table;
}

bool Session::from_is_a_fit() { return from_fit || (!from_source.table && io::is_result_file(from_source.path)); }

bool Session::is_in_other_table(const std::string& header) {
  return std::ranges::any_of(std::array{&inputs_source, &future_source, &from_source}, [&](Source* source) {
    return has(*source) && !(source == &from_source && from_is_a_fit()) && table_as_read(*source).has(header);
  });
}

// A header that the table lacks is an error. If it were ignored, a typing mistake would silently read the column that
// has the model's own name.
void Session::apply_columns(Data& rows, bool is_data) {
  const Data original = rows;
  for (const auto& [variable, header] : columns) {
    if (original.has(header) || (is_data && !is_in_other_table(header))) rows.alias(variable, header);
  }
}

Data Session::read_table(Source& source) {
  Data rows = table_as_read(source);
  apply_columns(rows, &source == &data_source);
  if (units_of_arrays_.empty() || &source == &from_source) return rows;
  const std::string times =
      &source == &inputs_source ? detail::time_column_of_inputs({.time = time, .inputs = rows}) : time;
  return detail::side_by_side(declarations_of(*model_), rows, times, units_of_arrays_).value_or(rows);
}

const Data& Session::data() {
  if (!has(data_source)) throw InputError(fmt::format("{} needs {}", name, option_name("data", "FILE")));
  if (!data_) data_ = read_table(data_source);
  return *data_;
}

const Model& Session::model() {
  if (model_) return *model_;
  const Data rows = data_ || (has(data_source) && data_source.path != "-") ? data() : Data();
  construct_model(rows);
  check_column_names(rows);
  if (table.of(&unit) != nullptr) put_units_side_by_side(rows);
  if (data_ && reads_observations) warn_of_empty_columns();
  return *model_;
}

void Session::construct_model(const Data& rows) {
  const Data ordered = detail::in_time_order(rows, time, unit);
  const detail::Construction construction(model_options, fitted_data ? *fitted_data : ordered);
  model_ = front.construct();
}

// If the table's units are the elements of the model's arrays, they make one series and not a panel.
void Session::put_units_side_by_side(const Data& rows) {
  const detail::Declarations& declared = declarations_of(*model_);
  const detail::Declaration* array = detail::array_in_one_column(declared, rows);
  if (array == nullptr) return;
  if (unit.empty() && reads_observations) {
    throw InputError(fmt::format(
        "{} has one column for the whole array {}: give {} to say which element each line is of, or give it the "
        "columns {} and so on",
        data_source.path, array->name, option_name("unit", "COLUMN"), declared.names[array->role][array->first]));
  }
  std::optional<Data> series = unit.empty() ? std::nullopt : detail::side_by_side(declared, rows, time, unit);
  if (!series) return;
  data_ = std::move(series);
  element_labels_ = detail::element_labels(declared, *array);
  units_of_arrays_ = std::exchange(unit, {});
  construct_model(rows);  // The lines that the model of a series is made from must be in order of time.
}

Data Session::like_data(const Data& rows) const {
  return units_of_arrays_.empty() ? rows : detail::one_under_another(rows, units_of_arrays_, element_labels_);
}

// A name in `columns` that the model lacks is an error, for the same reason as a header that the table lacks.
void Session::check_column_names(const Data& rows) {
  const detail::Declarations& declared = declarations_of(*model_);
  for (const auto& [variable, header] : columns) {
    const auto is_it = [key = detail::folded(variable)](const std::string& own) { return detail::folded(own) == key; };
    const std::array<std::string, 4> others = {time, unit, "time", "weight"};
    if (std::ranges::any_of(declared.taken, is_it) || std::ranges::any_of(others, is_it)) continue;
    const BoundModel traced(*model_, rows, {}, DataUse::Describe);
    if (declared.asked_for_columns) return;
    throw InputError(fmt::format("{}: {} reads no column named '{}'",
                                 option_name("column", fmt::format("{}={}", variable, header)), traced.outline().name,
                                 variable));
  }
}

// A fit to a column with no values returns the prior, and looks as if it had converged.
void Session::warn_of_empty_columns() {
  std::vector<std::string> empty;
  for (const std::string& observed : declarations_of(*model_).names[detail::Role::Observed]) {
    if (data().has(observed) && std::ranges::count(data().missing(observed), false) == 0) empty.push_back(observed);
  }
  if (!empty.empty())
    warn_at_once({fmt::format("every value of {} is missing in {}", listed(empty), data_source.path)});
}

DataOptions Session::data_options() {
  if (!unit.empty()) model();  // It decides whether the units are a panel.
  // A command that does not support panels would join the units into one long series.
  if (!unit_in_config.empty() && data().has(unit_in_config)) {
    const std::vector<std::string> labels = data().labels(unit_in_config);
    if (std::ranges::adjacent_find(labels, std::not_equal_to()) != labels.end()) {
      throw InputError(fmt::format("{} takes one series, but {} splits {} by {}: give it the rows of one unit", name,
                                   config, data_source.path, unit_in_config));
    }
  }
  return data_options(data());
}

DataOptions Session::data_options(const Data& rows) {
  DataOptions options = {.time = time, .unit = unit};
  if (has(inputs_source)) options.inputs = read_table(inputs_source);
  if (table.given(&start))
    options.start = parse_time(start, detail::names_a_time_column(time) && rows.holds_dates(time));
  return options;
}

void Session::warn(const std::vector<std::string>& more) {
  constexpr std::size_t most_kept = 100;
  unshown_warnings_.insert(unshown_warnings_.end(), more.begin(), more.end());
  std::copy_n(more.begin(), std::min(more.size(), most_kept - warnings.size()), std::back_inserter(warnings));
}

void Session::warn_at_once(const std::vector<std::string>& more) {
  warn(more);
  for (const std::string& warning : std::exchange(unshown_warnings_, {})) {
    if (front.warn) front.warn(warning);
  }
}

}  // namespace shoal::command
