#include "algorithm/integrated/integrated_states.hpp"

#include <fmt/core.h>

#include <shoal/support/error.hpp>

#include "algorithm/integrated/forward_states.hpp"
#include "algorithm/integrated/kalman_states.hpp"
#include "model/structure/method_graph.hpp"

namespace shoal {

Vector IntegratedStates::all_variables(const Vector& summary) const {
  Vector all(2 * states_);
  for (std::size_t k = 0; k < variables_.size(); ++k) all[variables_[k]] = summary[k];
  return all;
}

void IntegratedStates::set_typical(ModelTrace& model, const Vector& summary) const {
  set_model_variables(model, all_variables(summary));
}

std::shared_ptr<const IntegratedStates> integrated_states(const BoundModel& model, FilterMethod method) {
  if (method != FilterMethod::Exact && method != FilterMethod::Marginal) return nullptr;
  const std::string name = fmt::format("the {} filter", name_of(method));
  model.require(name, {Capability::States, Capability::Likelihood});
  const ModelStructure structure(model);
  if (const auto reason = method == FilterMethod::Exact ? structure.why_not_exact() : structure.why_not_marginal()) {
    throw ModelError(fmt::format("{} cannot run {}: {}", name, model.outline().name, *reason));
  }
  if (method == FilterMethod::Exact && structure.linear.why_not_wholly) {
    return std::make_shared<const ForwardStates>(model.outline(), structure);
  }
  return std::make_shared<const KalmanStates>(model, structure);
}

}  // namespace shoal
