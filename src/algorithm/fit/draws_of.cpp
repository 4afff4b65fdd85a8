// Reading draws and starting points out of a fit's result.

#include <algorithm>
#include <cmath>
#include <shoal/algorithm/fit/draws_of.hpp>
#include <shoal/support/digest.hpp>

#include "algorithm/common/indices.hpp"
#include "algorithm/common/picks.hpp"
#include "algorithm/common/row_outputs.hpp"
#include "algorithm/fit/parameter_draws.hpp"
#include "data/data_table.hpp"
#include "support/names.hpp"
#include "support/numbers.hpp"
#include "support/recorded_options.hpp"

namespace shoal {
namespace {

bool fit_has_group(const Dataset& fit, const char* name) {
  return std::ranges::count(fit.groups(), name, &Dataset::Group::name) > 0;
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

double digest_of_observations(NamedColumns observed) {
  std::ranges::sort(observed, {}, &NamedColumns::value_type::first);
  for (auto& [name, values] : observed)
    std::ranges::replace_if(
        values, [](double y) { return std::isnan(y); }, NAN);
  Archive archive;
  archive(observed);
  return static_cast<double>(digest_of(archive.bytes()) >> 12);
}

Data draws_of(const Dataset& fit) {
  const bool is_point = fit_has_group(fit, "estimate") && !fit_has_group(fit, "posterior");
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
  if (has_paths) add_constant(state_time_note, posterior.dimension("time").values.back());
  if (has_paths && fit_has_group(fit, "observed_data")) {
    NamedColumns observed;
    for (const Dataset::Variable& column : fit.group("observed_data").variables()) {
      observed.emplace_back(column.name, column.values);
    }
    add_constant(state_data_note, digest_of_observations(std::move(observed)));
  }
  for (const auto& [name, values] : drawn) table.add(name, values);
  for (const auto& [name, value] : held_in(fit)) add_constant(name, value);
  if (!fit_has_group(fit, "constant_data")) return table;
  for (const Dataset::Variable& held : fit.group("constant_data").variables()) {
    if (held.dimensions.empty()) add_constant(held.name, held.values.front());
  }
  return table;
}

std::vector<ParameterValues> starts_of(const Data& table) {
  if (table.rows() == 0) throw InputError("the table of starts has no rows");
  std::vector<ParameterValues> starts(table.rows());
  for (const std::string& name : table.names()) {
    const std::vector<double>& values = table.column(name);
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (!std::isnan(values[row])) starts[row].emplace_back(name, values[row]);
    }
  }
  return starts;
}

std::vector<ParameterValues> starts_of(const Dataset& fit) {
  const Data draws = draws_of(fit);
  if (draws.rows() > 1) {
    const std::vector<double> equal(draws.rows(), 1);
    return starts_of(draws.select(picked_indices(equal, std::min(draws.rows(), max_posterior_starts), 0, 0)));
  }
  std::vector<ParameterValues> starts = starts_of(draws);
  if (!fit_has_group(fit, "starts")) return starts;
  const Dataset::Group& ends = fit.group("starts");
  const auto is_estimate = [&](const std::string& name) { return draws.table().find(name) < draws.names().size(); };
  const std::vector<double>& heights = ends.variable(spare_name("log_likelihood", is_estimate)).values;
  for (const std::size_t search : descending_order(heights)) {
    if (!std::isfinite(heights[search])) continue;
    ParameterValues end = starts.front();
    for (auto& [name, value] : end) {
      const auto found = std::ranges::find(ends.variables(), name, &Dataset::Variable::name);
      if (found != ends.variables().end()) value = found->values[search];
    }
    if (end != starts.front()) starts.push_back(std::move(end));
  }
  return starts;
}

ModelOptions model_options_of(const Dataset& fit) { return FitSettings(fit).options; }

}  // namespace shoal
