#include "algorithm/tempering/mixing_check.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "algorithm/common/batch_control.hpp"

namespace shoal::tempering {
namespace {

// An ESS below this share of the particles is worth a warning.
constexpr double least_ess_share = 0.02;
// Above this standard error, the islands' estimates are so skewed that a few of them understate their own spread.
constexpr double largest_trusted_error = 0.4;
// Moves that reached their limit did no harm if the log evidence has a smaller error, and the draws a larger ESS.
constexpr double harmless_error = 0.2, harmless_ess = 400;
// A run starts again if a stage's shortfall, or the final error, is this many times what ideal moves would leave.
constexpr double shortfall_in_noises = 12, least_shortfall = 0.03, error_in_noises = 6;
constexpr std::size_t most_restarts = 2;

}  // namespace

// The logarithm of the ESS's share is about proportional to the square of the rise in temperature. So dividing it by 16
// makes the rises a quarter as long.
double MixingCheck::ess_share() const {
  const double finer = std::pow(options.target, std::pow(16, -static_cast<double>(restarts)));
  return std::max(options.target, std::min(finer, 0.999));
}

double MixingCheck::noise() const { return std::sqrt(-std::log(ess_share()) / particles); }

void MixingCheck::note(const MoveOutcome& moved, const PathIntegral& path, const SampleStage& stage) {
  fell_short |= path.last_shortfall().exceeds(std::max(shortfall_in_noises * noise(), least_shortfall));
  if (moved.unmixed && stage.moves == 0) unmixed.push_back(*moved.unmixed);
}

bool MixingCheck::calls_for_restart(const Sampler& sampler, std::size_t stages, bool finished) const {
  if (restarts == most_restarts || !options.temperatures.empty() || options.moves != 0) return false;
  if (fell_short || restarts > 0 || !finished) return fell_short;
  // If only one island found the mass that the weights missed, its evidence is far above the others'.
  const double error = PooledEvidence(log_zs(sampler)).standard_error;
  return error > std::max(harmless_error, error_in_noises * noise() * std::sqrt(stages));
}

// Shorter rises shrink the shortfall, but what is left is the same in every island, so their spread cannot show it.
double MixingCheck::widened(double standard_error, const IslandMean& shortfall) const {
  return fell_short || restarts > 0 ? std::hypot(standard_error, std::fmax(shortfall.mean, 0)) : standard_error;
}

void MixingCheck::warn(SampleResult& result, const StaticTarget& target, const IslandMean& shortfall,
                       double unmoved) const {
  const bool missed_mass = (fell_short || !unmixed.empty()) && shortfall.exceeds(harmless_error);
  if (missed_mass) {
    result.warnings.push_back(fmt::format(
        "the moves found mass that the weights had missed, so the log evidence may be too low by {:.2g} or more: "
        "use more stages or moves",
        shortfall.mean));
  }
  const auto is_scarce = [](const DrawSummary& summary) { return summary.ess_bulk < harmless_ess; };
  if (!unmixed.empty() &&
      (missed_mass || !(result.standard_error < harmless_error) || std::ranges::any_of(result.posterior, is_scarce))) {
    const std::size_t worst =
        std::ranges::max(unmixed, {}, [&](std::size_t k) { return std::ranges::count(unmixed, k); });
    const auto& parameters = target.model().outline().parameters;
    result.warnings.push_back(fmt::format(
        "the moves failed to mix at {} of {} stages, most often in {}: reparametrise the model, or use "
        "more particles",
        unmixed.size(), result.stages.size(),
        worst < target.size() ? parameters[target.transform().coordinates()[worst].parameter].name : "the likelihood"));
  }
  const SampleStage& thinnest = *std::ranges::min_element(result.stages, {}, &SampleStage::ess);
  if (thinnest.ess < std::max(least_ess_share * particles, 1.5 * static_cast<double>(result.islands))) {
    result.warnings.push_back(
        fmt::format("the ESS fell to {:.3g} at the temperature {:.3g}, and moves cannot restore what was lost: use "
                    "more particles{}",
                    thinnest.ess, thinnest.temperature, options.temperatures.empty() ? "" : " or stages"));
  }
  if (unmoved > 0.5) {
    result.warnings.push_back(fmt::format(
        "the moves failed to mix: {:.0f}% of the particles did not move at the last stage, so draws are repeated",
        100 * unmoved));
  }
  if (result.standard_error > largest_trusted_error) {
    result.warnings.push_back(
        "the islands disagree about the evidence, whose error may be larger than it seems: use more particles or "
        "moves");
  }
}

}  // namespace shoal::tempering
