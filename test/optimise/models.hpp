#pragma once
// Models and data whose maximum likelihood is known, which the tests of if2() and mle() share.

#include <numeric>

#include "inference/exact.hpp"

namespace shoal::test {

/// Independent normal observations of variance 30^2 + noise^2, whose mean is far from where a search starts.
struct FarMean : Model {
  Parameter mean = parameter("mean"), noise = parameter("noise", 1, Support::positive());
  State x = state("x");
  Observed y = observed("y");

  void initial() override { draw(x, Normal(0, 1)); }
  void move() override { draw(x, Normal(0, 1)); }
  void observe() override { draw(y, Normal(mean + 30 * x, noise)); }

  /// Twenty rows with a mean of `centre` and an sd of 100.
  static Data data(double centre) {
    std::vector<double> rows(20, centre - 100);
    for (std::size_t i = 1; i < rows.size(); i += 2) rows[i] = centre + 100;
    return {{"y", rows}};
  }
  /// How far the log-likelihood of those rows is below its maximum.
  static double shortfall(const If2Result& fit, double centre) {
    const double ratio = (900 + std::pow(fit["noise"], 2)) / 1e4, offset = (fit["mean"] - centre) / 100;
    return 10 * (std::log(ratio) + (1 + offset * offset) / ratio - 1);
  }
};

/// A Poisson number of infections, each of which is reported with probability `rho`. The reports are independent
/// Poisson counts of mean rate * rho. Nothing declares that `rho` is at most 1.
struct Reports : Model {
  explicit Reports(double top_rate = 100) : top(top_rate) {}

  double top;
  Parameter rate = parameter("rate", 20, Support::positive()), rho = parameter("rho", 0.5, Support::positive());
  State infections = state("infections");
  Observed cases = observed("cases");

  void prior() override { draw(rate, Uniform(10, top)); }
  void initial() override { draw(infections, Poisson(rate)); }
  void move() override { draw(infections, Poisson(rate)); }
  void observe() override { draw(cases, Binomial(infections, rho)); }

  /// Ten counts with a mean of 12.
  static Data data() { return {{"cases", {11, 15, 9, 12, 14, 8, 13, 12, 16, 10}}}; }
};

/// A local level whose first value is a parameter.
struct Anchored : Model {
  Parameter origin = parameter("origin", 1000), log_r = parameter("log_r", 9.6);
  State level = state("level");
  Observed flow = observed("flow");

  void prior() override {
    draw(origin, Normal(1000, 200));
    draw(log_r, Normal(9, 1));
  }
  void initial() override { draw(level, Normal(origin, 60)); }
  void move() override { draw(level, Normal(level, 50)); }
  void observe() override { draw(flow, Normal(level, exp(log_r / 2))); }
};

/// Three stretches of the Nile's flow, as the units of a panel.
struct Towns {
  Towns() {
    std::vector<double> all;
    std::vector<std::string> labels;
    for (std::size_t u = 0; u < flows.size(); ++u) {
      all.insert(all.end(), flows[u].begin(), flows[u].end());
      labels.insert(labels.end(), flows[u].size(), names[u]);
    }
    data.add("flow", all).add_text("town", labels);
  }

  /// Anchored's log-likelihood, given each unit's origin and then log_r.
  double exact(const std::vector<double>& at) const {
    double total = 0;
    for (std::size_t u = 0; u < flows.size(); ++u) {
      total += ExactWalk(flows[u], std::exp(at[3]), 50 * 50, at[u], 60 * 60).log_likelihood;
    }
    return total;
  }

  std::array<std::vector<double>, 3> flows = {first_flows(12), first_flows(7, 30), first_flows(10, 70)};
  std::array<std::string, 3> names = {"Hull", "York", "Bath"};
  Data data;
};

}  // namespace shoal::test
