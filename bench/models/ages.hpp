#pragma once

#include <shoal/shoal.hpp>

namespace shoal::bench {

// An SEIHD model of 17 age groups with a contact matrix, a lockdown and three streams of data. Time is in days.
struct Age : Model {
  static constexpr int n = 17;
  Data ages = read_csv(option<std::string>("ages", "age_england.csv"));
  bool unroll = option<bool>("unroll", true);
  Parameter beta = parameter("beta", 0.05, Support::positive()), cut = parameter("cut", 0.3, Support::interval(0, 1)),
            lockdown = parameter("lockdown", 45), seed = parameter("seed", 20, Support::positive()),
            size = parameter("size", 20, Support::positive()), reopen = parameter("reopen", 1e4);
  States S = states("S", n), E = states("E", n), I = states("I", n), H = states("H", n);
  State admitted = counter("admitted"), died = counter("died");
  Observed admissions = observed("admissions"), deaths = observed("deaths"), positive = observed("positive");
  std::vector<double> pop = ages.column("pop"), p_hosp = ages.column("p_hosp"), p_die = ages.column("p_die"), m;

  Age() {
    start_at(0);
    m.resize(n * n);
    for (int j = 0; j < n; ++j) {
      const auto c = ages.column("c" + std::to_string(j));
      for (int i = 0; i < n; ++i) m[i * n + j] = c[i] / pop[j];
    }
  }
  void prior() override {
    draw(beta, Uniform(0.02, 0.1));
    draw(cut, Beta(2, 4));
    draw(size, Gamma(2, 10));
  }
  void initial() override {
    for (int i = 0; i < n; ++i) {
      I[i] = draw(Poisson(seed));
      S[i] = pop[i] - I[i];
      E[i] = 0;
      H[i] = 0;
    }
  }
  void move() override {
    const Table contacts(m, n), hosp(p_hosp), die(p_die);
    substeps(time(), dt(), 0.25, [&](const Real& t, const Real& h) {
      const Vector lambda = Matrix(contacts) * I * (beta * select(t >= lockdown && t < reopen, cut, 1));
      const auto group = [&](const auto& i) {
        const Real se = draw(Binomial(S[i], -expm1(-lambda[i] * h))), ei = draw(Binomial(E[i], -expm1(-h / 3)));
        const Real ir = draw(Binomial(I[i], -expm1(-h / 4))), ih = draw(Binomial(ir, hosp[i]));
        const Real hr = draw(Binomial(H[i], -expm1(-h / 10))), hd = draw(Binomial(hr, die[i]));
        S[i] -= se;
        E[i] += se - ei;
        I[i] += ei - ir;
        H[i] += ih - hr;
        admitted += ih;
        died += hd;
      };
      if (unroll)
        for (int i = 0; i < n; ++i) group(i);
      else
        repeat(n, [&](const Real& i) { group(i); });
    });
  }
  void observe() override {
    double total = 0;
    for (const double p : pop) total += p;
    draw(admissions, NegativeBinomial(admitted + 0.1, size));
    draw(deaths, NegativeBinomial(died + 0.1, size));
    draw(positive, Binomial(1000, 0.01 + 0.9 * (1 - sum(S) / total)));  // a serosurvey, mostly missing
  }
};

}  // namespace shoal::bench
