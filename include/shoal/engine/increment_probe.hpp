#pragma once
/// \file
/// \ingroup engine
/// Trying out powers of an increment to the weights, on the device: how adaptive tempering finds its next step.

#include <shoal/engine/sampler.hpp>

namespace shoal {

/// How far an increment has taken the weights.
enum class StepCriterion {
  Ess,            ///< Trial::ess.
  ConditionalEss  ///< Trial::conditional_ess, which leaves out how uneven the weights were already.
};

/// Says what multiplying a sampler's weights by w^power would do, and changes neither them nor the particles.
///
///     IncrementProbe probe(sampler, [](Particle& p) { return p["log_likelihood"]; });
///     probe.load(sampler);
///     const double step = probe.power_for(0.5, StepCriterion::Ess, 1 - temperature);
class IncrementProbe {
 public:
  /// Adds a step that computes log w, which may be -infinity, and two columns of history.
  IncrementProbe(Sampler& sampler, const Sampler::Expression& log_increment);

  /// Computes log w, and notes the weights, of that sampler or of a copy. The rest answer for them as they are now.
  void load(Sampler& sampler);

  /// What each of the powers would do: [power][filter]. They must not be negative. A power of 0 is the limit from
  /// above, so it still removes the particles whose w is 0.
  std::vector<Trial> at(std::span<const double> powers);

  /// The power, up to `most`, at which the criterion first falls to `share` of the particles, averaged over the filters
  /// that keep any weight. If the least power takes it that low, it is `share` of what that leaves.
  double power_for(double share, StepCriterion criterion, double most, double relative_tolerance = 1e-3);

 private:
  std::vector<double> shares_at(std::span<const double> powers, StepCriterion criterion);

  std::size_t first_column_;
  Sampler::Step load_;
  std::optional<Sampler> trial_;  // weights alone, which recall the rest
  std::vector<Tally> vanished_;   // which filters have no weight
};

}  // namespace shoal
