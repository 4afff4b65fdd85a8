#pragma once
// Models with Gaussian moves, and their exact likelihoods, for the tests of the twisted filter and of the chooser.

#include <shoal/shoal.hpp>

#include "filter/kalman.hpp"

namespace shoal::test {

/// An AR(1) state, whose observation a derived class gives.
struct Autoregression : Model {
  explicit Autoregression(double mean, double sd)
      : mu(parameter("mu", mean)), sigma(parameter("sigma", sd, Support::positive())) {}

  Parameter mu, sigma;
  State x = state("x");
  Observed y = observed("y");

  void initial() override { draw(x, Normal(mu, sigma / std::sqrt(1 - 0.81))); }
  void move() override { draw(x, Normal(mu + 0.9 * (x - mu), sigma)); }
};

struct PoissonCounts : Autoregression {
  PoissonCounts() : Autoregression(3, 0.3) {}
  void observe() override { draw(y, Poisson(exp(x))); }
};

struct HeavyTails : Autoregression {
  HeavyTails() : Autoregression(0, 0.5) {}
  void observe() override { draw(y, StudentT(3, x, 0.2)); }
};

/// The sign of the state is unknown, so its distribution has two modes.
struct Squared : Autoregression {
  Squared() : Autoregression(0.01, 0.5) {}
  void observe() override { draw(y, Normal(x * x, 0.5)); }
};

struct ThetaLogistic : Model {
  State x = state("x");
  Observed y = observed("y");

  void initial() override { draw(x, Normal(0, 1)); }
  void move() override { draw(x, Normal(x + 0.15 - 0.12 * exp(0.1 * x), 0.47)); }
  void observe() override { draw(y, Normal(x, 0.39)); }
};

/// The coupled states of Guarniero, Johansen and Lee (2017), seen through counts.
struct CoupledCounts : Model {
  int size = option<int>("size", 10);
  States x = states("x", size);
  Observations y = observations("y", size);

  void initial() override { draw(x, Normal(0, 1)); }
  void move() override {
    Vector mean(size);
    for (int i = 0; i < size; ++i) {
      for (int j = 0; j < size; ++j) mean[i] += std::pow(0.42, std::abs(i - j) + 1) * x[j];
    }
    for (int i = 0; i < size; ++i) draw(x[i], Normal(mean[i], 1));
  }
  void observe() override {
    for (int i = 0; i < size; ++i) draw(y[i], Poisson(exp(2 + 0.3 * x[i])));
  }
};

inline Data simulated(const Model& model, std::size_t rows, std::uint64_t seed = 1) {
  return simulate(model, {.paths = {.count = 1}, .rows = rows, .run = {.device = "cpu", .seed = seed}}).table();
}

inline Sample sample_of(const std::vector<double>& values) {
  Sample sample;
  for (const double value : values) sample.add(value);
  return sample;
}

}  // namespace shoal::test
