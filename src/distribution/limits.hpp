#pragma once
// The limits that the traced precision puts on counts, proportions and positive draws.

#include <shoal/trace/math.hpp>

#include "trace/limits.hpp"

namespace shoal {

// The end of the message for a count that is too large. From 1 / roundoff() on, adding 1 no longer changes a count.
inline const char* count_limit() {
  return in_single() ? " must be below 2^24 in single precision (use double precision for larger counts)"
                     : " must be below 2^53";
}

// How far from 1 the sum of proportions may be: they are often typed with few digits.
inline double simplex_tolerance() { return in_single() ? 1e-4 : 1e-6; }

// Clamps a positive draw so that it and its reciprocal are normal floating-point numbers. A draw that underflowed or
// overflowed would have no finite density.
inline Real representable(const Real& positive) { return clamp(positive, smallest_normal(), 1 / smallest_normal()); }

}  // namespace shoal
