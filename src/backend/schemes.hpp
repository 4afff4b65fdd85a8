#pragma once
// Which parts of schemes.inl a resampler needs. The residual-systematic scheme is the systematic one.

#include <shoal/backend/plan.hpp>

namespace shoal {

constexpr bool has_residuals(Resampler scheme) {
  return scheme == Resampler::Residual || scheme == Resampler::ResidualStratified;
}
constexpr bool has_spacings(Resampler scheme) {
  return scheme == Resampler::Multinomial || scheme == Resampler::Residual;
}
constexpr bool has_strata(Resampler scheme) {
  return scheme == Resampler::Stratified || scheme == Resampler::ResidualStratified;
}

// Whether a parent's children depend on more than its own position, so that they must be counted first.
constexpr bool counts_children(Resampler scheme) { return has_residuals(scheme) || has_spacings(scheme); }

}  // namespace shoal
