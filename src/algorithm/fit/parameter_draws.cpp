#include "algorithm/fit/parameter_draws.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <shoal/algorithm/filter/panel.hpp>

#include "algorithm/common/indices.hpp"
#include "algorithm/common/picks.hpp"
#include "algorithm/common/unit_parameters.hpp"
#include "data/data_table.hpp"
#include "model/declarations.hpp"
#include "model/declared_columns.hpp"
#include "model/row_order.hpp"
#include "support/lists.hpp"
#include "support/option_name.hpp"

namespace shoal {

ParameterDraws::ParameterDraws(const BoundModel& model, Data table, const ParameterValues& set, const std::string& unit,
                               bool states_suffice)
    : model_(model), table_(std::move(table)), shared_(model.outline().values(set)) {
  const Outline& outline = model.outline();
  match_names(unit);
  for (const std::string& name : outline.parameter_names()) in_table.push_back(has(name));
  drawn = in_table;
  if (!has_draws(table_)) return;
  if (table_.rows() == 0) throw InputError("the table of draws has no rows");
  check_parameters();
  const auto absent = std::ranges::find_if_not(outline.states, [&](const std::string& name) { return has(name); });
  if (std::ranges::count(in_table, true) == 0 && (!states_suffice || absent != outline.states.end())) {
    throw InputError(fmt::format("the draws have none of the parameters of {} ({}){}", outline.name,
                                 listed(outline.parameter_names()),
                                 states_suffice ? ", and lack its state " + *absent : ""));
  }
  check_lacking(set);
  apply_set(set);
  read_weights();
}

std::vector<double> ParameterDraws::values(std::size_t draw) const { return values(std::vector{draw}); }

std::vector<double> ParameterDraws::values(const std::vector<std::size_t>& draws) const {
  const std::size_t width = shared_.size();
  std::vector<double> all(draws.size() * width);
  for (std::size_t i = 0; i < width; ++i) {
    const double* own = drawn[i] ? table_.column(model_.outline().parameters[i].name).data() : nullptr;
    for (std::size_t k = 0; k < draws.size(); ++k) all[k * width + i] = own != nullptr ? own[draws[k]] : shared_[i];
  }
  return all;
}

ParameterValues ParameterDraws::named_values(std::size_t draw) const {
  ParameterValues named;
  for (const double value : values(draw)) named.emplace_back(model_.outline().parameters[named.size()].name, value);
  return named;
}

ParameterValues ParameterDraws::means() const {
  ParameterValues named = named_values(0);
  const std::vector<bool> varies = varying();
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (std::size_t i = 0; i < named.size(); ++i) {
    if (!varies[i]) continue;
    named[i].second = std::inner_product(weights.begin(), weights.end(), column(named[i].first).begin(), 0.0) / total;
  }
  return named;
}

std::vector<bool> ParameterDraws::varying() const {
  std::vector<bool> varies = drawn;
  for (std::size_t i = 0; i < varies.size(); ++i) {
    if (!drawn[i]) continue;
    const std::vector<double>& own = table_.column(model_.outline().parameters[i].name);
    varies[i] = std::ranges::adjacent_find(own, std::not_equal_to()) != own.end();
  }
  return varies;
}

std::vector<std::size_t> ParameterDraws::sample(std::size_t count, std::uint64_t seed) const {
  return picked_indices(weights, count, seed, 0);
}

std::size_t ParameterDraws::sample_size(std::size_t most) const {
  const bool equal = std::ranges::adjacent_find(weights, std::not_equal_to()) == weights.end();
  return equal ? std::min(size(), most) : most;
}

void ParameterDraws::apply_set(const ParameterValues& set) {
  const Outline& outline = model_.outline();
  for (const auto& [name, value] : set) {
    for (const std::size_t place : outline.find_parameters(name)) drawn[place] = false;
  }
  for (std::size_t i = 0; i < drawn.size(); ++i) {
    const ParameterOutline& parameter = outline.parameters[i];
    if (Support::is_joint(parameter.kind) && drawn[i] != drawn[parameter.array_first]) {
      throw InputError(
          fmt::format("{} and the rest of its array are constrained together, so set them together", parameter.name));
    }
  }
}

bool ParameterDraws::has(const std::string& name) const {
  return table_.table().find(name) < table_.table().columns.size();
}

const std::vector<double>& ParameterDraws::column(const std::string& name) const {
  const std::vector<double>& values = table_.column(name);
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (!std::isfinite(values[row])) throw InputError(table_.where(row, name) + ": a draw must be a finite number");
  }
  return values;
}

bool ParameterDraws::declares(const std::string& name) const {
  return declarations_of(model_.model()).taken.contains(name);
}

