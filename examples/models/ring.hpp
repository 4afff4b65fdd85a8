#pragma once

#include <shoal/shoal.hpp>

namespace shoal::examples {

// A linear ring of sites, each of which is pulled by its two neighbours. The Kalman filter is exact for it, so it shows
// the bias of the block and ensemble filters.
struct Ring : Model {
  int sites = option<int>("sites", 100);
  Parameter memory = parameter("memory", 0.6);
  Parameter coupling = parameter("coupling", 0.15);
  States x = states("x", sites);
  Observations y = observations("y", sites);

  void initial() override { draw(x, Normal(0, 1)); }
  void move() override {
    const Vector before = x;
    repeat(sites, [&](const Real& u) {
      const Real neighbours = before[fmod(u + 1, sites)] + before[fmod(u + (sites - 1), sites)];
      draw(x[u], Normal(memory * before[u] + coupling * neighbours, 1));
    });
  }
  void observe() override {
    repeat(sites, [&](const Real& u) { draw(y[u], Normal(x[u], 1)); });
  }
};

}  // namespace shoal::examples
