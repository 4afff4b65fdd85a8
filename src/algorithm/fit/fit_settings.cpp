// Writing a fit's settings into its result, and reading them back. fit_checks.cpp applies them.

#include "algorithm/fit/fit_settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <shoal/support/digest.hpp>
#include <shoal/support/error.hpp>

#include "data/data_table.hpp"
#include "engine/model_probe.hpp"
#include "model/declarations.hpp"
#include "model/declared_columns.hpp"
#include "model/row_order.hpp"
#include "support/numbers.hpp"
#include "support/recorded_options.hpp"

namespace shoal {
namespace {

namespace json = boost::json;

// Later versions must compute the same digest, so it depends only on the values, written as exact text.
void add_to_digest(std::uint64_t& digest, double value) {
  digest = digest_of(std::isnan(value) ? "NA" : fmt::format("{:a}", value + 0.0), digest);
}

// A digest of a unit's first `count` rows: their times, observations, and the covariates for which `separate` is false.
// A covariate that the unit's `table` has is read from there.
template <class Predicate>
double digest_of_rows(const BoundModel& model, std::size_t unit, std::size_t count, Predicate separate,
                      const Data& table = {}) {
  const Outline& outline = model.outline();
  std::map<std::string, std::size_t> places = {{"", RowLayout::to}};
  for (std::size_t i = 0; i < outline.observations.size(); ++i) {
    places[outline.observations[i]] = RowLayout::observations + i;
  }
  for (std::size_t i = 0; i < outline.inputs.size(); ++i) {
    if (!separate(outline.inputs[i])) places[outline.inputs[i]] = model.rows().layout.inputs + i;
  }
  std::uint64_t digest = 0;
  for (const auto& [name, place] : places) {
    digest = digest_of(name, digest);
    const double* own = place >= model.rows().layout.inputs && table.has(name) ? table.column(name).data() : nullptr;
    for (std::size_t r = 0; r < count; ++r) add_to_digest(digest, own ? own[r] : model.rows().row(r, unit)[place]);
  }
  return static_cast<double>(digest >> 16);
}

// A digest of every column, if the model calls Model::column(), since that may read any of them.
std::string digest_of_whole_columns(const Model& model, const Data& data) {
  if (!declarations_of(model).asked_for_columns) return "";
  std::uint64_t sum = 0;
  for (const detail::DataTable::Column& column : data.table().columns) {
    std::uint64_t digest = digest_of(detail::folded(column.name));
    for (const double value : column.cells->numbers) add_to_digest(digest, value);
    sum += digest;
  }
  return fmt::format("{:016x}", sum);
}

std::string digest_of_variables(const Outline& outline) {
  std::uint64_t digest = 0;
  for (const auto& names : {outline.parameter_names(), outline.states}) {
    for (const std::string& name : names) digest = digest_of(name, digest);
    digest = digest_of("", digest);
  }
  return fmt::format("{:016x}", digest);
}

// A record of what the model's methods compute at some trial points. It is empty if the trial fails, since that must
// not lose a finished fit.
std::string dynamics_in_hexadecimal(const BoundModel& model) {
  try {
    return boost::algorithm::hex(probe_dynamics(model));
  } catch (const std::exception&) {
    return "";
  }
}

void write_fitted_rows(Dataset::Group& group, const BoundModel& model, const DataOptions& options) {
  const Rows& rows = model.rows();
  const auto separate = [&](const std::string& name) { return options.inputs.has(name); };
  std::vector<double> digests(rows.units.size());
  for (std::size_t u = 0; u < digests.size(); ++u) digests[u] = digest_of_rows(model, u, rows.lengths[u], separate);
  std::vector<std::string> over;
  if (!options.unit.empty()) group.labels(over.emplace_back("unit"), rows.units);
  group.add("rows", over, {rows.lengths.begin(), rows.lengths.end()}).add("digest", over, digests);
}

void write_inputs(Dataset& record, const BoundModel& model, const DataOptions& options) {
  const std::vector<std::string>& units = model.rows().units;
  const bool by_unit = !options.unit.empty() && options.inputs.has(options.unit);
  std::map<std::string, double> places;
  for (const std::string& unit : units) places.emplace(unit, places.size());
  const std::vector<std::string> labels = by_unit ? options.inputs.labels(options.unit) : std::vector<std::string>();
  std::vector<std::size_t> used;
  std::vector<double> unit_of_row;
  for (std::size_t row = 0; row < options.inputs.rows(); ++row) {
    if (by_unit && !places.contains(labels[row])) continue;
    used.push_back(row);
    if (by_unit) unit_of_row.push_back(places[labels[row]]);
  }
  const Data table = options.inputs.select(used);
  Dataset::Group& values = record.group(inputs_group).counter("row", used.size());
  for (const std::string& name : model.outline().inputs) {
    if (table.has(name)) values.add(name, {"row"}, detail::storable_column(model.outline(), table, name));
  }
  const std::string time = detail::time_column_of_inputs(options);
  Dataset::Group& rows = record.group(input_rows_group).counter("row", used.size());
  rows.add("time", {"row"}, table.times(time), table.holds_dates(time));
  if (by_unit) rows.add("unit", {"row"}, unit_of_row);
}

// A static model may compute from whole columns, such as a covariate's mean, and must find the same when it predicts
// other rows. The numbers go into a group. The list that is returned has each column's name, and its cells if it is
// text.
json::array write_whole_columns(Dataset& record, const BoundModel& model) {
  constexpr std::size_t most_cells = 1 << 23;
  const Data& data = model.data();
  const std::size_t cells = data.rows() * data.names().size();
  json::array columns;
  if (!model.outline().is_static() || model.outline().observations.empty() || cells == 0 || cells > most_cells ||
      !declarations_of(model.model()).asked_for_columns) {
    return columns;
  }
  std::vector<double> values;
  for (const detail::DataTable::Column& column : data.table().columns) {
    json::array entry = {json::string(column.name)};
    for (std::size_t r = 0; !column.cells->flaws.empty() && r < data.rows(); ++r)
      entry.emplace_back(column.cells->text[r]);
    columns.push_back(std::move(entry));
    std::ranges::copy(column.cells->numbers, std::back_inserter(values));
  }
  record.group(columns_group)
      .counter("column", columns.size())
      .counter("row", data.rows())
      .add("value", {"column", "row"}, values);
  return columns;
}

Data read_whole_columns(const Dataset::Group& group, const json::array& columns) {
  const std::vector<double>& values = group.variable("value").values;
  const std::size_t rows = values.size() / columns.size();
  Data data;
  for (std::size_t k = 0; k < columns.size(); ++k) {
    std::vector<std::string> cells;
    for (const json::value& cell : columns[k].as_array()) cells.emplace_back(cell.as_string());
    const std::string name = cells.at(0);
    cells.erase(cells.begin());
    cells.empty() ? data.add(name, {values.data() + k * rows, values.data() + (k + 1) * rows})
                  : data.add_text(name, cells);
  }
  return data;
}

const Dataset::Group* find_group(const Dataset& result, const char* name) {
  const auto found = std::ranges::find(result.groups(), name, &Dataset::Group::name);
  return found == result.groups().end() ? nullptr : &*found;
}

std::vector<std::pair<std::string, std::string>> pairs_in(const json::value& object) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const auto& item : object.as_object()) pairs.emplace_back(item.key(), item.value().as_string());
  return pairs;
}

