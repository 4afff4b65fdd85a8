// weighted_quantiles(): the backends' histogram search for quantiles, over values that are already on the host.

#include "backend/common/quantiles.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <shoal/algorithm/common/estimates.hpp>

namespace shoal {

std::vector<double> weighted_quantiles(std::span<const double> values, std::span<const double> weights,
                                       std::span<const double> levels) {
  using namespace histogram;
  if (!weights.empty() && weights.size() != values.size()) {
    throw InputError(fmt::format("{} weights were given for {} values", weights.size(), values.size()));
  }
  const double heaviest = weights.empty() ? 1 : *std::ranges::max_element(weights);
  const bool weighable = heaviest > 0 && std::ranges::all_of(weights, [](double x) { return x >= 0 && x < INFINITY; });
  if (values.empty() || !weighable) return std::vector<double>(levels.size(), NAN);
  // The search needs whole-number masses. Scaling by powers of two keeps whole-number weights exact.
  const double unit = std::ldexp(0.5, -std::max(std::ilogb(heaviest), -1022)), factor = heaviest_mass(values.size());

  PopulationSummary summary;
  for (std::size_t k = 0; k < SAMPLE_SIZE; ++k) summary.sample.push_back(values[k * values.size() / SAMPLE_SIZE]);
  return select_quantiles(
      values.size(), summary, {}, std::array<std::size_t, 1>{}, levels, [&](const HistogramRequest& request) {
        std::vector<ulong> findings(request.size());
        for (const Window& each : request.windows) {
          const Window window = each;  // a copy, which the stores below cannot alias
          findings[window.at + FOUND_FRACTIONS] = 1;
          const bool takes_all = window.high == any_key;
          const double low = value_of<double>(window.low), high = value_of<double>(window.high);
          for (std::size_t i = 0; i < values.size(); ++i) {
            if (!takes_all && !(std::max(values[i], low) == std::min(values[i], high))) continue;
            const long key = key_of(values[i]),
                       mass = weights.empty() ? 1 : static_cast<long>(weights[i] * unit * factor);
            findings[window.at + FOUND_MASSES + (std::isnan(values[i]) ? window.bins : bin_of(window, key))] += mass;
            if (window.capacity > 0 && mass > 0) list_member(window, findings.data(), key, mass);
          }
        }
        return findings;
      });
}

}  // namespace shoal
