#include "model/constraints.hpp"

#include <numbers>
#include <shoal/trace/math.hpp>

#include "distribution/limits.hpp"
#include "distribution/partial_correlations.hpp"

namespace shoal::detail {
namespace {

using Kind = Support::Kind;

// The logarithm of the least distance from a bound that counts as inside. Samplers clamp their draws just below this.
double least_log_gap() { return std::log(smallest_normal()) + 1; }

// The bounds of a support. One that is infinite at run time is replaced by a finite number, so that the arm of a select
// that is not chosen has no NaN derivative.
struct Bounds {
  explicit Bounds(const Support& support)
      : below(support.lower.value_or(-infinity) > -infinity),
        above(support.upper.value_or(infinity) < infinity),
        lower(select(below, support.lower.value_or(0), 0)),
        upper(select(above, support.upper.value_or(0), lower + 1)) {}

  // Chooses among four values, according to which of the bounds exist.
  Real pick(const Real& both, const Real& only_below, const Real& only_above, const Real& neither) const {
    return select(below, select(above, both, only_below), select(above, only_above, neither));
  }
  Bool surround(const Real& x) const { return (!below || x > lower) && (!above || x < upper); }
  // Whether `x` is far enough from the bounds to be trusted. The number next to a bound stands for every draw that
  // rounded to it, and so has more mass than its density says.
  Bool resolve(const Real& x) const {
    const double margin = 1.5 * roundoff();
    return (!below || x - lower > margin * abs(lower)) && (!above || upper - x > margin * abs(upper));
  }

  Bool below, above;
  Real lower, upper;
};

// The parameter's value at the unconstrained coordinate `u`. It adds the log Jacobian to `change`.
Real constrain_number(const Real& u, const Support& support, Change& change) {
  if (is_unbounded(support)) return u;
  const Bounds bounds(support);
  if (support.kind == Kind::Whole) {
    change.resolved = change.resolved && support.contains(u);
    return select(support.contains(u), u, select(bounds.below, bounds.lower, bounds.upper));
  }
  const Real width = bounds.upper - bounds.lower, gap = width * max(inv_logit(-abs(u)), smallest_normal());
  const Real x = bounds.pick(select(u < 0, bounds.lower + gap, bounds.upper - gap),
                             bounds.lower + representable(exp(u)), bounds.upper - representable(exp(-u)), u);
  change.log_jacobian += bounds.pick(log(width) - abs(u) - 2 * log1p_exp(-abs(u)), u, -u, 0);
  change.resolved =
      change.resolved && bounds.resolve(x) && (abs(u) < -least_log_gap() || !(bounds.below || bounds.above));
  return x;
}

Real unconstrain_number(const Real& x, const Support& support) {
  if (support.kind == Kind::Whole || is_unbounded(support)) return x;
  const Bounds bounds(support);
  const Real from_lower = log(representable(x - bounds.lower)), from_upper = log(representable(bounds.upper - x));
  return bounds.pick(from_lower - from_upper, from_lower, -from_upper, x);
}

// The proportions whose log ratios to the last one are `ratios`. It adds the log Jacobian to `change`.
Vector constrain_simplex(Vector ratios, Change& change) {
  const Real total = log_sum_exp(ratios);
  for (Real& element : ratios) {
    const Real log_share = element - total;
    change.log_jacobian += log_share;
    change.resolved = change.resolved && log_share > least_log_gap();
    element = max(exp(log_share), smallest_normal());
  }
  return ratios;
}

// The support of one element, given the `values` before it.
Support support_of_element(const Support& support, const Vector& values, std::size_t index) {
  if (support.kind != Kind::Ordered) return support;
  return {Kind::Continuous, index == 0 ? support.lower : values[index - 1], support.upper};
}

// The correlations, or their Cholesky factor, whose partial correlations z are tanh(`coordinates`). The Jacobian is a
// product of powers of 1 - z^2.
Vector constrain_correlations(const Vector& coordinates, Kind kind, Change& change) {
  const std::size_t rows = rows_for_correlations(coordinates.size());
  Vector partials(coordinates.size()), complements(coordinates.size());
  for (std::size_t i = 1, k = 0; i < rows; ++i) {
    for (std::size_t j = 0; j < i; ++j, ++k) {
      const Real size = abs(coordinates[k]), log_complement = 2 * (std::numbers::ln2 - size - log1p_exp(-2 * size));
      partials[k] = tanh(coordinates[k]);
      complements[k] = exp(log_complement);
      change.log_jacobian += static_cast<double>((kind == Kind::Correlations ? rows : i + 1) - j) / 2 * log_complement;
    }
  }
  FromPartials result = from_partial_correlations(kind, partials, complements);
  // Rounding can still make a nearly singular matrix indefinite, and the model must not be given one.
  const Bool definite = is_definite(kind, result.elements);
  for (Real& element : result.elements) element = select(definite, element, 0);
  change.resolved = change.resolved && result.exact && definite;
  return result.elements;
}

}  // namespace

bool is_unbounded(const Support& support) {
  return support.kind == Kind::Continuous && !support.lower && !support.upper;
}

Vector constrained(const Vector& coordinates, const Support& support, Change& change) {
  if (holds_correlations(support.kind)) return constrain_correlations(coordinates, support.kind, change);
  const bool simplex = support.kind == Kind::Simplex;
  Vector values(coordinates.size() + (simplex ? 1 : 0));
  for (std::size_t i = 0; i < coordinates.size(); ++i) {
    values[i] =
        simplex ? coordinates[i] : constrain_number(coordinates[i], support_of_element(support, values, i), change);
  }
  return simplex ? constrain_simplex(values, change) : values;
}

Vector unconstrained(const Vector& values, const Support& support) {
  if (holds_correlations(support.kind)) {
    Vector coordinates = to_partial_correlations(support.kind, values);
    for (Real& z : coordinates) z = atanh(clamp(z, 2 * roundoff() - 1, 1 - 2 * roundoff()));
    return coordinates;
  }
  const auto log_share = [&](std::size_t i) { return log(max(values[i], smallest_normal())); };
  Vector coordinates(coordinate_count(support.kind, values.size()));
  for (std::size_t i = 0; i < coordinates.size(); ++i) {
    coordinates[i] = support.kind == Kind::Simplex
                         ? log_share(i) - log_share(values.size() - 1)
                         : unconstrain_number(values[i], support_of_element(support, values, i));
  }
  return coordinates;
}

Vector strictly_inside(const Vector& values, const Support& support) {
  const bool together = support.kind == Kind::Simplex || holds_correlations(support.kind);
  Vector inside(values.size(), together ? support.contains(values) : Bool(true));
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Real& x = values[i];
    inside[i] *= support.kind == Kind::Whole ? support.contains(x)
                 : support.kind == Kind::Simplex
                     ? x > 0
                     : isfinite(x) && Bounds(support_of_element(support, values, i)).surround(x);
  }
  return inside;
}

}  // namespace shoal::detail
