// Deciding which parameters a fit estimates and which it holds, from the options and the model.

#include <fmt/core.h>

#include <algorithm>
#include <shoal/algorithm/fit/estimation.hpp>
#include <shoal/support/error.hpp>

#include "support/lists.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace {

void mark(std::vector<bool>& flags, const Outline& outline, const std::string& name) {
  for (const std::size_t place : outline.find_parameters(name)) flags[place] = true;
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
