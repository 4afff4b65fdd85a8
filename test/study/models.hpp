#pragma once
// Small models whose predictive distributions are known exactly.

#include <cmath>
#include <numbers>
#include <shoal/shoal.hpp>

namespace shoal::test {

inline RunOptions seeded(std::uint64_t seed = 1) { return {.device = "cpu", .seed = seed, .threads = 1}; }

inline double normal_log_density(double x, double mean, double variance) {
  return -(std::log(2 * std::numbers::pi * variance) + (x - mean) * (x - mean) / variance) / 2;
}

// A random walk with drift, which starts from 0 at time 0 and is seen through noise.
struct Drifting : Model {
  Parameter drift = parameter("drift", 0), noise = parameter("noise", 1);
  State x = state("x");
  Observed y = observed("y");

  Drifting() { start_at(0); }
  void prior() override { draw(drift, Normal(0, 1)); }
  void initial() override { x = 0; }
  void move() override { draw(x, Normal(x + drift, 1)); }
  void observe() override { draw(y, Normal(x, noise)); }
};

// The Kalman filter and smoother of Drifting, with a noise of 1.
struct DriftingAnswer {
  DriftingAnswer(const std::vector<double>& ys, double drift) {
    double m = 0, v = 0;
    for (const double y : ys) {
      ahead.push_back(m += drift), ahead_variance.push_back(v += 1);
      increments.push_back(std::isnan(y) ? 0 : normal_log_density(y, m, v + 1));
      log_likelihood += increments.back();
      if (!std::isnan(y)) m += v / (v + 1) * (y - m), v /= v + 1;
      filtered.push_back(m), variance.push_back(v);
    }
    smoothed = filtered, smoothed_variance = variance;
    for (std::size_t t = ys.size() - 1; t-- > 0;) {
      const double gain = variance[t] / ahead_variance[t + 1];
      smoothed[t] += gain * (smoothed[t + 1] - ahead[t + 1]);
      smoothed_variance[t] += gain * gain * (smoothed_variance[t + 1] - ahead_variance[t + 1]);
    }
  }

  std::vector<double> ahead, ahead_variance, increments, filtered, variance, smoothed, smoothed_variance;
  double log_likelihood = 0;
};

// A line through the origin, with noise of sd 1 and a Normal(0, 1) prior.
struct Slope : Model {
  Parameter slope = parameter("slope", 0);
  Input x = input("x");
  Observed y = observed("y");

  void prior() override { draw(slope, Normal(0, 1)); }
  void observe() override { draw(y, Normal(slope * x, 1)); }
};

}  // namespace shoal::test
