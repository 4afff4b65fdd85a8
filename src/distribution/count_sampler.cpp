// Poisson and binomial draws. On a GPU or in SIMD code, a rejection sampler makes all particles wait for the few that
// are rejected. So a count is drawn by inversion of one uniform, after Giles, "Approximation of the inverse Poisson
// cumulative distribution function" (2016), and Giles and Beentjes, "Approximation of an inverse of the incomplete beta
// function" (2024).
//
// For a small mean, the masses are added up from 0. Otherwise an asymptotic expansion with a bound on its error
// brackets the quantile. Nearly always the bracket holds no whole number, and rounding down is exact. If it does hold
// one, the masses of the tail are added up to decide.

#include "distribution/count_sampler.hpp"

#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "distribution/limits.hpp"
#include "distribution/normal_quantile.hpp"
#include "distribution/special.hpp"

namespace shoal {
namespace {

// The terms summed in each pass of a loop. The overhead of a pass costs about as much as this many.
constexpr int terms_per_pass = 4;

// A search sums this many terms in straight code before it enters a loop.
constexpr int first_terms = 12;

// The search stops at this count, which valid arguments never come near.
constexpr double longest_search = 100;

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

// The quantile for a small mean. It subtracts masses from P(K > 0), so that a rare event keeps its relative accuracy.
Real CountSampler::search(const Real& above) const {
  const Real odds_of_any = expm1(trials_ ? *trials_ * -log1p(-p_) : mean_), inverse_q = 1 / (1 - p_);
  const Real odds = p_ * inverse_q, growth = mean_ * inverse_q + odds;
  const Real mass_of_0 = 1 / (1 + odds_of_any);
  Real mass = mass_of_0, left = odds_of_any * mass, k = 0;
  const Bool far = above < left * 0x1p-16;
  // Rounding may leave a little of the tail's probability over. It goes to the last count whose mass is not negligible.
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
  const Bool unfinished = k == first_terms && left > 0;
  branch(in_single() ? far || unfinished : unfinished, [&] {
    Real next = first_terms;
    repeat_until([&] {
      for (int term = 1; term < terms_per_pass; ++term) advance(next += 1);
      const Bool beyond = advance(next += 1);
      return !(beyond && next < longest_search);
    });
    if (!in_single()) return;  // In double precision, the subtractions lose under 2e-15.
    // Far out in the tail, the subtractions above have lost too many digits. The tail is summed from its far end
    // instead.
    branch(far, [&] {
      k = 0, mass = mass_of_0;
      repeat_until([&] {
        k += 1;
        mass *= growth / k - odds;
        return !(mass > above * roundoff() && k < within_trials(longest_search));
      });
      Real tail = mass;
      repeat_while([&] { return tail < above && k > 0; },
                   [&] {
                     mass /= growth / k - odds;
                     tail += mass;
                     k -= 1;
                   });
    });
  });
  return within_trials(k);
}

// The continuous quantile for the normal deviate `z`, with an error of order 1 / sd^3. It inverts the incomplete beta
// function, which interpolates the CDF between whole numbers.
Real CountSampler::expansion(const Real& z, const Real& sd, const Real& inverse_sd) const {
  const Real z2 = square(z), skew = 1 - 2 * p_, pq = p_ * (1 - p_);
  const Real first = z2 * (skew * (1.0 / 6)) + (0.5 - skew * (1.0 / 6));
  const Real second = z * (z2 * (pq * (-2.0 / 72) - 1.0 / 72) + (pq * (14.0 / 72) - 2.0 / 72));
  const Real third = skew * (2 + pq) * polynomial(z2, {-16.0 / 1620, 7.0 / 1620, 3.0 / 1620});
  return mean_ + (sd * z + (first + inverse_sd * (second + inverse_sd * third)));
}

// The exact quantile, given a count `outermost` that is at least as far into the tail. It sums the tail from there
// outward, and then moves inward until the tail's mass reaches `target`. Every term is positive, so both tails keep
// their relative accuracy.
Real CountSampler::settle(const Bool& upper, const Real& target, const Real& outermost) const {
  const Real q = 1 - p_;
  Real k = within_trials(max(outermost, 0));
  Real mass = exp(trials_ ? binomial_log_mass(k, *trials_, p_, q) : poisson_log_mass(k, mean_)), tail = mass;

  // The next mass outward is this one times over / under. Both of those change by a constant from count to count.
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

// The quantile for a large mean, from an asymptotic expansion.
Real CountSampler::expand(const Real& above, const Real& below) const {
  const Real variance = mean_ * (1 - p_), inverse_sd = 1 / sqrt(variance), z = normal_above(above, below);
  const Real x = expansion(z, variance * inverse_sd, inverse_sd), z2 = square(z);
  // A bound on the expansion's error. A scan of every jump of the CDF, over p and the variance, found at most 0.87 of
  // it.
  const Real bound = (square(z2) * z2 * 0.001 + 0.03) * (square(inverse_sd) * inverse_sd);
  Real k = floor(x);
  // The exact sums are needed only if x is within the bound of a whole number. An error smaller than the rounding of x
  // itself is ignored, which keeps the sums short.
  branch(0.5 - abs(x - k - 0.5) < bound - mean_ * roundoff() && p_ >= 0, [&] {
    const Bool upper = above < 0.5;
    k = settle(upper, select(upper, above, below), floor(x + select(upper, bound, -bound)));
  });
  return max(k, 0);  // Far below the first jump of the CDF, the expansion can be negative.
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
