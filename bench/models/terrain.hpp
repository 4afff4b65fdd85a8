#pragma once

#include <shoal/shoal.hpp>

namespace shoal::bench {

// Navigation by a map of heights and a radar altimeter, whose echo sometimes comes from the tops of trees (Bergman,
// Ljung and Gustafsson 1999; Gustafsson and others 2002). The map is made up.
struct Terrain : Model {
  static constexpr int side = 512;
  Table map{heights(), side};
  State east = state("east"), north = state("north");
  Observed altitude = observed("altitude");

  static std::vector<double> heights() {
    std::vector<double> all;
    for (int i = 0; i < side; ++i) {
      for (int j = 0; j < side; ++j)
        all.push_back(40 * std::sin(i / 17.0 + std::sin(j / 29.0)) + 25 * std::cos(j / 11.0));
    }
    return all;
  }

  Terrain() { start_at(0); }
  void initial() override { draw(east, Normal(100, 20)), draw(north, Normal(100, 20)); }
  void move() override { draw(east, Normal(east + 0.2, 0.5)), draw(north, Normal(north + 0.2, 0.5)); }
  void observe() override {
    const Real x = clamp(east, 0, side - 2), y = clamp(north, 0, side - 2), i = floor(x), j = floor(y), u = x - i,
               v = y - j;
    const Real height =
        (1 - u) * ((1 - v) * map(i, j) + v * map(i, j + 1)) + u * ((1 - v) * map(i + 1, j) + v * map(i + 1, j + 1));
    draw(altitude, Mixture({0.75, 0.25}, {Normal(height, 2), Normal(height + 15, 9)}));
  }
};

}  // namespace shoal::bench
