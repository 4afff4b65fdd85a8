#pragma once
// The parts of draw(), log_cdf() and the other free functions that a distribution built from others, such as a mixture,
// also needs.

#include <shoal/distribution/distribution.hpp>

namespace shoal {

template <class Law>
Checks checks_of(const Law& law, bool drawing) {
  Checks checks(law.name(), drawing);
  law.check(checks);
  return checks;
}

// log_survival() if `upper`, and otherwise log_cdf(), without checks. `x` may be outside the support.
Real log_tail(const Distribution& law, const Real& x, bool upper);

// Whether every element of `x` that is not NaN is within the support's bounds.
Bool present_within(const Support& support, const Vector& x);

}  // namespace shoal