std::vector<std::pair<std::string, std::string>> recorded_pairs(const Dataset& fit, const std::string& option) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const std::string_view text : recorded_option(fit, option)) {
    const std::size_t equals = text.find('=');
    const std::string name(detail::trimmed(text.substr(0, equals)));
    std::erase_if(pairs, [&](const auto& pair) { return pair.first == name; });
    pairs.emplace_back(name, detail::trimmed(text.substr(equals + 1)));
  }
  return pairs;
}

}  // namespace

Dataset settings_of(const BoundModel& model, const DataOptions& options) {
  const Outline& outline = model.outline();
  json::object model_options, columns;
  for (const Outline::Option& option : outline.options) model_options[option.name] = option.value;
  for (const Data* table : {&options.inputs, &model.data()}) {
    for (const auto& [name, index] : table->table().aliases) columns[name] = table->table().columns[index].name;
  }
  json::array parameters;
  for (const detail::Declaration& declared : declarations_of(model.model()).all) {
    if (declared.role == detail::Role::Parameter) parameters.emplace_back(declared.name);
  }
  const std::optional<double> start = options.start ? options.start : outline.start;
  const bool has_inputs = options.inputs.rows() > 0;
  Dataset record;
  // The start is text, which keeps every digit.
  const json::object settings = {{"parameters", parameters},
                                 {"options", model_options},
                                 {"columns", columns},
                                 {"time", options.time},
                                 {"dates", model.rows().dates},
                                 {"start", start ? fmt::format("{}", *start) : ""},
                                 {"unit", options.unit},
                                 {"inputs", has_inputs},
                                 {"columns_digest", digest_of_whole_columns(model.model(), model.data())},
                                 {"whole_columns", write_whole_columns(record, model)},
                                 {"variables_digest", digest_of_variables(outline)},
                                 {"dynamics", dynamics_in_hexadecimal(model)}};
  record.set("model", outline.name).set("settings", json::serialize(settings));
  write_fitted_rows(record.group(fitted_group), model, options);
  if (has_inputs) write_inputs(record, model, options);
  return record;
}

Dataset settings_in(const Dataset& fit) {
  Dataset record;
  for (const auto& [name, value] : fit.attributes()) record.set(name, value);
  for (const Dataset::Group& group : fit.groups()) {
    if (is_settings_group(group.name())) record.group(group.name()) = group;
  }
  return record;
}

