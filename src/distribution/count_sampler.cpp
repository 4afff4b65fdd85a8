// Rejection samplers spend most of their time on the few particles that fail, on a GPU and over a tile alike. So a
// count is drawn by inversion of one uniform, after Giles, "Approximation of the inverse Poisson cumulative
// distribution function" (2016), and Giles and Beentjes, "Approximation of an inverse of the incomplete beta function"
// (2024).
//
// For a small mean, the masses are added up from 0. Otherwise an expansion with a bound on its error brackets the
// quantile. Nearly always the bracket holds no whole number, and rounding down is exact; if it does hold one, the
// tail's masses are added up to decide.

#include "distribution/count_sampler.hpp"

#include <shoal/expr/control.hpp>
#include <shoal/expr/math.hpp>

#include "distribution/limits.hpp"
#include "distribution/positions.hpp"
#include "distribution/special.hpp"

namespace shoal {
namespace {

// A pass of a loop costs about as much as this many terms.
constexpr int terms_per_pass = 4;

// A search takes this many terms before it asks whether to go on.
constexpr int first_terms = 12;

// No valid search comes near this count.
constexpr double longest_search = 100;

// As two shorter chains, of the even and the odd powers, which a processor can work on together.
Real long_polynomial(const Real& x, const std::vector<double>& coefficients) {
  const Real squared = square(x);
  Real even = coefficients[coefficients.size() - 2], odd = coefficients.back();
  for (std::size_t k = coefficients.size() - 2; k > 0; k -= 2) {
    even = even * squared + coefficients[k - 2];
    odd = odd * squared + coefficients[k - 1];
  }
  return odd * x + even;
}

// The normal quantile with probability `above` above it and `below` below, for tails as thin as a uniform draw's. The
// relative error is a few roundings in single precision and 3e-13 in double. scripts/fit_normal_quantile.py gives the
// fit.
Real normal_above(const Real& above, const Real& below) {
  const Real inverse = 1 / (12 - log(4 * above * below));
  if (in_single()) {
    return (below - above) * long_polynomial(37.84987239253405 * inverse - 2.154156032711171,
                                             {3.11045097, -2.37132928, 0.446340112, -0.0725516834, 0.222070629,
                                              -0.0159079015, -0.0639826031, -0.0455006446, 0.0337910334, 0.0257291365,
                                              -0.00833731475, -0.0107716212, 0.00145432775, 0.00185902244});
  }
  return (below - above) *
         long_polynomial(
             32.14698376031415 * inverse - 1.6789153133595125,
             {3.5457985750043925,    -2.9923911649809396,     0.73058944074087984,     -0.37507097892326646,
              0.41614870097749368,   0.032966077607329329,    0.026297735898257769,    -0.18955043492146509,
              -0.039914417209685409, 0.073192751776053,       0.086727144133121034,    -0.020319184038479564,
              -0.053872839423330793, -0.021420181502261305,   0.021880754601159361,    0.027972434070650254,
              0.0027908523599372978, -0.021072128051866645,   -0.010680277978223006,   0.010670409717602808,
              0.0087512867567672327, -0.0039112995210270982,  -0.0040621039358451983,  0.00095966874633357394,
              0.00110079916933987,   -0.00014443116035786459, -0.00013050663657005726, 7.45403926330946e-06});
}

// A binomial draw, given the probability of the rarer outcome.
Real by_rarer_outcome(const Real& trials, const Real& probability, const Bool& failure_is_rarer) {
  const Real rarer = CountSampler::binomial(trials, probability).sample();
  return select(failure_is_rarer, trials - rarer, rarer);
}

}  // namespace

Real CountSampler::within_trials(const Real& k) const { return trials_ ? min(k, *trials_) : k; }

Real CountSampler::sample() const {
  const Real above = standard_uniform();
  return quantile(above, 1 - above);
}

// It works down from P(K > 0), so that a rare event keeps its relative accuracy.
Real CountSampler::search(const Real& above) const {
  const Real odds_of_any = expm1(trials_ ? *trials_ * -log1p(-p_) : mean_), inverse_q = 1 / (1 - p_);
  const Real odds = p_ * inverse_q, growth = mean_ * inverse_q + odds;
  Real mass = 1 / (1 + odds_of_any), left = odds_of_any * mass, k = 0;
  // Rounding may leave some of the tail unspent. It goes to the last count whose mass is above that rounding.
  const Real negligible = left * (roundoff() / 4);
  left -= above;
  const auto advance = [&](const Real& next) {
    mass *= growth * (1 / next) - odds;
    Bool beyond = left > negligible && mass > negligible;
    k = select(beyond, next, k);
    left -= mass;
    return beyond;
  };
  for (int next = 1; next <= first_terms; ++next) advance(next);
  branch(k == first_terms && left > 0, [&] {
    Real next = first_terms;
    repeat_until([&] {
      for (int term = 1; term < terms_per_pass; ++term) advance(next += 1);
      const Bool beyond = advance(next += 1);
      return !(beyond && next < longest_search);
    });
  });
  return within_trials(k);
}

// The quantile of the incomplete beta function that interpolates the CDF, to an error of order 1 / sd^3.
Real CountSampler::expansion(const Real& z, const Real& sd, const Real& inverse_sd) const {
  const Real z2 = square(z), skew = 1 - 2 * p_, pq = p_ * (1 - p_);
  const Real first = z2 * (skew * (1.0 / 6)) + (0.5 - skew * (1.0 / 6));
  const Real second = z * (z2 * (pq * (-2.0 / 72) - 1.0 / 72) + (pq * (14.0 / 72) - 2.0 / 72));
  const Real third = skew * (2 + pq) * polynomial(z2, {-16.0 / 1620, 7.0 / 1620, 3.0 / 1620});
  return mean_ + (sd * z + (first + inverse_sd * (second + inverse_sd * third)));
}

// The quantile, from a count known to be no nearer the middle. It adds up the tail from there outward, then moves
// inward until the tail holds `target`. Every term is positive, so both tails keep their relative accuracy.
Real CountSampler::settle(const Bool& upper, const Real& target, const Real& outermost) const {
  const Real q = 1 - p_;
  Real k = within_trials(max(outermost, 0));
  Real mass = exp(trials_ ? binomial_log_mass(k, *trials_, p_, q) : poisson_log_mass(k, mean_)), tail = mass;

  // The next mass outward is this one times over / under, and each changes by a constant from count to count.
  const Real failures = trials_ ? (*trials_ - k) * p_ : mean_, successes = k * q;
  const Real fall = select(upper, p_, q), rise = select(upper, q, p_);
  Real over = select(upper, failures, successes), under = select(upper, successes, failures) + rise;
  Real term = mass, far_over = over, far_under = under;
  repeat_until([&] {
    for (int i = 0; i < 2 * terms_per_pass; ++i) {
      term *= far_over / far_under;
      tail += term;
      far_over -= fall;
      far_under += rise;
    }
    return !(term > tail * roundoff());
  });
  repeat_while([&] { return tail < target && mass > 0; },
               [&] {
                 over += fall;
                 under -= rise;
                 mass *= under / over;
                 tail += mass;
                 k += select(upper, -1, 1);
               });
  return k;
}

Real CountSampler::expand(const Real& above, const Real& below) const {
  const Real variance = mean_ * (1 - p_), inverse_sd = 1 / sqrt(variance), z = normal_above(above, below);
  const Real x = expansion(z, variance * inverse_sd, inverse_sd), z2 = square(z);
  // The largest error, found by scanning every jump of the CDF over p and the variance, is 0.87 of this bound.
  const Real bound = (square(z2) * z2 * 0.001 + 0.03) * (square(inverse_sd) * inverse_sd);
  Real k = floor(x);
  // An error below the rounding of x itself is not worth resolving, which keeps the sums short.
  branch(0.5 - abs(x - k - 0.5) < bound - mean_ * roundoff() && p_ >= 0, [&] {
    const Bool upper = above < 0.5;
    k = settle(upper, select(upper, above, below), floor(x + select(upper, bound, -bound)));
  });
  return max(k, 0);  // the bound holds at the jumps, and far below the first one the expansion passes 0
}

// P(K > 0) is at most the mean, so most draws of a rare event need no arithmetic at all.
Real CountSampler::quantile(const Real& above, const Real& below) const {
  Real k = 0;
  branch(above < mean_ && mean_ < small_mean, [&] { k = search(above); });
  branch(mean_ >= small_mean, [&] { k = expand(above, below); });
  return k;
}

Real poisson_draw(const Real& mean) { return CountSampler::poisson(mean).sample(); }

Real binomial_draw(const Real& trials, const Real& p, const Real& q) {
  return by_rarer_outcome(trials, min(p, q), p > q);
}

Real categorical_draw(const Vector& weights) {
  const Real target = standard_uniform() * sum(weights);
  Real below = 0, position = 0;
  for (std::size_t i = 0; i + 1 < weights.size(); ++i) {
    below += weights[i];
    position += below <= target;
  }
  return position;
}

// Each category takes a binomial share of the trials that those before it left.
Vector multinomial_draw(const Real& trials, const Vector& weights, const std::optional<Real>& rest) {
  const std::size_t size = weights.size();
  Vector rarer(size), likely(size), counts(size);
  Real behind = rest.value_or(0), left = trials;
  for (std::size_t i = size; i-- > 0;) {
    const Real total = behind + weights[i];
    rarer[i] = select(total > 0, min(weights[i], behind) / total, 0);
    likely[i] = weights[i] > behind;
    behind = total;
  }
  for_each_position(rest ? size : size - 1, [&](const Real& i) {
    const Real taken = by_rarer_outcome(left, rarer[i], likely[i] > 0);
    counts[i] = taken;
    left -= taken;
  });
  if (!rest) counts[size - 1] = left;
  return counts;
}

}  // namespace shoal
