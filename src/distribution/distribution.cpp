// draw(), log_density() and the tails, which wrap a distribution's own arithmetic in the checks of its arguments and
// its support.

#include <shoal/distribution/distribution.hpp>
#include <shoal/support/error.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "distribution/limits.hpp"
#include "distribution/partial_correlations.hpp"
#include "distribution/special.hpp"
#include "distribution/unchecked.hpp"
#include "trace/angle_finder.hpp"
#include "trace/derivative_scope.hpp"
#include "trace/draw_hook.hpp"
#include "trace/tags.hpp"

namespace shoal {
namespace {

[[noreturn]] void lacks(const std::string& law, const std::string& what, const std::string& member) {
  throw ModelError(law + " has no " + what + ": a distribution gives one by overriding " + member + "()");
}

void reject_nan(Checks& checks, const Real& x) { checks.require(!isnan(x), "the value must be a number", x); }

// Whether a count may be too large for the precision to hold. One with an upper bound is covered by the check of that
// bound.
bool may_outgrow_precision(const Support& support) { return support.kind == Support::Kind::Whole && !support.upper; }

void check_size(const Multivariate& law, const Vector& x, SourceLine where) {
  if (x.size() == law.size()) return;
  throw ModelError(where.text() + ": " + law.name() + " has " + std::to_string(law.size()) +
                   " elements, but the value has " + std::to_string(x.size()));
}

// Repairs the derivative of a log tail at the `end` of a continuous support, where the tail is 1. The slope from inside
// is plus or minus the density there.
Real with_slope_at_end(const Real& tail, const Distribution& law, const Real& x, const Real& end, double sign) {
  try {
    const Real density = detached(exp(law.log_density(x)));
    return with_edge_slope(tail, x == end && isfinite(x) && isfinite(density), sign * (x - end) * density + 0);
  } catch (const ModelError&) {
    return tail;  // A distribution need not have a density.
  }
}

Real checked_log_tail(const Distribution& law, const Real& x, bool upper, SourceLine where) {
  Checks checks = checks_of(law, false);
  reject_nan(checks, x);
  return tagged(checks.attach(log_tail(law, x, upper), where), Tag::Tail);
}

}  // namespace

Real log_tail(const Distribution& law, const Real& x, bool upper) {
  const Support support = law.support();
  const bool whole = support.kind == Support::Kind::Whole;
  const Real at = whole ? floor(x) : x;
  const Real least = support.lower.value_or(-infinity), most = support.upper.value_or(infinity);
  const Bool below = whole && support.lower ? at < least : at <= least;
  const Real inside = upper ? law.log_survival(at) : law.log_cdf(at);
  Real tail = select(below, upper ? 0 : -infinity, select(at >= most, upper ? -infinity : 0, inside));
  if (whole || !differentiating() || !(upper ? support.lower : support.upper)) return tail;
  return with_slope_at_end(tail, law, x, upper ? least : most, upper ? -1 : 1);
}

Bool present_within(const Support& support, const Vector& x) {
  Bool inside = true;
  for (const Real& element : x) inside = inside && (isnan(element) || support.contains(element));
  return inside;
}

Support Support::real() { return {}; }
Support Support::positive() { return {.lower = 0}; }
Support Support::interval(const Real& lower, const Real& upper) { return {.lower = lower, .upper = upper}; }
Support Support::counts() { return {.kind = Kind::Whole, .lower = 0}; }
Support Support::counts(const Real& most) { return {.kind = Kind::Whole, .lower = 0, .upper = most}; }
Support Support::simplex() { return {.kind = Kind::Simplex, .lower = 0, .upper = 1}; }
Support Support::ordered(const std::optional<Real>& lower, const std::optional<Real>& upper) {
  return {.kind = Kind::Ordered, .lower = lower, .upper = upper};
}

Bool Support::contains(const Real& x) const {
  if (periodic || (kind == Kind::Continuous && !lower && !upper)) return true;
  const Bool above = lower ? x >= *lower : x > -infinity;
  const Bool below = upper ? x <= *upper : x < infinity;
  return kind == Kind::Whole ? above && x == floor(x) && below : above && below;
}

Bool Support::contains(const Vector& x) const {
  Bool inside = kind == Kind::Simplex ? abs(sum(x) - 1) <= simplex_tolerance() : Bool(true);
  for (const Real& element : x) inside = inside && contains(element);
  for (std::size_t i = 1; kind == Kind::Ordered && i < x.size(); ++i) inside = inside && x[i - 1] <= x[i];
  return holds_correlations(kind) ? inside && is_definite(kind, x) : inside;
}

Support Distribution::support() const { return Support::real(); }
void Distribution::check(Checks& /*checks*/) const {}
Real Distribution::sample() const { lacks(name(), "sampler", "sample"); }
Real Distribution::log_density(const Real& /*x*/) const { lacks(name(), "density", "log_density"); }
Real Distribution::scaled_log_density(const Real& x, const Real& log_factor) const {
  return log_factor + log_density(x);
}
Real Distribution::log_cdf(const Real& /*x*/) const { lacks(name(), "distribution function", "log_cdf"); }
Real Distribution::log_survival(const Real& x) const { return log1m_exp(log_cdf(x)); }
std::shared_ptr<const Distribution> Distribution::truncated(const Real& /*lower*/, const Real& /*upper*/) const {
  return nullptr;
}
std::shared_ptr<const Distribution> Distribution::proper_substitute(double /*typical*/) const { return nullptr; }

Support Multivariate::support() const { return Support::real(); }
void Multivariate::check(Checks& /*checks*/) const {}
Vector Multivariate::sample() const { lacks(name(), "sampler", "sample"); }
Real Multivariate::log_density(const Vector& /*x*/) const { lacks(name(), "density", "log_density"); }
std::optional<Real> Multivariate::log_marginal_density(const Vector& /*x*/) const { return std::nullopt; }
std::shared_ptr<const Multivariate> Multivariate::proper_substitute(double /*typical*/) const { return nullptr; }

Real draw(const Distribution& law, SourceLine where) {
  Checks checks = checks_of(law, true);
  const Support support = law.support();
  const Real x =
      hooked_draw([&] { return law.sample(); }, [&](const Real& at) { return law.log_density(at); }, {&support, where});
  if (may_outgrow_precision(support)) checks.require(x < 1 / roundoff(), std::string("a draw") + count_limit(), x);
  const bool angle = support.periodic && support.lower && support.upper;
  return checks.attach(support.kind == Support::Kind::Whole ? tagged(x, Tag::Count)
                       : angle                              ? as_angle(x, *support.lower, *support.upper)
                                                            : x,
                       where);
}

Vector draw(const Multivariate& law, SourceLine where) {
  const Checks checks = checks_of(law, true);
  const auto sample = [&] { return law.sample(); };
  DrawHook* const hook = DrawHook::current();
  const Support support = law.support();
  const auto density = [&](const Vector& at) { return law.log_density(at); };
  Vector x = hook != nullptr ? hook->draw(law.size(), sample, density, {&support, where}) : sample();
  check_size(law, x, where);
  // The checks are attached to one 0, which is added to every element, so that they are not repeated for each.
  const Real checked_zero = checks.attach(0, where);
  const bool whole = support.kind == Support::Kind::Whole;
  for (Real& element : x) element = (whole ? tagged(element, Tag::Count) : element) + checked_zero;
  return x;
}

Real log_density(const Distribution& law, const Real& x, SourceLine where) {
  const Support support = law.support();
  Checks checks = checks_of(law, false);
  reject_nan(checks, x);
  if (may_outgrow_precision(support)) {
    checks.require(x < 1 / roundoff() || x == infinity, std::string("the value") + count_limit(), x);
  }
  return tagged(checks.attach(select(support.contains(x), law.log_density(x), -infinity), where), Tag::Density);
}

Real log_density(const Multivariate& law, const Vector& x, SourceLine where) {
  check_size(law, x, where);
  Checks checks = checks_of(law, false);
  for (const Real& element : x) reject_nan(checks, element);
  return tagged(checks.attach(select(law.support().contains(x), law.log_density(x), -infinity), where), Tag::Density);
}

Real log_marginal_density(const Multivariate& law, const Vector& x, SourceLine where) {
  check_size(law, x, where);
  Real missing = 0;
  for (const Real& element : x) missing += isnan(element);
  const auto size = static_cast<double>(x.size());
  Real result = 0;
  branch(missing == 0, [&] { result = log_density(law, x, where); });
  branch(missing > 0 && missing < size, [&] {
    Checks checks = checks_of(law, false);
    const std::optional<Real> marginal = law.log_marginal_density(x);
    checks.require(marginal.has_value(), "the number of missing elements must be 0 or all of them", missing);
    result = checks.attach(select(present_within(law.support(), x), marginal.value_or(0), -infinity), where);
  });
  return tagged(result, Tag::Density);
}

Real log_cdf(const Distribution& law, const Real& x, SourceLine where) {
  return checked_log_tail(law, x, false, where);
}

Real log_survival(const Distribution& law, const Real& x, SourceLine where) {
  return checked_log_tail(law, x, true, where);
}

}  // namespace shoal
