#pragma once
// Says which parts of schemes.inl each resampling scheme needs. The residual-systematic scheme gives the same counts as
// the systematic one, so it needs none.

#include <shoal/backend/common/plan.hpp>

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

// The scheme with which to resample `parents` down to `children`. Residuals are rounded down by up to 2^-22 of a child,
// which would bias the result if the expected counts were hardly larger than that. Almost no parent then has a whole
// child, so the plain multinomial or stratified scheme is used instead.
constexpr Resampler scheme_for_resizing(Resampler scheme, std::size_t parents, std::size_t children) {
  if (!has_residuals(scheme) || parents / children < 1 << 14) return scheme;
  return has_spacings(scheme) ? Resampler::Multinomial : Resampler::Stratified;
}

}  // namespace shoal
