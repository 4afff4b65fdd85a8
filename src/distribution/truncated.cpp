// Any distribution, conditioned on an interval.

#include <shoal/distribution/restricted.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "distribution/interval_mass.hpp"
#include "distribution/limits.hpp"

namespace shoal {
namespace {

// An interval with at least this probability is drawn from by rejection. The limit on attempts is then reached with a
// probability of e^-65, and is there to end the loop when an argument is invalid.
constexpr double least_mass_for_rejection = 1.0 / 32, most_rejections = 2048;
constexpr double most_halvings = 80;  // Enough to single out one double.

Real draw_by_rejection(const Distribution& law, const Support& support) {
  Real x = 0, attempts = 0;
  repeat_until([&] {
    x = law.sample();
    attempts += 1;
    return support.contains(x) || attempts >= most_rejections;
  });
  return x;
}

// A point that halves the floating-point numbers between `low` and `high`, roughly: first by sign, then by exponent,
// and then by value. Sizes below `least` count as `least`.
Real halfway(const Real& low, const Real& high, double least) {
  const Real small = max(min(abs(low), abs(high)), least), large = max(abs(low), abs(high));
  const Real geometric = sqrt(small) * sqrt(large) * select(high > 0, 1, -1);
  return select(low < 0 && high > 0, 0, select(large > 4 * small, geometric, low + (high - low) / 2));
}

// Draws from above `from` to `to`, by bisection for the point that cuts off a uniform share of the mass. The share is
// measured from the nearer end, so that both tails keep their accuracy.
Real draw_by_inversion(const Distribution& law, const Real& from, const Real& to, const Real& log_mass) {
  const bool whole = law.support().kind == Support::Kind::Whole;
  const double largest = whole ? 1 / roundoff() : 1 / smallest_normal();
  const Real u = standard_uniform(), target = log_mass + log(min(u, 1 - u));
  const Bool from_below = u < 0.5;
  const IntervalEnd end(law, select(from_below, from, to));
  const auto chosen = [&](IntervalEnd below, const IntervalEnd& above) {
    below.at = select(from_below, below.at, above.at);
    below.log_below = select(from_below, below.log_below, above.log_below);
    below.log_above = select(from_below, below.log_above, above.log_above);
    return below;
  };
  Real low = max(from, -largest), high = min(to, largest), halvings = 0;
  repeat_until([&] {
    const Real middle = halfway(low, high, whole ? 1 : smallest_normal());
    const IntervalEnd cut(law, whole ? floor(middle) : middle);
    const Real share = log_interval_mass(law, chosen(end, cut), chosen(cut, end));
    // A CDF can give NaN only where its arithmetic overflows, which is beyond any draw.
    const Bool too_low = select(isnan(share), cut.at < 0, select(from_below, share<target, share> target)) != 0;
    const Bool between = cut.at > low && cut.at < high;
    low = select(between && too_low, cut.at, low);
    high = select(between && !too_low, cut.at, high);
    halvings += 1;
    return !between || halvings >= most_halvings;
  });
  return high;
}

}  // namespace

Truncated::Truncated(AnyDistribution law, const std::optional<Real>& lower, const std::optional<Real>& upper)
    : law_(std::move(law)),
      lower_(lower),
      upper_(upper),
      special_(law_->truncated(lower.value_or(-infinity), upper.value_or(infinity))) {}

bool Truncated::is_whole() const { return law_->support().kind == Support::Kind::Whole; }

// The intervals of interval_mass.hpp leave out their lower end, which for counts must thus be one below the least
// value.
Real Truncated::exclusive_lower() const { return support().lower.value_or(-infinity) - (is_whole() ? 1 : 0); }

Real Truncated::log_mass() const {
  return log_interval_mass(*law_, lower_ ? std::optional(exclusive_lower()) : std::nullopt,
                           upper_ ? support().upper : std::nullopt);
}

Support Truncated::support() const {
  const Support own = law_->support();
  const auto least = [&](const Real& x) { return max(is_whole() ? ceil(x) : x, own.lower.value_or(-infinity)); };
  const auto most = [&](const Real& x) { return min(is_whole() ? floor(x) : x, own.upper.value_or(infinity)); };
  return {own.kind, lower_ ? least(*lower_) : own.lower, upper_ ? most(*upper_) : own.upper};
}

void Truncated::check(Checks& checks) const {
  if (special_) return special_->check(checks);
  law_->check(checks);
  const Real width = upper_.value_or(infinity) - lower_.value_or(-infinity);
  checks.require(is_whole() ? width >= 0 : width > 0,
                 std::string("the upper bound less the lower must be ") + (is_whole() ? "at least 0" : "positive"),
                 width);
  if (!checks.drawing()) return;
  const Real mass = log_mass();
  checks.require(mass > -infinity, "the probability of the interval must be above 0", exp(mass));
}

Real Truncated::sample() const {
  if (special_) return special_->sample();
  const Real mass = log_mass();
  Real x = 0;
  branch(
      mass > std::log(least_mass_for_rejection), [&] { x = draw_by_rejection(*law_, support()); },
      [&] { x = draw_by_inversion(*law_, exclusive_lower(), support().upper.value_or(infinity), mass); });
  return x;
}

Real Truncated::log_density(const Real& x) const {
  if (special_) return special_->log_density(x);
  const Real mass = log_mass();
  return select(mass == -infinity, -infinity, law_->log_density(x) - mass);
}

Real Truncated::log_cdf(const Real& x) const {
  if (special_) return special_->log_cdf(x);
  const Real part = log_interval_mass(*law_, lower_ ? std::optional(exclusive_lower()) : std::nullopt, x);
  return select(part == -infinity, -infinity, min(part - log_mass(), 0));
}

Real Truncated::log_survival(const Real& x) const {
  if (special_) return special_->log_survival(x);
  const Real part = log_interval_mass(*law_, x, upper_ ? support().upper : std::nullopt);
  return select(part == -infinity, -infinity, min(part - log_mass(), 0));
}

}  // namespace shoal
