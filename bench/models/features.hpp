#pragma once
// Small models that each lean on one or two features of the language, for breadth.py to time.

#include <shoal/shoal.hpp>

namespace shoal::bench::features {

// A chain of `size` compartments whose rates span four orders of magnitude, with a random inflow.
struct Stiff : Model {
  States x = states("x", option<std::size_t>("size", 3));
  Observed y = observed("y");

  void initial() override { x = Vector(x.size(), 1); }
  void move() override {
    const Real inflow = draw(LogNormal(0, 0.2));
    const auto slope = [&](const Vector& at) {
      Vector change(at.size());
      Real arriving = inflow;
      for (std::size_t i = 0; i < at.size(); ++i) {
        const Real leaving = (i % 2 == 0 ? 1 : 1e4) * at[i];
        change[i] = arriving - leaving;
        arriving = leaving;
      }
      return change;
    };
    x = rosenbrock(slope, x, dt(), {.relative = 1e-4});
  }
  void observe() override { draw(y, Normal(x[0], 0.2)); }
};

// Daily infections with a seasonal spline and a stepwise closure, counted by the week and between reports.
struct Seasons : Model {
  Parameters season = parameters("season", option<std::size_t>("size", 6), 1);
  State weekly = counter("weekly", Reset::every(7)), unreported = counter("unreported", Reset::after("cases"));
  Input closed = input("closed", Interpolation::Step);
  Observed cases = observed("cases");

  Seasons() { start_at(0); }
  void move() override {
    substeps(time(), dt(), 0.25, [&](const Real& t, const Real& h) {
      const Real rate = exp(dot(season, periodic_spline_basis(t, season.size(), 365)) - closed);
      const Real infected = draw(Poisson(rate * h));
      weekly += infected;
      unreported += infected;
    });
  }
  void observe() override { draw(cases, Rounded(Normal(unreported, 2))); }
};

// A random walk, measured a varying number of times at each time.
struct Repeats : Model {
  State x = state("x");
  Observations y = observation_list("y", option<std::size_t>("size", 8));

  void initial() override { draw(x, Normal(0, 1)); }
  void move() override { draw(x, Normal(x, 0.1)); }
  void observe() override {
    repeat(count_present(y), [&](const Real& k) { draw(y[k], Normal(x, 1)); });
  }
};

// Group effects by a column of text, with a flat prior and a factor that keeps their sum near 0.
struct Groups : Model {
  Labels groups = levels("group");
  Parameter mean = parameter("mean");
  Parameters effect = parameters("effect", groups);
  Input group = input("group", groups);
  Observed y = observed("y");

  void prior() override {
    draw(mean, Flat());
    draw(effect, Normal(0, 1));
    factor(-square(sum(effect)));
  }
  void observe() override { draw(y, Normal(mean + effect[group], 1)); }
};

// Correlated observations with ordered means.
struct Correlated : Model {
  std::size_t size = option<std::size_t>("size", 3);
  Parameters mean = parameters("mean", size), lower = cholesky_correlations("L", size);
  Observations y = observations("y", size);

  void prior() override {
    draw(mean, Ordered(Normal(0, 2), size));
    draw(lower, LKJCholesky(size, 2));
  }
  void observe() override { draw(y, MultivariateNormal::from_cholesky(mean, correlation_cholesky(lower))); }
};

}  // namespace shoal::bench::features
