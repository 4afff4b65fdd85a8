// Finite mixtures, with one implementation for numbers and vectors.

#include <shoal/distribution/mixture.hpp>
#include <shoal/support/error.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "distribution/count_sampler.hpp"
#include "distribution/limits.hpp"
#include "distribution/unchecked.hpp"
#include "trace/derivative_scope.hpp"

namespace shoal {
namespace {

template <class Base>
void check_components(const Vector& weights, const Components<Base>& components, SourceLine where) {
  const auto& laws = components.laws;
  if (laws.empty() || laws.size() != weights.size()) {
    throw ModelError(where.text() + ": a mixture needs one or more laws and a weight for each, but it has " +
                     std::to_string(laws.size()) + " laws and " + std::to_string(weights.size()) + " weights");
  }
  for (const auto& law : laws) {
    if (law->support().kind == laws[0]->support().kind) continue;
    throw ModelError(where.text() + ": a mixture of " + laws[0]->name() + " and " + law->name() +
                     " has no density, as their values are of different kinds");
  }
}

// The smallest support that contains the support of every component.
template <class Base>
Support hull(const Components<Base>& components) {
  Real lower = infinity, upper = -infinity;
  bool has_lower = true, has_upper = true, periodic = false;
  for (const auto& law : components.laws) {
    const Support part = law->support();
    has_lower = has_lower && part.lower;
    has_upper = has_upper && part.upper;
    periodic = periodic || part.periodic;
    lower = min(lower, part.lower.value_or(-infinity));
    upper = max(upper, part.upper.value_or(infinity));
  }
  return {components.laws[0]->support().kind, has_lower ? std::optional(lower) : std::nullopt,
          has_upper ? std::optional(upper) : std::nullopt, periodic};
}

template <class Base>
void check_all(Checks& checks, const Vector& weights, const Components<Base>& components) {
  checks.weights("weights", weights);
  for (const auto& law : components.laws) checks.include(checks_of(*law, checks.drawing()));
}

template <class Base, class Value>
Value draw_one(const Vector& weights, const Components<Base>& components, Value x) {
  const Real chosen = categorical_draw(weights);
  for (std::size_t k = 0; k < weights.size(); ++k) {
    branch(chosen == static_cast<double>(k), [&] { x = components.laws[k]->sample(); });
  }
  return x;
}

// log_sum_exp() for use in a derivative. A term whose weight is 0 does not include the log weight. It is multiplied by
// the weight instead, so that the derivative by that weight is finite and right.
Real log_sum_with_zero_weights(const Vector& terms, const Vector& weights) {
  const double largest_exponent = std::log(largest_finite()) - 8;
  Real top = -largest_finite(), total = 0;
  for (std::size_t k = 0; k < terms.size(); ++k) top = max(terms[k] + select(weights[k] == 0, -infinity, 0), top);
  for (std::size_t k = 0; k < terms.size(); ++k) {
    total += select(weights[k] == 0, weights[k], 1) * exp(terms[k] - detached(max(top, terms[k] - largest_exponent)));
  }
  return detached(top) + log(total);
}

// The logarithm of a weighted mean over the components. `log_term(component, log_share)` must return the logarithm of
// the component's value plus `log_share`.
template <class Base, class Term>
Real log_mean(const Vector& weights, const Components<Base>& components, Term log_term) {
  const Real log_total = log(sum(weights));
  Vector terms(weights.size());
  for (std::size_t k = 0; k < terms.size(); ++k) {
    terms[k] = log_term(*components.laws[k], log(with_edge_slope(weights[k], weights[k] == 0, 1)) - log_total);
  }
  return differentiating() ? log_sum_with_zero_weights(terms, weights) : log_sum_exp(terms);
}

}  // namespace

Mixture::Mixture(const Vector& weights, Components<Distribution> components, SourceLine where)
    : weights_(weights), components_(std::move(components)) {
  check_components(weights_, components_, where);
}
Support Mixture::support() const { return hull(components_); }
void Mixture::check(Checks& checks) const { check_all(checks, weights_, components_); }
Real Mixture::sample() const { return draw_one(weights_, components_, Real(0)); }
Real Mixture::log_density(const Real& x) const {
  return log_mean(weights_, components_, [&](const Distribution& law, const Real& log_share) {
    return select(law.support().contains(x), law.scaled_log_density(x, log_share), -infinity);
  });
}
Real Mixture::log_cdf(const Real& x) const {
  return log_mean(weights_, components_,
                  [&](const Distribution& law, const Real& log_share) { return log_share + log_tail(law, x, false); });
}
Real Mixture::log_survival(const Real& x) const {
  return log_mean(weights_, components_,
                  [&](const Distribution& law, const Real& log_share) { return log_share + log_tail(law, x, true); });
}

MultivariateMixture::MultivariateMixture(const Vector& weights, Components<Multivariate> components, SourceLine where)
    : weights_(weights), components_(std::move(components)) {
  check_components(weights_, components_, where);
  for (const auto& law : components_.laws) {
    if (law->size() != components_.laws[0]->size())
      throw ModelError(where.text() + ": a mixture's laws differ in size");
  }
}
Support MultivariateMixture::support() const { return hull(components_); }
void MultivariateMixture::check(Checks& checks) const { check_all(checks, weights_, components_); }
Vector MultivariateMixture::sample() const { return draw_one(weights_, components_, Vector(size())); }
Real MultivariateMixture::log_density(const Vector& x) const {
  return log_mean(weights_, components_, [&](const Multivariate& law, const Real& log_share) {
    return log_share + select(law.support().contains(x), law.log_density(x), -infinity);
  });
}
std::optional<Real> MultivariateMixture::log_marginal_density(const Vector& x) const {
  bool all_have_one = true;
  const Real result = log_mean(weights_, components_, [&](const Multivariate& law, const Real& log_share) {
    const std::optional<Real> marginal = law.log_marginal_density(x);
    all_have_one = all_have_one && marginal;
    return log_share + select(present_within(law.support(), x), marginal.value_or(0), -infinity);
  });
  return all_have_one ? std::optional(result) : std::nullopt;
}

}  // namespace shoal
