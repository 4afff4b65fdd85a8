#pragma once

#include <shoal/shoal.hpp>

namespace shoal::bench {

// Nicholson's blowflies: adults, whose eggs hatch 14 days later, with gamma noise on both rates (Wood 2010).
struct Blowflies : Model {
  static constexpr int delay = 14;
  Parameter fertility = parameter("P", 3.28), crowding = parameter("N0", 680), mortality = parameter("delta", 0.16);
  Parameter birth_noise = parameter("birth_noise", 1.82), death_noise = parameter("death_noise", 0.56);
  States adults = states("N", delay + 1);  // today, and on each day before
  Observed count = observed("count");

  Blowflies() { start_at(0); }
  void initial() override {
    for (State& day : adults) day = 900;
  }
  void move() override {
    repeat(2, [&] {
      const Real parents = adults[delay];
      const Real recruits =
          draw(Poisson(fertility * parents * exp(-parents / crowding) * draw(Gamma(1 / birth_noise, birth_noise))));
      const Real survivors = draw(Binomial(adults[0], exp(-mortality * draw(Gamma(1 / death_noise, death_noise)))));
      for (int k = delay; k > 0; --k) adults[k] = adults[k - 1];
      adults[0] = recruits + survivors;
    });
  }
  void observe() override { draw(count, NegativeBinomial(adults[0] + 0.1, 50)); }
};

}  // namespace shoal::bench
