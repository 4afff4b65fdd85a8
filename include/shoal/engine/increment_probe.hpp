#pragma once
/// \file
/// \ingroup engine
/// Trying out powers of an increment to the weights, on the device: how adaptive tempering finds its next step.

#include <shoal/engine/sampler.hpp>

namespace shoal {

/// The measure of how much an increment has degraded the weights.
enum class StepCriterion {
  Ess,            ///< Trial::ess.
  ConditionalEss  ///< Trial::conditional_ess, which leaves out how uneven the weights were already.
};

/// Says what would happen to the ESS and log Z if each particle's weight were multiplied by w^power, where the
/// increment w is a function of the particle, such as its likelihood. It changes neither the weights nor the particles.
///
///     IncrementProbe probe(sampler, [](Particle& p) { return p["log_likelihood"]; });
///     probe.load(sampler);
///     const double step = probe.power_for(0.5, StepCriterion::Ess, 1 - temperature);
class IncrementProbe {
 public:
  /// `log_increment` gives a particle's log w, which may be -infinity. The sampler gains one step and two columns of
  /// history, in which the probe stores log w and the log weights.
  IncrementProbe(Sampler& sampler, const Sampler::Expression& log_increment);

  /// Computes each particle's log w, and stores it with the particle's present weight, for at() and power_for() to use
  /// until the next call. `sampler` must be the one given to the constructor, or a copy of it.
  void load(Sampler& sampler);

  /// What each of the powers would do: [power][filter]. They must not be negative. A power of 0 is the limit from
  /// above, so it still removes the particles whose w is 0.
  std::vector<Trial> at(std::span<const double> powers);

  /// The power, up to `most`, at which the criterion first falls to `share` of the particles, averaged over the filters
  /// that keep any weight. If even a power of 0 takes it that low, the target is `share` of what a power of 0 leaves.
  double power_for(double share, StepCriterion criterion, double most, double relative_tolerance = 1e-3);

 private:
  std::vector<double> shares_at(std::span<const double> powers, StepCriterion criterion);

  std::size_t first_column_;
  Sampler::Step load_;
  std::optional<Sampler> trial_;  // It has only weights, and recalls log w from the history.
  std::vector<Tally> vanished_;   // These say which filters have collapsed.
};

}  // namespace shoal