// Renames each variable's column to the model's exact name. A header that a user typed may differ in case, and a unit's
// own parameter, such as `beta[Hull]`, takes the place of `beta`.
void ParameterDraws::match_names(const std::string& unit) {
  const Outline& outline = model_.outline();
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

void ParameterDraws::check_parameters() const {
  const std::vector<std::string> headers = table_.names();
  for (std::size_t i = 0; i < in_table.size(); ++i) {
    const ParameterOutline& parameter = model_.outline().parameters[i];
    if (in_table[i]) {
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
void ParameterDraws::check_lacking(const ParameterValues& set) {
  const Outline& outline = model_.outline();
  std::vector<bool> given = in_table;
  for (const auto& [name, value] : set) {
    for (const std::size_t place : outline.find_parameters(name)) given[place] = true;
  }
  std::vector<std::string> lacking, unknown;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (!given[i] && outline.parameters[i].has_prior) lacking.push_back(outline.parameters[i].name);
  }
  if (lacking.empty()) return;
  const std::vector<std::string> usual = {"",          "weight",    "chain",         "draw",
                                          "iteration", weight_note, state_time_note, state_data_note};
  for (const std::string& header : table_.names()) {
    if (!table_.table().fit && !declares(header) && std::ranges::count(usual, header) == 0) unknown.push_back(header);
  }
  if (!unknown.empty()) {
    throw InputError(fmt::format("the draws lack {}, and have {}, which {} does not: rename the columns, or use {}",
                                 listed(lacking), listed(unknown), outline.name, option_name("set")));
  }
  warnings.push_back(fmt::format("the draws lack {}, so the model's default is used", listed(lacking)));
}

void ParameterDraws::read_weights() {
  const Outline& outline = model_.outline();
  const bool names_data =
      std::ranges::count(outline.observations, "weight") + std::ranges::count(outline.inputs, "weight") > 0;
  if (names_data && has("weight") && !has_note(weight_note)) {
    throw InputError(fmt::format(
        "the draws' column weight may be the variable of {} or the draws' weights: name it (weight), or remove it",
        outline.name));
  }
  weights = has_note(weight_note) ? column(weight_note)
            : has_note("weight")  ? column("weight")
                                  : std::vector<double>(table_.rows(), 1);
  if (std::ranges::min(weights) < 0 || std::ranges::max(weights) == 0) {
    throw InputError("the draws' weights must be at least 0, and not all 0");
  }
}

std::vector<ParameterDraws> draws_by_unit(const BoundModel& model, const Data& table, ParameterValues set) {
  std::vector<ParameterDraws> all;
  for (ParameterValues& own : take_unit_values(model, set)) {
    own.insert(own.begin(), set.begin(), set.end());
    all.emplace_back(model, table, own, model.rows().units[all.size()]);
  }
  return all;
}

DataAsFitted::DataAsFitted(const Model& model, const Data& data, const DataOptions& given, const Data& draws,
                           bool may_restart)
    : fit(draws.table().fit ? FitSettings(*draws.table().fit) : FitSettings()),
      options(given),
      rows(settled_rows(model, data, may_restart)),
      described(model, fit.whole_columns.value_or(rows), options, DataUse::Describe) {
  fit.check_options(described);
}

Data DataAsFitted::settled_rows(const Model& model, const Data& data, bool may_restart) {
  fit.check_model(model);
  const Data named = fit.with_checked_columns(data);
  if (may_restart && options.start) fit.start = options.start;
  options = fit.completed(options, named);
  return detail::in_time_order(named, options.time, options.unit);
}

SeriesAtDraws::SeriesAtDraws(const Model& model_class, const Data& all, const DataOptions& given, const Data& table,
                             const ParameterValues& set, const std::string& only, const char* task)
    : data(model_class, all, given, table, true),
      unit(data.rows, data.options, only, task),
      model(data.described.with_rows(unit.rows(), data.options)),
      draws(model, table, unit.settings(model.outline(), set), model.rows().units.front()) {
  data.fit.check_start(model);
  const Data series = detail::as_declared(model.outline(), unit.rows(), data.options.time);
  if (data.fit.has_fitted_rows(model, series).value_or(false) && !given.start) {
    data.fit.check_inputs(model, series, data.options);
    data.fit.check_dynamics(model, data.options);
  }
  std::ranges::copy(warnings_of_other_columns(data.fit, model), std::back_inserter(draws.warnings));
}

std::vector<std::string> warnings_of_other_columns(const FitSettings& fit, const BoundModel& model) {
  if (fit.has_fitted_columns(model) && fit.was_constructed_from_fitted_columns(model.model())) return {};
  return {
      fmt::format("{} reads whole columns of the data, and these are not the ones that it was fitted to: anything "
                  "that it computes from them, such as a covariate's mean, may have changed",
                  model.outline().name)};
}

}  // namespace shoal
