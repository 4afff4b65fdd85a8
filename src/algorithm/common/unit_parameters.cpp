#include "algorithm/common/unit_parameters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <shoal/algorithm/filter/panel.hpp>

#include <shoal/support/error.hpp>
#include "support/lists.hpp"

namespace shoal {

std::string unit_name(const std::string& parameter, const std::string& unit) {
  return parameter.ends_with(']') ? fmt::format("{},{}]", parameter.substr(0, parameter.size() - 1), unit)
                                  : fmt::format("{}[{}]", parameter, unit);
}

std::vector<ParameterValues> take_unit_values(const Outline& outline, const std::vector<std::string>& units,
                                              ParameterValues& values) {
  const std::map<std::string, double> named(values.rbegin(), values.rend());
  const std::vector<std::string> names = outline.parameter_names();
  std::vector<ParameterValues> by_unit;
  for (const std::string& unit : units) {
    ParameterValues& own = by_unit.emplace_back();
    for (const std::string& name : names) {
      const auto found = unit.empty() ? named.end() : named.find(unit_name(name, unit));
      if (found == named.end()) continue;
      own.emplace_back(name, found->second);
      std::erase_if(values, [&](const auto& entry) { return entry.first == found->first; });
    }
  }
  return by_unit;
}

std::vector<ParameterValues> take_unit_values(const BoundModel& model, ParameterValues& values) {
  std::vector<ParameterValues> by_unit = take_unit_values(model.outline(), model.rows().units, values);
  const std::vector<std::string> names = model.outline().parameter_names();
  for (const auto& [given, value] : model.rows().units.front().empty() ? ParameterValues() : values) {
    const auto is_own = [&given = given](const std::string& name) { return is_unit_name(given, name); };
    if (std::ranges::none_of(names, is_own)) continue;
    throw InputError(fmt::format("{} names no unit of the data; those are {}", given, listed(model.rows().units)));
  }
  return by_unit;
}

bool is_unit_name(std::string_view name, const std::string& parameter) {
  const std::string blank = unit_name(parameter, "");
  return name.starts_with(std::string_view(blank).substr(0, blank.size() - 1)) && name.ends_with(']');
}

}  // namespace shoal