FitSettings::FitSettings(const Dataset& fit) {
  if (const std::string* name = text_attribute(fit, "model")) model = *name;
  if (const std::string* record = text_attribute(fit, "settings")) {
    try {
      read_record(fit, *record);
    } catch (const std::exception& error) {
      throw InputError(fmt::format("the fit's settings cannot be read: {}", error.what()));
    }
  } else if (text_attribute(fit, "options") != nullptr) {
    read_command_line(fit);
  }
}

void FitSettings::read_record(const Dataset& fit, const std::string& record) {
  json::parse_options any_bytes;
  any_bytes.allow_invalid_utf8 = true;
  const json::value settings = json::parse(record, {}, any_bytes);
  const auto text = [&](const char* key) { return std::string(settings.at(key).as_string()); };
  for (const json::value& name : settings.at("parameters").as_array()) parameters.emplace_back(name.as_string());
  options = pairs_in(settings.at("options"));
  lists_defaults = knows_data = true;
  columns = pairs_in(settings.at("columns"));
  time = text("time");
  dates = settings.at("dates").as_bool();
  start = parse_number(text("start"));
  unit = text("unit");
  columns_digest = text("columns_digest");
  variables_digest_ = text("variables_digest");
  dynamics_ = boost::algorithm::unhex(text("dynamics"));

  if (const Dataset::Group* group = find_group(fit, columns_group)) {
    whole_columns = with_columns(read_whole_columns(*group, settings.at("whole_columns").as_array()));
  }

  std::vector<std::string> units = {""};
  if (const Dataset::Group* fitted = find_group(fit, fitted_group)) {
    if (!unit.empty()) {
      const Dataset::Dimension& axis = fitted->dimension("unit");
      units = axis.labels;
      // A CSV file gives back labels such as 1, 2, 3 as numbers.
      for (const double value : axis.values) {
        units.push_back(axis.kind == Dataset::Dimension::Kind::Date ? format_date(value) : fmt::format("{}", value));
      }
    }
    for (std::size_t u = 0; u < units.size(); ++u) {
      rows[units[u]] = {static_cast<std::size_t>(fitted->variable("rows").values.at(u)),
                        fitted->variable("digest").values.at(u)};
    }
  }
  if (!settings.at("inputs").as_bool()) return;
  if (find_group(fit, inputs_group) == nullptr) {
    inputs_file = "a table that was not read with the rest of the fit";
    return;
  }
  for (const Dataset::Variable& input : fit.group(inputs_group).variables()) {
    inputs_.emplace_back(input.name, input.values);
  }
  for (const Dataset::Variable& key : fit.group(input_rows_group).variables()) {
    if (key.name == "time") input_times_ = key.values;
    if (key.name != "unit") continue;
    for (const double place : key.values) input_units_.push_back(units.at(static_cast<std::size_t>(place)));
  }
}

// Version 0.1 recorded only its command line.
void FitSettings::read_command_line(const Dataset& fit) {
  const auto last = [&](const char* name) {
    const std::vector<std::string> values = recorded_option(fit, name);
    return values.empty() ? "" : values.back();
  };
  knows_data = true;
  options = recorded_pairs(fit, "option");
  columns = recorded_pairs(fit, "column");
  time = last("time");
  unit = last("unit");
  inputs_file = last("inputs");
  if (const std::string text = last("start"); !text.empty()) start = parse_time(text, !parse_number(text));
}

Data FitSettings::inputs_table(const DataOptions& options) const {
  Data table;
  if (inputs_.empty()) return table;
  const std::string header = detail::names_a_time_column(options.time) ? options.time : "time";
  table = detail::table_of_times(header, input_times_, dates.value_or(false));
  if (!input_units_.empty()) {
    if (options.unit.empty()) {
      throw InputError(fmt::format("the fit has inputs for each {0}, so the data needs the column {0}", unit));
    }
    table.add_text(options.unit, input_units_);
  }
  for (const auto& [name, values] : inputs_) {
    if (name != header) table.add(name, values);
  }
  return table;
}

std::optional<bool> FitSettings::has_fitted_rows(const BoundModel& other, const Data& data) const {
  const std::string& label = other.rows().units.front();
  const auto fitted = rows.find(unit.empty() ? "" : label);
  if (fitted == rows.end()) return std::nullopt;
  const auto separate = [&](const std::string& name) {
    return std::ranges::count(inputs_, name, [](const auto& input) { return input.first; }) > 0;
  };
  const auto [count, digest] = fitted->second;
  return count <= data.rows() && digest_of_rows(other, 0, count, separate, data) == digest;
}

bool FitSettings::has_fitted_variables(const BoundModel& other) const {
  return variables_digest_ == digest_of_variables(other.outline());
}

bool FitSettings::has_fitted_columns(const BoundModel& other) const {
  return columns_digest.empty() || columns_digest == digest_of_whole_columns(other.model(), other.data());
}

bool FitSettings::was_constructed_from_fitted_columns(const Model& other) const {
  const Data& own = declarations_of(other).data;
  return columns_digest.empty() || own.rows() == 0 || columns_digest == digest_of_whole_columns(other, own);
}

}  // namespace shoal
