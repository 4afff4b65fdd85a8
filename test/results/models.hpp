#pragma once
// Small models with exact answers. They also compile against version 0.1, which made the files in v0.1/.

#include <shoal/shoal.hpp>

namespace shoal::test {

// Given its parameter, the state is known exactly.
struct Growth : Model {
  double potency = option<double>("potency", 1);
  Parameter growth = parameter("growth", 1), noise = parameter("noise", 1, Support::positive());
  State x = state("x");
  Input dose = input("dose");
  Observed y = observed("y");
  void prior() override { draw(growth, Normal(0, 1)); }
  void initial() override { x = 0; }
  void move() override { x += growth * dt() + potency * dose; }
  void observe() override { draw(y, Normal(x, noise)); }
};

struct Walk : Model {
  Parameter sd = parameter("sd", 1, Support::positive());
  State x = state("x");
  Observed y = observed("y");
  void prior() override { draw(sd, LogNormal(0, 1.5)); }
  void initial() override { draw(x, Normal(0, 1)); }
  void move() override { draw(x, Normal(x, sd)); }
  void observe() override { draw(y, Normal(x, 0.5)); }
};

struct Brownian : Walk {
  void move() override { draw(x, Normal(x, sd * sqrt(dt()))); }
};

struct Mean : Model {
  Parameter mu = parameter("mu");
  Observed y = observed("y");
  void prior() override { draw(mu, Normal(0, 10)); }
  void observe() override { draw(y, Normal(mu, 1)); }
};

// Its options name its variables.
struct Named : Model {
  Parameter growth = parameter(option<std::string>("parameter", "growth"), 0.1);
  State size = state(option<std::string>("state", "size"));
  Observed y = observed(option<std::string>("observed", "y"));
  Derived mass = derived(option<std::string>("derived", "mass"));
  void prior() override { draw(growth, Normal(0, 0.3)); }
  void initial() override { draw(size, Normal(0, 1)); }
  void move() override { draw(size, Normal(size + growth, 0.5)); }
  void observe() override { draw(y, Normal(size, 1)); }
  void derive() override { mass = exp(size); }
};

}  // namespace shoal::test
