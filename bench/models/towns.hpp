#pragma once

#include <algorithm>
#include <shoal/shoal.hpp>

namespace shoal::bench {

// The measles model of He, Ionides and King (2010) in the largest of their towns, coupled as in spatPomp (Asfaw, Park,
// King and Ionides 2024). Each town has its own published estimates. The option `folder` holds spat_towns.csv and
// he10_mle.csv.
struct Towns : Model {
  int count = option<int>("towns", 20);
  std::string folder = option<std::string>("folder", ".");
  Data places = read_csv(folder + "/spat_towns.csv"), estimates = read_csv(folder + "/he10_mle.csv");

  Parameters published(const std::string& name) {
    const std::vector<std::string> fitted = estimates.labels("town"), wanted = places.labels("town");
    std::vector<double> values;
    for (int u = 0; u < count; ++u) {
      const auto row = std::ranges::find_if(
          fitted, [&](const std::string& town) { return town.starts_with(wanted[u].substr(0, 6)); });
      values.push_back(estimates.column(name).at(row - fitted.begin()));
    }
    return parameters(name, values);
  }

  Parameter g = parameter("g", 0), mu = parameter("mu", 0.02);
  Parameters r0 = published("R0"), sigma = published("sigma"), gamma = published("gamma"), alpha = published("alpha");
  Parameters iota = published("iota"), rho = published("rho"), psi = published("psi"), noise = published("sigmaSE");
  Parameters cohort = published("cohort"), amplitude = published("amplitude");
  Parameters s0 = published("S_0"), e0 = published("E_0"), i0 = published("I_0"), immune0 = published("R_0");
  States s = states("S", count), e = states("E", count), i = states("I", count), recovered = counters("C", count);
  Inputs pop = inputs("pop", count), births = inputs("lag_birthrate", count);
  Observations cases = observations("cases", count);

  Towns() { start_at(1950.01368925394 - 7 / 365.25); }

  // The product of two towns' populations over their distance, with each of those relative to its mean.
  Table gravity() const {
    const std::vector<double>&sizes = places.column("mean_pop"), &east = places.column("long"),
          &north = places.column("lat");
    std::vector<double> all;
    double mean_size = 0, mean_distance = 0;
    for (int u = 0; u < count; ++u) {
      mean_size += sizes[u] / count;
      for (int v = 0; v < count; ++v) {
        const double distance =
            std::hypot((east[u] - east[v]) * std::cos((north[u] + north[v]) * M_PI / 360), north[u] - north[v]);
        mean_distance += distance / (count * std::max(count - 1, 1));
        all.push_back(u == v ? 0 : sizes[u] * sizes[v] / distance);
      }
    }
    for (double& value : all) value *= mean_distance / (mean_size * mean_size);
    return Table(all, count);
  }

  void initial() override {
    for (int u = 0; u < count; ++u) {
      const Real each = pop[u] / (s0[u] + e0[u] + i0[u] + immune0[u]);
      s[u] = round(each * s0[u]), e[u] = round(each * e0[u]), i[u] = round(each * i0[u]);
    }
  }
  void move() override {
    const Table travel = gravity();
    substeps(0, dt(), 1 / 365.25, [&](const Real& elapsed, const Real& h) {
      const Real phase = fmod(fmod(time(), 1) + elapsed, 1), day = phase * 365.25;
      const auto between = [&](double from, double to) { return day >= from && day <= to; };
      const Bool term = between(7, 100) || between(115, 199) || between(252, 300) || between(308, 356);
      Vector prevalence(count);
      repeat(count, [&](const Real& u) { prevalence[u] = pow(i[u] / pop[u], alpha[u]); });
      repeat(count, [&](const Real& u) {
        Real visitors = 0;
        repeat(count, [&](const Real& v) { visitors += travel(u, v) * (prevalence[v] - prevalence[u]); });
        const Real season = select(term, 1 + amplitude[u] * 0.2411 / 0.7589, 1 - amplitude[u]);
        const Real beta = r0[u] * season * -expm1(-(gamma[u] + mu) * h) / h;
        const Real shock = draw(Gamma(h / square(noise[u]), square(noise[u]))) / h;
        const Real force = beta * max(pow(i[u] + iota[u], alpha[u]) + g * visitors, 0) / pop[u] * shock;
        const Real entering = (1 - cohort[u]) * h + select(abs(phase - 251.0 / 365) < h / 2, cohort[u], 0);
        const Vector infected = draw(EulerMultinomial(s[u], {force, mu}, h));
        const Vector ill = draw(EulerMultinomial(e[u], {sigma[u], mu}, h));
        const Vector over = draw(EulerMultinomial(i[u], {gamma[u], mu}, h));
        s[u] += draw(Poisson(births[u] * entering)) - sum(infected);
        e[u] += infected[0] - sum(ill);
        i[u] += ill[0] - sum(over);
        recovered[u] += over[0];
      });
    });
  }
  void observe() override {
    repeat(count, [&](const Real& u) {
      const Real mean = rho[u] * recovered[u], scale = sqrt(2 * mean * (1 - rho[u] + square(psi[u]) * mean)) + 1e-18;
      const Real below = select(cases[u] > 0, erfc((mean - cases[u] + 0.5) / scale), 0);
      factor(log(max(erfc((mean - cases[u] - 0.5) / scale) - below, 0) / 2 + 1e-18));
    });
  }
};

}  // namespace shoal::bench
