// The tables and datasets of a Simulation and of a PanelSimulation.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <shoal/algorithm/simulate/simulate.hpp>

#include "data/data_table.hpp"
#include "model/declared_columns.hpp"
#include "model/row_order.hpp"
#include "support/names.hpp"

namespace shoal {
namespace {

// The rows of tables with the same columns, one table after another, behind a column that has each one's label.
Data stacked(const std::vector<Data>& tables, const std::string& column, const std::vector<std::string>& labels) {
  std::vector<std::string> cells;
  for (std::size_t k = 0; k < tables.size(); ++k) cells.insert(cells.end(), tables[k].rows(), labels[k]);
  Data all;
  all.add_text(spare_name(column, [&](const std::string& name) { return tables.front().has(name); }), cells);
  for (const std::string& name : tables.front().names()) {
    const detail::DataTable& first = tables.front().table();
    const bool is_text = !first.columns[first.find(name)].cells->text.empty();
    std::vector<double> numbers;
    cells.clear();
    for (const Data& table : tables) {
      if (is_text) std::ranges::move(table.labels(name), std::back_inserter(cells));
      if (!is_text) std::ranges::copy(table.column(name), std::back_inserter(numbers));
    }
    is_text ? all.add_text(name, cells) : all.add(name, std::move(numbers));
  }
  return all;
}

Data numbered_data_sets(std::size_t count, const std::function<Data(std::size_t)>& table_of) {
  if (count == 0) throw InputError("the number of data sets must be at least 1");
  std::vector<Data> tables;
  std::vector<std::string> labels;
  while (tables.size() < count) {
    tables.push_back(table_of(tables.size()));
    labels.push_back(std::to_string(tables.size()));
  }
  return stacked(tables, "data_set", labels);
}

}  // namespace

std::vector<double> Simulation::standard_errors(std::string_view variable) const {
  std::vector<double> errors = estimates[variable].sd;
  for (double& error : errors)
    error = count > 1 ? error * std::sqrt(1 / static_cast<double>(count - 1) + 1 / effective_starts) : NAN;
  return errors;
}

Data Simulation::table(std::size_t path, const std::string& time) const {
  if (path >= kept) throw InputError(fmt::format("path {} was not kept; {} were", path, kept));
  const auto is_variable = [&](const std::string& name) {
    return std::ranges::count(paths, name, &Column::first) + std::ranges::count(inputs, name, &Column::first) > 0;
  };
  const auto is_other_input = [&](const Column& input) { return input.first == time && input.second != times; };
  const bool is_read = std::ranges::count(observations, time) > 0 || std::ranges::any_of(inputs, is_other_input);
  const std::string header = is_read ? spare_name(time, is_variable) : time;
  Data table = detail::table_of_times(header, times, dates);
  for (const auto& [name, values] : inputs) {
    if (name != header) table.add(name, values);
  }
  for (const auto& [name, values] : paths) {
    const double* first = values.data() + path * times.size();
    table.add(name == header ? spare_name(name, is_variable) : name, {first, first + times.size()});
  }
  return detail::with_labels(labels, table);
}

Dataset Simulation::dataset(const std::string& name) const {
  Dataset all;
  Dataset::Group& summary = all.group(name).coordinates("time", times, dates);
  estimates.write(summary, levels);
  all.set("paths", count);
  if (kept == 0) return all;
  Dataset::Group& whole = all.group("paths").counter("path", kept).coordinates("time", times, dates);
  for (const auto& [variable, values] : paths) whole.add(variable, {"path", "time"}, values);
  for (const auto& [parameter, values] : parameters) {
    if (std::ranges::count(values, values[0]) == std::ssize(values)) {
      whole.add(parameter, {}, {values[0]});
    } else {
      whole.add(parameter, {"path"}, values);
    }
  }
  return all;
}

Data Simulation::tables(std::size_t data_sets, const std::string& time) const {
  return numbered_data_sets(data_sets, [&](std::size_t path) { return table(path, time); });
}

Data PanelSimulation::table(std::size_t path, const std::string& time) const {
  std::vector<Data> tables;
  for (const Simulation& own : series) tables.push_back(own.table(path, time));
  return stacked(tables, unit_column, units);
}

Data PanelSimulation::tables(std::size_t data_sets, const std::string& time) const {
  return numbered_data_sets(data_sets, [&](std::size_t path) { return table(path, time); });
}

// The units' rows lie one after another, as those of a ragged panel's filter do.
Dataset PanelSimulation::dataset() const {
  std::vector<double> lengths, places, times;
  Simulation whole = {.estimates = series.front().estimates, .levels = series.front().levels};
  const auto extend = [](std::vector<double>& all, const std::vector<double>& more) {
    all.insert(all.end(), more.begin(), more.end());
  };
  for (const Simulation& own : series) {
    places.insert(places.end(), own.times.size(), static_cast<double>(lengths.size()));
    lengths.push_back(static_cast<double>(own.times.size()));
    extend(times, own.times);
    for (std::size_t k = 0; lengths.size() > 1 && k < own.estimates.size(); ++k) {
      Estimates& joined = whole.estimates[k];
      extend(joined.mean, own.estimates[k].mean), extend(joined.sd, own.estimates[k].sd);
      for (std::size_t q = 0; q < whole.levels.size(); ++q) extend(joined.quantiles[q], own.estimates[k].quantiles[q]);
    }
  }
  const Simulation& first = series.front();
  Dataset all;
  all.set("paths", first.count).group("units").labels("unit", units).add("rows", {"unit"}, lengths);
  Dataset::Group& summary = all.group("simulation").counter("row", times.size());
  whole.estimates.write(summary.add("unit_index", {"row"}, places).add("row_time", {"row"}, times, first.dates),
                        whole.levels);
  if (first.kept == 0) return all;
  Dataset::Group& kept = all.group("paths").counter("path", first.kept).counter("row", times.size());
  for (std::size_t k = 0; k < first.paths.size(); ++k) {
    std::vector<double> values;
    for (std::size_t path = 0; path < first.kept; ++path) {
      for (const Simulation& own : series) {
        std::copy_n(&own.paths[k].second[path * own.times.size()], own.times.size(), std::back_inserter(values));
      }
    }
    kept.add(first.paths[k].first, {"path", "row"}, std::move(values));
  }
  Dataset::Group& parameters = all.group("path_parameters").labels("unit", units).counter("path", first.kept);
  for (std::size_t i = 0; i < first.parameters.size(); ++i) {
    std::vector<double> values;
    for (const Simulation& own : series) extend(values, own.parameters[i].second);
    parameters.add(first.parameters[i].first, {"unit", "path"}, std::move(values));
  }
  return all;
}

}  // namespace shoal
