// Looking up the estimates of an If2Result, and laying it or an MleResult out as a Dataset.

#include <fmt/core.h>

#include <algorithm>
#include <shoal/algorithm/optimise/mle.hpp>

#include "support/lists.hpp"
#include "support/names.hpp"

namespace shoal {
namespace {

void write_curves(Dataset& all, const std::string& kind, const std::vector<LikelihoodCurve>& curves) {
  for (const LikelihoodCurve& curve : curves) {
    Dataset::Group& group = all.group(kind + "_" + curve.name).coordinates("at", curve.values);
    group.add("log_likelihood", {"at"}, curve.log_likelihoods).add("smoothed", {"at"}, curve.smoothed);
    group.add("standard_error", {"at"}, curve.standard_errors);
    group.add("best", {}, {curve.best}).add("lower", {}, {curve.lower}).add("upper", {}, {curve.upper});
  }
}

}  // namespace

double If2Result::operator[](std::string_view name) const {
  std::vector<std::string> names;
  for (const auto& [own, value] : estimates) {
    if (own == name) return value;
    names.push_back(own);
  }
  throw InputError(fmt::format("there is no estimate of '{}'; there are those of {}", name, listed(names)));
}

Dataset If2Result::dataset() const {
  Dataset all;
  for (const auto& [name, value] : estimates) all.group("estimate").add(name, {}, {value});
  std::vector<std::string> labels;
  while (labels.size() < starts.size()) labels.push_back(std::to_string(labels.size()));
  Dataset::Group& ends = all.group("starts").labels("start", labels);
  const auto add = [&](const std::string& name, const std::function<double(const Start&)>& of) {
    std::vector<double> values(starts.size());
    std::ranges::transform(starts, values.begin(), of);
    ends.add(name, {"start"}, std::move(values));
  };
  const auto spare = [&](const char* name) {
    return spare_name(name, [&](const std::string& other) {
      return std::ranges::count(estimates, other, &ParameterValues::value_type::first) > 0;
    });
  };
  add(spare("initial_log_likelihood"), &Start::initial_log_likelihood);
  add(spare("log_likelihood"), &Start::log_likelihood);
  add(spare("standard_error"), &Start::standard_error);
  for (std::size_t k = 0; k < estimates.size(); ++k) {
    add(estimates[k].first, [k](const Start& start) { return start.to[k]; });
  }
  if (iterations > 0) {
    Dataset::Group& group = all.group("iterations").counter("start", starts.size()).counter("iteration", iterations);
    group.add(spare("perturbed_log_likelihood"), {"start", "iteration"}, perturbed_log_likelihoods);
    for (const auto& [name, values] : traces) group.add(name, {"start", "iteration"}, values);
  }
  write_curves(all, "slice", slices);
  write_curves(all, "profile", profiles);
  estimation.write(all);
  all.set("log_likelihood", log_likelihood).set("standard_error", standard_error).set("particles", particles);
  all.set("method", name_of(method));
  all.set("on_bounds", listed(on_bounds, SIZE_MAX)).set("restarts", restarts).set("failed_particles", failed_particles);
  return all;
}

Dataset MleResult::dataset() const {
  Dataset all = If2Result::dataset();
  std::vector<std::string> names;
  for (const auto& [name, value] : standard_errors) {
    all.group("standard_error").add(name, {}, {value});
    names.push_back(name);
  }
  all.group("correlation")
      .labels("row", names)
      .labels("column", names)
      .add("correlation", {"row", "column"}, correlations);
  if (!step_log_likelihoods.empty()) {
    all.group("steps")
        .counter("step", step_log_likelihoods.size())
        .add("log_likelihood", {"step"}, step_log_likelihoods);
  }
  for (std::size_t k = 0; k < local_slices.size(); ++k) {
    const LikelihoodCurve& slice = local_slices[k];
    const std::string axis = fmt::format("at_{}", k);
    all.group("local_slices").coordinates(axis, slice.values).add(slice.name, {axis}, slice.log_likelihoods);
  }
  all.set("aic", aic).set("search", search);
  return all;
}

}  // namespace shoal
