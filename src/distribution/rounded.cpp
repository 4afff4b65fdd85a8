// Any distribution, rounded to counts.

#include <shoal/distribution/restricted.hpp>
#include <shoal/trace/math.hpp>

#include "distribution/interval_mass.hpp"
#include "distribution/limits.hpp"
#include "distribution/unchecked.hpp"

namespace shoal {
namespace {

// The count k with k - 1/2 < x <= k + 1/2, or 0.
Real nearest_count(const Real& x) {
  const Real below = floor(x);
  return max(below + (x - below > 0.5), 0);
}

}  // namespace

Support Rounded::support() const {
  const std::optional<Real> upper = law_->support().upper;
  return upper ? Support::counts(nearest_count(*upper)) : Support::counts();
}
void Rounded::check(Checks& checks) const { law_->check(checks); }
Real Rounded::sample() const { return nearest_count(law_->sample()); }
Real Rounded::log_density(const Real& x) const {
  return log_interval_mass(*law_, select(x == 0, -infinity, x - 0.5), x + 0.5);
}
Real Rounded::log_cdf(const Real& x) const { return log_tail(*law_, x + 0.5, false); }
Real Rounded::log_survival(const Real& x) const { return log_tail(*law_, x + 0.5, true); }

}  // namespace shoal
