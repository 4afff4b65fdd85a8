#pragma once

#include <shoal/shoal.hpp>

namespace shoal::examples {

// Inflation as a trend plus noise, each with a variance that drifts (Stock and Watson 2007). Given the two log
// variances the trend is linear-Gaussian, so `--method marginal` gives it a Kalman filter in each particle.
struct TrendInflation : Model {
  Parameter drift = parameter("drift", 0.2, Support::positive());  // the sd of a log variance's step
  State log_noise_variance = state("log_noise_variance"), log_step_variance = state("log_step_variance");
  State trend = state("trend");
  Observed inflation = observed("inflation");

  void prior() override { draw(drift, LogNormal(-1.5, 0.5)); }
  void initial() override {
    draw(log_noise_variance, Normal(0, 1));
    draw(log_step_variance, Normal(-1, 1));
    draw(trend, Normal(2, 3));
  }
  void move() override {
    draw(log_noise_variance, Normal(log_noise_variance, drift));
    draw(log_step_variance, Normal(log_step_variance, drift));
    draw(trend, Normal(trend, exp(log_step_variance / 2)));
  }
  void observe() override { draw(inflation, Normal(trend, exp(log_noise_variance / 2))); }
};

}  // namespace shoal::examples
