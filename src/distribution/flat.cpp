// The flat prior, and the proper distribution that fits start from in its place.

#include <numbers>
#include <shoal/distribution/flat.hpp>
#include <shoal/distribution/unbounded.hpp>
#include <shoal/support/error.hpp>
#include <shoal/trace/math.hpp>

#include "distribution/limits.hpp"

namespace shoal {
namespace {

// The uniform distribution if both bounds are finite. Otherwise a Student's t, either around a typical value or folded
// at the one bound. Four degrees of freedom put a posterior a million scales away within easy reach of tempering, yet
// give few draws so large that a model overflows.
class Diffuse : public Distribution {
 public:
  Diffuse(const Support& support, double typical)
      : support_(support),
        lower_(support.lower.value_or(-infinity)),
        upper_(support.upper.value_or(infinity)),
        origin_(select(isfinite(lower_), lower_, select(isfinite(upper_), upper_, typical))),
        offset_(4, 0, 2.5 * max(abs(select(is_folded(), origin_, 0) - typical), 1)) {}

  std::string name() const override { return "Flat"; }
  Support support() const override { return support_; }
  void check(Checks& checks) const override { Flat(lower_, upper_).check(checks); }

  Real sample() const override {
    const Real offset = offset_.sample(), width = upper_ - lower_;
    const Real inward = select(isfinite(lower_), abs(offset), select(isfinite(upper_), -abs(offset), offset));
    return min(origin_ + select(isfinite(width), width * standard_uniform(), inward), upper_);
  }

  Real log_density(const Real& x) const override {
    const Real width = upper_ - lower_;
    return select(isfinite(width), -log(width), offset_.log_density(x - origin_) + is_folded() * std::numbers::ln2);
  }

 private:
  Bool is_folded() const { return isfinite(lower_) || isfinite(upper_); }

  Support support_;
  Real lower_, upper_, origin_;
  StudentT offset_;
};

}  // namespace

void Flat::check(Checks& checks) const {
  const Real width = support_.upper.value_or(infinity) - support_.lower.value_or(-infinity);
  checks.require(width > 0, "the upper bound less the lower must be positive", width);
}

Real Flat::sample() const {
  throw ModelError("Flat is improper, so it has no sampler: it can only be the prior of a parameter in a fit");
}

Real Flat::log_density(const Real& /*x*/) const { return 0; }

std::shared_ptr<const Distribution> Flat::proper_substitute(double typical) const {
  return std::make_shared<const Diffuse>(support_, typical);
}

}  // namespace shoal
