#include "model/observation_moments.hpp"

#include <fmt/core.h>

#include <numbers>
#include <shoal/support/error.hpp>
#include <shoal/trace/math.hpp>

#include "distribution/unchecked.hpp"

namespace shoal::detail {
namespace {

// A normal density stands in for a count's probability. With this variance or more, it cannot exceed 1.
constexpr double least_count_variance = 1 / (2 * std::numbers::pi);

MeanVariance for_support(const MeanVariance& moments, const Support& support) {
  if (support.kind != Support::Kind::Whole) return moments;
  return {moments.mean, max(moments.variance, least_count_variance)};
}

}  // namespace

MeanVariance moments_of_observation(const Distribution& law, SourceLine where) {
  const Support support = law.support();
  if (support.periodic) {
    throw ModelError(
        fmt::format("observe() draws an angle from {}, which has no mean on a line ({})", law.name(), where.text()));
  }
  const std::optional<MeanVariance> moments = law.moments();
  if (!moments) return for_support({draw(law, where), 0}, support);
  Checks checks = checks_of(law, true);
  checks.require(isfinite(moments->variance), "for the ensemble filter its variance must be finite", moments->variance);
  return for_support({checks.attach(moments->mean, where), moments->variance}, support);
}

std::vector<MeanVariance> moments_of_observations(const Multivariate& law, const Vector& values, SourceLine where) {
  std::vector<MeanVariance> moments = law.conditional_moments(values);
  if (moments.empty()) {
    for (const Real& drawn : draw(law, where)) moments.push_back(for_support({drawn, 0}, law.support()));
    return moments;
  }
  const Real checked_zero = checks_of(law, false).attach(0, where);
  for (MeanVariance& own : moments) own.mean += checked_zero;
  return moments;
}

}  // namespace shoal::detail
