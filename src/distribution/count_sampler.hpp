#pragma once
// Exact draws of counts, by inversion. Nothing here checks its arguments, but every loop ends even if they are invalid.

#include <optional>
#include <shoal/trace/control.hpp>
#include <shoal/trace/vector.hpp>

namespace shoal {

// Draws from a binomial distribution with p at most 1/2. Without `trials`, it draws from the Poisson limit, where p is
// 0.
class CountSampler {
 public:
  static CountSampler poisson(const Real& mean) { return {mean, 0, std::nullopt}; }
  static CountSampler binomial(const Real& trials, const Real& p) { return {trials * p, p, trials}; }

  // Below this mean, a draw adds up the masses from 0. From it on, the variance is at least 4, which the asymptotic
  // expansion needs.
  static constexpr double small_mean = 8;

  Real sample() const;

  // The count that is exceeded with probability `above`. `below` is 1 - above, which the caller may know more
  // accurately than by subtraction.
  Real quantile(const Real& above, const Real& below) const;

 private:
  CountSampler(const Real& mean, const Real& p, const std::optional<Real>& trials)
      : mean_(mean), p_(p), trials_(trials) {}

  Real within_trials(const Real& k) const;
  Real search(const Real& above) const;
  Real expand(const Real& above, const Real& below) const;
  Real expansion(const Real& z, const Real& sd, const Real& inverse_sd) const;
  Real settle(const Bool& upper, const Real& target, const Real& outermost) const;

  Real mean_, p_;
  std::optional<Real> trials_;
};

Real poisson_draw(const Real& mean);

// A binomial draw. `q` is 1 - p, which a caller may know more accurately than by subtraction.
Real binomial_draw(const Real& trials, const Real& p, const Real& q);

// An index into `weights`, with probability in proportion to its weight.
Real categorical_draw(const Vector& weights);

// Multinomial counts for the given weights. If `rest` is given, it is the weight of one more category, whose count is
// not returned.
Vector multinomial_draw(const Real& trials, const Vector& weights, const std::optional<Real>& rest = std::nullopt);

// Runs a long `body` for each index below `count`. A few indices are unrolled, so that the compiler can still share
// work between them. More become a loop, so that the kernel stays small.
inline void for_each_position(std::size_t count, const std::function<void(const Real&)>& body) {
  if (count > 8) return repeat(static_cast<double>(count), body);
  for (std::size_t i = 0; i < count; ++i) body(static_cast<double>(i));
}

}  // namespace shoal
