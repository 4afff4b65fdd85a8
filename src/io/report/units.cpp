#include "io/report/units.hpp"

#include <algorithm>
#include <cmath>

#include "io/names.hpp"

namespace shoal::io {
namespace {

const Dataset::Variable* variable_named(const Dataset::Group& group, std::string_view name) {
  const auto found = std::ranges::find(group.variables(), name, &Dataset::Variable::name);
  return found != group.variables().end() ? &*found : nullptr;
}

std::vector<std::string> labels_of_units(const Dataset& result) {
  for (const Dataset::Group& group : result.groups()) {
    const auto found = std::ranges::find(group.dimensions(), "unit", &Dataset::Dimension::name);
    if (found != group.dimensions().end()) return found->labels;
  }
  return {};
}

}  // namespace

bool is_by_unit(const Dataset::Group& group) {
  const Dataset::Variable* times = variable_named(group, "row_time");
  return times != nullptr && (times->dimensions == std::vector<std::string>{"unit", "row"} ||
                              variable_named(group, "unit_index") != nullptr);
}

// Units of similar length are padded to a rectangle. Otherwise their rows follow one another, with a `unit_index`.
std::vector<Dataset::Group> groups_by_unit(const Dataset& result, const Dataset::Group& group) {
  const Dataset::Variable &times = group.variable("row_time"), *index = variable_named(group, "unit_index");
  const std::vector<std::string> labels = labels_of_units(result);
  const std::size_t length = group.dimension(times.dimensions.back()).size();
  std::vector<std::vector<std::size_t>> places(labels.size());
  for (std::size_t i = 0; i < times.values.size(); ++i) {
    const std::size_t unit = index != nullptr ? static_cast<std::size_t>(index->values.at(i)) : i / length;
    if (!std::isnan(times.values[i])) places.at(unit).push_back(i);
  }
  std::vector<Dataset::Group> groups;
  for (std::size_t unit = 0; unit < labels.size(); ++unit) {
    const auto own_part = [&](const Dataset::Variable& variable) {
      std::vector<double> values;
      for (const std::size_t i : places[unit]) values.push_back(variable.values[i]);
      return values;
    };
    Dataset::Group& own = groups.emplace_back(group.name()).coordinates("time", own_part(times), times.dates);
    for (const Dataset::Variable& variable : group.variables()) {
      if (&variable == &times || &variable == index || variable.dimensions != times.dimensions) continue;
      ElementName name = ElementName::of(variable.name);
      name.indices.push_back(labels[unit]);
      own.add(name.joined(), {"time"}, own_part(variable));
    }
  }
  return groups;
}

}  // namespace shoal::io
