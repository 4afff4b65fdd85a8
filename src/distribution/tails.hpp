#pragma once
// The special functions behind the CDFs, as logarithms. None checks its arguments, and each ends on any.

#include <shoal/trace/real.hpp>

namespace shoal {

struct LogTails {
  Real lower, upper;
};

// The regularised incomplete gamma and beta functions, and their complements.
LogTails gamma_tails(const Real& x, const Real& shape);
LogTails beta_tails(const Real& x, const Real& one_minus_x, const Real& a, const Real& b);

// log Phi(z).
Real log_normal_cdf(const Real& z);

// (1 - Phi(z)) / phi(z), for z >= 0.
Real mills_ratio(const Real& z);

}  // namespace shoal
