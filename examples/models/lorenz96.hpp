#pragma once

#include <shoal/shoal.hpp>

namespace shoal::examples {

// Lorenz's (1996) chaotic ring, with one Runge-Kutta step and some noise between rows. `--option size=40` widens it.
// At that size a particle filter loses track, and an ensemble Kalman filter of 40 members does not:
//
//   lorenz96 simulate --option size=40 --set move_sd=0 --rows 1000 --paths 1 --write-data ring.csv
//   lorenz96 filter --option size=40 --set move_sd=0 --data ring.csv --method ensemble --particles 40 --inflation 1.04
struct Lorenz96 : Model {
  int size = option<int>("size", 8);
  Parameter forcing = parameter("forcing", 8);
  Parameter move_sd = parameter("move_sd", 0.1, Support::positive());
  Parameter noise_sd = parameter("noise_sd", 1, Support::positive());
  States x = states("x", size);
  Observations y = observations("y", size);

  Vector drift(const Vector& v) const {
    Vector rate(size);
    for (int k = 0; k < size; ++k) {
      rate[k] = (v[(k + 1) % size] - v[(k + 2 * size - 2) % size]) * v[(k + size - 1) % size] - v[k] + forcing;
    }
    return rate;
  }

  void initial() override {
    for (int k = 0; k < size; ++k) draw(x[k], Normal(k % 8, 0.5));
  }
  void move() override {
    const double h = 0.05;
    const Vector a = drift(x), b = drift(x + h / 2 * a), c = drift(x + h / 2 * b), d = drift(x + h * c);
    const Vector next = x + h / 6 * (a + 2 * b + 2 * c + d);
    for (int k = 0; k < size; ++k) draw(x[k], Normal(next[k], move_sd));
  }
  void observe() override {
    for (int k = 0; k < size; ++k) draw(y[k], Normal(x[k], noise_sd));
  }
};

}  // namespace shoal::examples
