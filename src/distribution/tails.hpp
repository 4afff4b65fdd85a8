#pragma once
// The special functions behind the CDFs, as logarithms. None checks its arguments, but every loop ends even if they are
// invalid.

#include <shoal/trace/real.hpp>

namespace shoal {

struct LogTails {
  Real lower, upper;
};

// The logarithms of the regularised incomplete gamma and beta functions (`lower`), and of their complements (`upper`).
LogTails gamma_tails(const Real& x, const Real& shape);
LogTails beta_tails(const Real& x, const Real& one_minus_x, const Real& a, const Real& b);

// The logarithm of the standard normal CDF, Phi(z).
Real log_normal_cdf(const Real& z);

// Mills' ratio, (1 - Phi(z)) / phi(z), for z >= 0.
Real mills_ratio(const Real& z);

}  // namespace shoal
