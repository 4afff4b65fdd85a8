#pragma once
// Exact answers for a random walk seen through noise, and what the tests of smoothing and fitting share.

#include <shoal/backend/cpu/backend.hpp>

#include "common/backends.hpp"
#include "common/messages.hpp"
#include "common/reference.hpp"
#include "io/scratch.hpp"
#include "models/local_level.hpp"

namespace shoal::test {

/// By Kalman's filter and Rauch, Tung and Striebel's smoother. `level` and `variance` are those at the first row.
struct ExactWalk {
  explicit ExactWalk(const std::vector<double>& flows, double r = 15099, double q = 1469.1, double level = 1000,
                     double variance = 500 * 500) {
    std::vector<double> variances;
    for (const double flow : flows) {
      if (!std::isnan(flow)) {
        log_likelihood -= 0.5 * (std::log(2 * M_PI * (variance + r)) + std::pow(flow - level, 2) / (variance + r));
        level += variance / (variance + r) * (flow - level);
        variance *= r / (variance + r);
      }
      mean.push_back(level), variances.push_back(variance);
      variance += q;
    }
    for (std::size_t t = flows.size() - 1; t-- > 0;) {
      const double gain = variances[t] / (variances[t] + q);
      mean[t] += gain * (mean[t + 1] - mean[t]);
      variances[t] += gain * gain * (variances[t + 1] - variances[t] - q);
      step_variance = variances[t] + variances[t + 1] * (1 - 2 * gain);
    }
    for (const double each : variances) sd.push_back(std::sqrt(each));
  }

  double log_likelihood = 0, step_variance = 0;  // the latter of the move from the first row to the second
  std::vector<double> mean, sd;
};

inline std::vector<double> first_flows(std::size_t count, std::size_t from = 0) {
  const std::vector<double> all = nile().column("flow");
  return {all.data() + from, all.data() + from + count};
}

/// Runs `fit(checkpoint, progress)` to its end, stopping it at each of its first reports of progress and resuming.
template <class Fit>
auto with_stops(const std::string& path, Fit fit) {
  for (int stops = 0;; ++stops) {
    try {
      auto result = fit(Checkpoint(path, 1000, true), [&](const Progress& progress) {
        if (progress.unit != "replicates" && stops < 400) request_stop();
      });
      clear_stop_request();
      BOOST_TEST(stops > 3);
      return result;
    } catch (const Interrupted&) {
      clear_stop_request();
    }
  }
}

/// Every number of a result, to compare bit for bit.
inline std::string bits_of(const Dataset& result) {
  std::string all;
  for (const Dataset::Group& group : result.groups()) {
    for (const Dataset::Variable& variable : group.variables())
      all = fingerprint_of(all, variable.name, variable.values);
  }
  return all;
}

}  // namespace shoal::test
