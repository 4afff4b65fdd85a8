#pragma once

#include <shoal/shoal.hpp>

namespace shoal::bench {

// Cholera in Dhaka: an SDE with 9 covariates and 20 substeps a month (King, Ionides, Pascual and Bouma 2008).
struct Cholera : Model {
  Parameter gamma = parameter("gamma", 20.8), eps = parameter("eps", 19.1), m = parameter("m", 0.06);
  Parameter trend_rate = parameter("trend_rate", -0.00498), sigma = parameter("sigma", 3.13),
            tau = parameter("tau", 0.23);
  Parameter alpha = parameter("alpha", 1);
  Parameters b = parameters("b", {0.747, 6.38, -3.44, 4.23, 3.33, 4.55});
  Parameters w = parameters("w", {std::log(0.184), std::log(0.0786), std::log(0.0584), std::log(0.00917),
                                  std::log(0.000208), std::log(0.0124)});
  States x = states("x", 5);
  State deaths = counter("deaths"), broken = counter("broken");
  Input pop = input("pop"), growth = input("dpopdt"), trend = input("trend");
  Inputs season = inputs({"seas_1", "seas_2", "seas_3", "seas_4", "seas_5", "seas_6"});
  Observed reported = observed("deaths_obs");

  Cholera() { start_at(1891); }
  void initial() override {
    const double shares[] = {0.621, 0.378, 0.000843, 0.000972, 1.16e-7};
    for (int j = 0; j < 5; ++j) x[j] = round(pop * shares[j] / 1.000815116);
  }
  void move() override {
    substeps(0, dt(), 1.0 / 240, [&](const Real& t, const Real& h) {
      Real log_contact = trend_rate * trend.after(t), log_water = 0;
      for (int k = 0; k < 6; ++k) log_contact += b[k] * season[k].after(t), log_water += w[k] * season[k].after(t);
      const Real contact = exp(log_contact) + sigma * draw(Normal(0, 1)) / sqrt(h), waning = 3 * eps;
      const Real infections = (exp(log_water) + contact * pow(x[1] / pop.after(t), alpha)) * x[0];
      const Vector in = {growth.after(t) + 0.02 * pop.after(t) + waning * x[4], infections, gamma * x[1], waning * x[2],
                         waning * x[3]};
      const Vector out = {infections, (gamma + m) * x[1], waning * x[2], waning * x[3], waning * x[4]};
      const Real step = select(broken > 0, 0, h);
      deaths += m * x[1] * step;
      for (int j = 0; j < 5; ++j) {
        const Real next = x[j] + (in[j] - out[j] - 0.02 * x[j]) * step;
        broken = select(next < 0, 1, broken);
        x[j] = max(next, 0);
      }
    });
  }
  void observe() override {
    const Real fit = log_density(Normal(deaths, tau * deaths + 1e-18), reported);
    factor(select(broken > 0, std::log(1e-18), log_sum_exp(fit, std::log(1e-18))));
  }
};

}  // namespace shoal::bench
