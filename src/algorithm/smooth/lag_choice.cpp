#include "algorithm/smooth/lag_choice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include "support/option_name.hpp"

namespace shoal {
namespace {

constexpr std::size_t lag_growth = 3;
// Two lags disagree if their smoothed means differ by more than Monte Carlo error plus these numbers of sds: the first
// at any one row, and the second in the root mean square over the rows.
constexpr double notable_shift = 0.1, notable_typical_shift = 0.05;

// Whether some row still has a third of its particles as ancestors, which means that the rows within its lag carried
// little information. Those rows may be missing, or matter only when many are taken together. Two short lags would then
// agree although neither is long enough.
bool has_learnt_little(const Smoothing& result) {
  constexpr double share = 1.0 / 3;
  const auto last = result.ancestors.end() - static_cast<std::ptrdiff_t>(result.lag);
  return *std::max_element(result.ancestors.begin(), last) > share * static_cast<double>(result.particles);
}

}  // namespace

bool LagChoice::differs_from_shorter(const Smoothing& result, const Angles& angles) const {
  const std::size_t rows = result.ancestors.size() - shorter_.lag;
  for (std::size_t k = 0; k < result.smoothed.size(); ++k) {
    const Estimates &now = result.smoothed[k], &before = shorter_.smoothed[k];
    const std::optional<AngleRange> range = angles[now.name];
    double excess = 0;
    for (std::size_t row = 0; row < rows; ++row) {
      const double gap = now.mean[row] - before.mean[row], sd = std::max(now.sd[row], before.sd[row]);
      if (!(sd > 1e-6 * std::abs(now.mean[row]) && std::isfinite(sd))) continue;
      const double shift = std::abs(range ? std::remainder(gap, range->period) : gap) / sd;
      const double error = 2 / std::sqrt(std::min(result.ancestors[row], shorter_.ancestors[row]));
      if (shift > notable_shift + 3 * error) return true;
      excess += (shift * shift - error * error) / static_cast<double>(rows);
    }
    if (excess > notable_typical_shift * notable_typical_shift) return true;
  }
  return false;
}

bool LagChoice::lengthen(const Smoothing& result, std::size_t longest, const Angles& angles) {
  const std::size_t whole = result.ancestors.size() - 1;
  if (result.lag == whole) return false;
  agreed_ = !shorter_.ancestors.empty() && !differs_from_shorter(result, angles) && !has_learnt_little(result);
  if (agreed_ || longest < std::min(whole, lag_ + lag_ / 2)) return false;
  shorter_ = result;
  lag_ = std::min({lag_growth * lag_, longest, whole});
  return true;
}

void LagChoice::conclude(Smoothing& result) const {
  if (!agreed_ && result.lag + 1 < result.ancestors.size()) {
    result.warnings.push_back(
        fmt::format("a lag of {} rows may be too short, and a longer one takes much memory: give it with {}", lag_,
                    option_name("lag")));
  }
  // When the two lags agree, the shorter one is reported if the longer rests on fewer particles, and on too few.
  if (agreed_ &&
      std::ranges::min(result.ancestors) < std::min(enough_ancestors, std::ranges::min(shorter_.ancestors))) {
    std::tie(result.lag, result.particles, result.log_likelihood, result.smoothed, result.ancestors) =
        std::tie(shorter_.lag, shorter_.particles, shorter_.log_likelihood, shorter_.smoothed, shorter_.ancestors);
  }
}

void LagChoice::serialize(Archive& archive) {
  archive.record("LagChoice")
      .field("lag", lag_)
      .field("shorter_lag", shorter_.lag)
      .field("particles", shorter_.particles)
      .field("log_likelihood", shorter_.log_likelihood)
      .field("smoothed", shorter_.smoothed)
      .field("ancestors", shorter_.ancestors);
}

}  // namespace shoal
