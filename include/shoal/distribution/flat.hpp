#pragma once
/// \file
/// \ingroup distributions
/// The improper flat prior.

#include <optional>
#include <shoal/distribution/distribution.hpp>

namespace shoal {

/// The improper prior whose density is 1 everywhere from `lower` to `upper`.
///
/// It has no sampler, and a model that uses it has no evidence. Fits start from a heavy-tailed distribution around the
/// parameter's default value, and correct for that. Whether the posterior is proper is for the modeller to ensure.
class Flat : public Distribution {
 public:
  /// A bound may be left out, written as `{}`, or infinite. `lower` must be below `upper`.
  explicit Flat(const std::optional<Real>& lower = {}, const std::optional<Real>& upper = {})
      : support_{.lower = lower, .upper = upper} {}
  std::string name() const override { return "Flat"; }
  Support support() const override { return support_; }
  void check(Checks& checks) const override;
  Real sample() const override;
  Real log_density(const Real& x) const override;
  std::shared_ptr<const Distribution> proper_substitute(double typical) const override;

 private:
  Support support_;
};

}  // namespace shoal
