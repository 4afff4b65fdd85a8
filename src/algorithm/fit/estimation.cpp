// Deciding which parameters a fit estimates and which it holds, from the options and the model.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <shoal/algorithm/fit/estimation.hpp>
#include <shoal/support/error.hpp>

#include "algorithm/common/unit_parameters.hpp"
#include "support/lists.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace {

void mark(std::vector<bool>& flags, const Outline& outline, const std::string& name) {
  for (const std::size_t place : outline.find_parameters(name)) flags[place] = true;
}

// Keeps the starting values of the estimated parameters. A held parameter takes its value from the first point.
void take_starts(const Outline& outline, const std::vector<ParameterValues>& starts, Estimation& result) {
  std::map<std::string, std::size_t> places;
  for (const ParameterOutline& parameter : outline.parameters) places.emplace(parameter.name, places.size());
  const auto place_of = [&](const std::string& name) {
    if (const auto found = places.find(name); found != places.end()) return found->second;
    const auto owns = [&](const ParameterOutline& parameter) { return is_unit_name(name, parameter.name); };
    return places[name] =
               static_cast<std::size_t>(std::ranges::find_if(outline.parameters, owns) - outline.parameters.begin());
  };
  bool names_any = false;
  for (const ParameterValues& start : starts) {
    ParameterValues& own = result.starts.emplace_back();
    for (const auto& [name, value] : start) {
      const std::size_t i = place_of(name);
      if (i == outline.parameters.size()) continue;
      names_any = true;
      const ParameterOutline& parameter = outline.parameters[i];
      if (result.given[i]) continue;
      if (!(value >= parameter.lower && value <= parameter.upper) || std::isinf(value)) {
        throw InputError(fmt::format("{} must be finite and from {} to {}, but it is {} in start {}", name,
                                     parameter.lower, parameter.upper, value, result.starts.size()));
      }
      if (result.free[i]) own.emplace_back(name, value);
      if (!result.free[i] && &start == starts.data() && name == parameter.name) result.values[i] = value;
    }
  }
  for (auto& [name, value] : result.held) value = result.values[places[name]];
  if (names_any || starts.empty()) return;
  throw InputError(fmt::format("the starts have none of the parameters of {} ({})", outline.name,
                               listed(outline.parameter_names())));
}

}  // namespace

Estimation choose_parameters(const Outline& outline, const ParameterChoice& choice, bool needs_prior) {
  const std::size_t count = outline.parameters.size();
  ParameterValues given = choice.set;
  given.insert(given.end(), choice.fix.begin(), choice.fix.end());
  Estimation result = {outline.values(given), std::vector<bool>(count), std::vector<bool>(count)};
  std::vector<bool> fixed(count), named(count);
  for (const auto& [name, value] : given) mark(result.given, outline, name);
  for (const auto& [name, value] : choice.fix) mark(fixed, outline, name);
  for (const std::string& name : choice.estimate) {
    mark(named, outline, name);
    // One element may be fixed within an array that is estimated.
    if (std::ranges::all_of(outline.find_parameters(name), [&](std::size_t place) { return fixed[place]; })) {
      throw InputError(fmt::format("{} cannot be both fixed and estimated", name));
    }
  }

  for (std::size_t i = 0; i < count; ++i) {
    const ParameterOutline& parameter = outline.parameters[i];
    const bool free = !fixed[i] && (choice.estimate.empty() ? parameter.has_prior : named[i]);
    result.free[i] = free;
    if (free && needs_prior && !parameter.has_prior) {
      throw ModelError(
          fmt::format("{} cannot be estimated, since {}::prior() does not draw it", parameter.name, outline.name));
    }
    if (Support::is_joint(parameter.kind) && free != result.free[parameter.array_first]) {
      throw InputError(fmt::format(
          "{} and the rest of its array are constrained together, so estimate or fix them together", parameter.name));
    }
    if (free) result.estimated.push_back(parameter.name);
    if (!free) result.held.emplace_back(parameter.name, result.values[i]);
  }
  take_starts(outline, choice.starts, result);
  if (!result.estimated.empty()) return result;
  const bool has_prior = std::ranges::any_of(outline.parameters, &ParameterOutline::has_prior);
  throw InputError(
      fmt::format("there is nothing to estimate: {}{}",
                  has_prior ? "every parameter with a prior is fixed" : outline.name + "::prior() draws no parameter",
                  needs_prior ? "" : ", and " + option_name("estimate") + " names none"));
}

std::vector<std::size_t> Estimation::places() const {
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < free.size(); ++i) {
    if (free[i]) places.push_back(i);
  }
  return places;
}

void Estimation::write(Dataset& result) const {
  std::vector<std::string> equations;
  for (const auto& [name, value] : held) equations.push_back(fmt::format("{} = {}", name, value));
  for (const auto& [name, value] : held) result.group("constant_data").add(name, {}, {value});
  result.set("estimated", listed(estimated, SIZE_MAX)).set("held", listed(equations, SIZE_MAX));
  for (const auto& [name, value] : settings.attributes()) result.set(name, value);
  for (const Dataset::Group& group : settings.groups()) result.group(group.name()) = group;
}

}  // namespace shoal
