// Finds parameters by name, and checks their values against their declared supports.

#include <fmt/core.h>

#include <shoal/model/outline.hpp>
#include <shoal/support/error.hpp>

#include "distribution/partial_correlations.hpp"
#include "support/lists.hpp"

namespace shoal {
namespace {

void check_support(const ParameterOutline& parameter, const std::vector<double>& values, std::size_t index) {
  const double value = values[index];
  const auto refuse = [&](const std::string& rule, double shown) {
    throw InputError(fmt::format("the parameter {} must {}, but it is {}", parameter.name, rule, shown));
  };
  if (std::isnan(value)) refuse("be a number", value);
  if (value < parameter.lower) refuse(fmt::format("be at least {}", parameter.lower), value);
  if (value > parameter.upper) refuse(fmt::format("be at most {}", parameter.upper), value);
  if (parameter.kind == Support::Kind::Whole && value != std::floor(value)) refuse("be a whole number", value);
  const std::size_t first = parameter.array_first;
  if (parameter.kind == Support::Kind::Ordered || holds_correlations(parameter.kind)) {
    if (index != first) return;
    const Vector array = std::vector<double>(&values[first], &values[first] + parameter.array_size);
    if (Real(Support{parameter.kind}.contains(array)).constant() != 0) return;
    refuse(parameter.kind == Support::Kind::Ordered
               ? "be in increasing order with the rest of its array"
               : "give a positive definite correlation matrix with the rest of its array",
           value);
  }
  if (parameter.kind != Support::Kind::Simplex) return;
  double total = 0;
  for (std::size_t i = 0; i < parameter.array_size; ++i) total += values[first + i];
  if (std::abs(total - 1) > 1e-6) refuse("have a sum of 1 with the rest of its array", total);
}

}  // namespace

std::optional<std::string> Outline::why_no_evidence(const std::vector<bool>& free) const {
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (!parameters[i].improper || !(free.empty() || free[i])) continue;
    return fmt::format(
        "the prior of {} is improper, so the model has no evidence: to compare models, give it a proper prior",
        parameters[i].name);
  }
  return std::nullopt;
}

std::vector<std::string> Outline::parameter_names() const {
  std::vector<std::string> names;
  names.reserve(parameters.size());
  for (const ParameterOutline& parameter : parameters) names.push_back(parameter.name);
  return names;
}

std::vector<std::size_t> Outline::find_parameters(std::string_view wanted) const {
  const std::string element = std::string(wanted) + '[';
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].name == wanted) return {i};
    if (parameters[i].name.starts_with(element)) places.push_back(i);
  }
  if (!places.empty()) return places;
  throw InputError(fmt::format("{} has no parameter named '{}'; it has {}", name, wanted, listed(parameter_names())));
}

std::vector<double> Outline::values(const ParameterValues& set) const {
  std::vector<double> values;
  values.reserve(parameters.size());
  for (const ParameterOutline& parameter : parameters) values.push_back(parameter.value);
  for (const auto& [wanted, value] : set) {
    for (const std::size_t place : find_parameters(wanted)) values[place] = value;
  }
  for (std::size_t i = 0; i < values.size(); ++i) check_support(parameters[i], values, i);
  return values;
}

}  // namespace shoal
