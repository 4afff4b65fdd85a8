#pragma once
// The probability that any distribution gives to an interval, accurate far out in a tail and for a narrow interval.

#include <optional>
#include <shoal/distribution/distribution.hpp>

namespace shoal {

// One end of an interval, with the logarithms of P(X <= at) and P(X > at).
struct IntervalEnd {
  IntervalEnd(const Distribution& law, const Real& at);

  Real at, log_below, log_above;
};

// log P(from < X <= to), without checks.
Real log_interval_mass(const Distribution& law, const IntervalEnd& from, const IntervalEnd& to);

// log P(from < X <= to) where either end may be absent, which saves computing three of the four tails.
Real log_interval_mass(const Distribution& law, const std::optional<Real>& from, const std::optional<Real>& to);

}  // namespace shoal
