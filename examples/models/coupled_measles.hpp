#pragma once

#include <numbers>
#include <shoal/shoal.hpp>

namespace shoal::examples {

// Measles in made-up towns, between which people travel by a gravity model (after Ionides, Ning and Wheeler 2024). Time
// is in weeks. Element u of each array is town u, so the block filter needs nothing more:
//
//   coupled_measles simulate --rows 104 --paths 1 --write-data towns.csv
//   coupled_measles filter --data towns.csv --time time --method block --particles 2000
//   coupled_measles if2 --data towns.csv --time time --method block --estimate coupling --particles 500
struct CoupledMeasles : Model {
  int towns = option<int>("towns", 20);
  Parameter coupling = parameter("coupling", 400, Support::positive());
  Parameters r0 = parameters("R0", towns, 20, Support::positive());
  Parameter amplitude = parameter("amplitude", 0.2, Support::interval(0, 1));
  Parameter latent_weeks = parameter("latent_weeks", 8.0 / 7, Support::positive());
  Parameter infectious_weeks = parameter("infectious_weeks", 5.0 / 7, Support::positive());
  Parameter birth_rate = parameter("birth_rate", 0.025 / 52, Support::positive());
  Parameter imports = parameter("imports", 0.01, Support::positive());
  Parameter noise_variance = parameter("noise_variance", 0.02, Support::positive());
  Parameter reported = parameter("reported", 0.5, Support::interval(0, 1));
  Parameter dispersion = parameter("dispersion", 30, Support::positive());
  States s = states("S", towns), e = states("E", towns), i = states("I", towns);
  States recoveries = counters("recoveries", towns);
  Observations cases = observations("cases", towns);

  CoupledMeasles() { start_at(0); }

  // The towns' sizes follow Zipf's law, and they lie on a spiral around the largest.
  static double size_of(int town) { return std::round(1e6 / (town + 1)); }
  static double distance(int a, int b) { return std::sqrt(a + b - 2 * std::sqrt(a * b) * std::cos(2.4 * (a - b))); }
  Table sizes() const {
    std::vector<double> all(towns);
    for (int u = 0; u < towns; ++u) all[u] = size_of(u);
    return Table(all);
  }
  // The travellers between each two towns, for each unit of `coupling`.
  Table travel() const {
    std::vector<double> all;
    for (int u = 0; u < towns; ++u) {
      for (int v = 0; v < towns; ++v) all.push_back(u == v ? 0 : size_of(u) * size_of(v) / 1e10 / distance(u, v));
    }
    return Table(all, towns);
  }

  void prior() override { draw(coupling, LogNormal(std::log(400.0), 1)); }
  // The infection starts in the largest town alone, so the others' first cases tell of the coupling.
  void initial() override {
    for (int u = 0; u < towns; ++u) {
      s[u] = std::round(size_of(u) / 22);
      e[u] = u == 0 ? 300 : 0;
      i[u] = u == 0 ? 200 : 0;
    }
  }
  void move() override {
    const Table size = sizes(), travellers = travel();
    substeps(time(), dt(), 1.0 / 7, [&](const Real& t, const Real& h) {
      const Real season = 1 + amplitude * cos(2 * std::numbers::pi / 52 * t);
      // Every town reads these, and not I, which the loop below changes. So its passes can run side by side.
      Vector prevalence(towns);
      repeat(towns, [&](const Real& u) { prevalence[u] = i[u] / size[u]; });
      repeat(towns, [&](const Real& u) {
        Real visitors = 0;
        repeat(towns, [&](const Real& v) { visitors += travellers(u, v) * (prevalence[v] - prevalence[u]); });
        const Real infectious = max(i[u] + imports + coupling * visitors, 0);
        const Real shock = draw(Gamma(h / noise_variance, noise_variance));
        const Real force = r0[u] / infectious_weeks * season * infectious / size[u];
        const Real infected = draw(Binomial(s[u], -expm1(-force * shock)));
        const Real ill = draw(Binomial(e[u], -expm1(-h / latent_weeks)));
        const Real recovered = draw(Binomial(i[u], -expm1(-h / infectious_weeks)));
        s[u] += draw(Poisson(birth_rate * size[u] * h)) - infected;
        e[u] += infected - ill;
        i[u] += ill - recovered;
        recoveries[u] += recovered;
      });
    });
  }
  void observe() override {
    repeat(towns,
           [&](const Real& u) { draw(cases[u], NegativeBinomial(reported * recoveries[u] + 0.05, dispersion)); });
  }
};

}  // namespace shoal::examples
