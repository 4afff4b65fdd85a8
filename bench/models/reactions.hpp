#pragma once

#include <shoal/shoal.hpp>

namespace shoal::bench {

// Lotka-Volterra kinetics, simulated one reaction at a time by Gillespie's method (Boys, Wilkinson and Kirkwood 2008).
struct Reactions : Model {
  Parameter birth = parameter("birth", 1), predation = parameter("predation", 0.005), death = parameter("death", 0.6);
  State prey = state("prey"), predators = state("predators");
  Observed seen_prey = observed("seen_prey"), seen_predators = observed("seen_predators");

  Reactions() { start_at(0); }
  void initial() override { prey = 100, predators = 150; }
  void move() override {
    Real t = 0;
    repeat_until([&] {
      const Vector rates = {birth * prey, predation * prey * predators, death * predators};
      t += draw(Exponential(1)) / sum(rates);
      branch(t < dt(), [&] {
        const Real reaction = draw(Categorical(rates));
        prey += select(reaction == 0, 1, select(reaction == 1, -1, 0));
        predators += select(reaction == 1, 1, select(reaction == 2, -1, 0));
      });
      return t >= dt();
    });
  }
  void observe() override {
    draw(seen_prey, Normal(prey, 10));
    draw(seen_predators, Normal(predators, 10));
  }
};

}  // namespace shoal::bench
