#pragma once

#include <shoal/shoal.hpp>

namespace shoal::bench {

// An SIR model in many patches with a dense mobility matrix, written with a Matrix or with loops.
struct Meta : Model {
  int U = option<int>("U", 300);
  bool matrix = option<bool>("matrix", true);
  Parameter beta = parameter("beta", 0.4);
  States S = states("S", U), I = states("I", U);
  State C = counter("C");
  Observed cases = observed("cases");
  Meta() { start_at(0); }
  void initial() override {
    for (int u = 0; u < U; ++u) {
      S[u] = 1e5;
      I[u] = 5;
    }
  }
  void move() override {
    std::vector<double> m(U * U);
    for (int a = 0; a < U; ++a)
      for (int b = 0; b < U; ++b) m[a * U + b] = (a == b ? 0.9 : 0.2 / U / (1 + std::abs(a - b) * 0.01)) / 1e5;
    const Table mobility(m, U);
    substeps(dt(), 0.25, [&](const Real& h) {
      const Vector before = I, lambda = matrix ? Matrix(mobility) * before : before;
      repeat(U, [&](const Real& u) {
        Real force = 0;
        if (matrix)
          force = lambda[u];
        else
          repeat(U, [&](const Real& w) { force += mobility(u, w) * before[w]; });
        const Real a = draw(Binomial(S[u], -expm1(-beta * force * h))), b = draw(Binomial(I[u], -expm1(-0.2 * h)));
        S[u] -= a;
        I[u] += a - b;
        C += a;
      });
    });
  }
  void observe() override { draw(cases, NegativeBinomial(C / U + 0.1, 5)); }
};

}  // namespace shoal::bench
