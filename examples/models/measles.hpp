#pragma once

#include <shoal/shoal.hpp>

namespace shoal::examples {

// Measles in London: counts with gamma noise and school terms, in daily substeps (He, Ionides and King 2010).
struct Measles : Model {
  Parameter r0 = parameter("R0", 56.8), sigma = parameter("sigma", 28.9), gamma = parameter("gamma", 30.4),
            mu = parameter("mu", 0.02);
  Parameter alpha = parameter("alpha", 0.976), iota = parameter("iota", 2.9), rho = parameter("rho", 0.488),
            psi = parameter("psi", 0.116);
  Parameter noise = parameter("sigmaSE", 0.0878), cohort = parameter("cohort", 0.557),
            amplitude = parameter("amplitude", 0.554);
  Parameters shares = parameters("shares", {0.0297, 5.17e-5, 5.14e-5, 0.97});
  States x = states("x", 3);
  State recovered = counter("recovered");
  Input pop = input("pop"), births = input("birthrate");
  Observed cases = observed("cases");

  Measles() { start_at(1950 - 2 / 365.25); }
  void prior() override {
    draw(r0, LogNormal(std::log(40), 0.5));
    draw(amplitude, Uniform(0, 1));
    draw(rho, Uniform(0, 1));
  }
  void initial() override {
    for (int j = 0; j < 3; ++j) x[j] = round(pop * shares[j] / sum(shares));
  }
  void move() override {
    substeps(0, dt(), 1 / 365.25, [&](const Real& elapsed, const Real& h) {
      const Real phase = fmod(fmod(time(), 1) + elapsed, 1), day = phase * 365.25;
      const auto between = [&](double from, double to) { return day >= from && day <= to; };
      const Bool term = between(7, 100) || between(115, 199) || between(252, 300) || between(308, 356);
      const Real beta =
          r0 * select(term, 1 + amplitude * 0.2411 / 0.7589, 1 - amplitude) * -expm1(-(gamma + mu) * h) / h;
      const Real shock = draw(Gamma(h / square(noise), square(noise))) / h;
      const Vector rates = {beta * pow(x[2] + iota, alpha) / pop.after(elapsed) * shock, sigma, gamma};
      const Real entering = (1 - cohort) * h + select(abs(phase - 251.0 / 365) < h / 2, cohort, 0);
      Real arriving = draw(Poisson(births.after(elapsed) * entering));
      for (int j = 0; j < 3; ++j) {
        const Vector exits = draw(EulerMultinomial(x[j], {rates[j], mu}, h));
        x[j] += arriving - sum(exits);
        arriving = exits[0];
      }
      recovered += arriving;
    });
  }
  void observe() override {
    const Real mean = rho * recovered;
    draw(cases, Rounded(Normal(mean, sqrt(mean * (1 - rho + psi * psi * mean)) + 1e-6)));
  }
};

}  // namespace shoal::examples
