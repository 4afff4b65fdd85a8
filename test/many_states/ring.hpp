#pragma once
// Data from the linear ring, and its Kalman filter.

#include "common/backends.hpp"
#include "common/messages.hpp"
#include "models/ring.hpp"

namespace shoal::test {

inline examples::Ring ring_of(int sites) { return make_model<examples::Ring>({{"sites", std::to_string(sites)}}); }

inline std::string element(const std::string& name, std::size_t index) {
  return name + "[" + std::to_string(index) + "]";
}

inline Data simulated(const Model& model, std::size_t rows, const ParameterValues& set = {}) {
  return simulate(model, {.paths = {.count = 1, .quantiles = {}}, .set = set, .rows = rows, .run = on_cpu(7)}).table();
}

/// The exact filter of a ring, which takes the observations one at a time.
struct RingKalman {
  RingKalman(const Data& data, std::size_t sites, double coupling = 0.15) : n(sites), mean(n), covariance(n * n) {
    for (std::size_t r = 0; r < data.rows(); ++r) {
      move(mean, 0, 1, coupling);
      for (std::size_t k = 0; k < n; ++k) move(covariance, k * n, 1, coupling);
      for (std::size_t k = 0; k < n; ++k) move(covariance, k, n, coupling), covariance[k * n + k] += 1;
      for (std::size_t j = 0; j < n; ++j) observe(j, data.column(element("y", j))[r]);
    }
  }

  double sd(std::size_t site) const { return std::sqrt(covariance[site * n + site]); }

  std::size_t n;
  std::vector<double> mean, covariance;  ///< At the last row.
  double log_likelihood = 0;

 private:
  void move(std::vector<double>& values, std::size_t first, std::size_t stride, double coupling) const {
    std::vector<double> old(n);
    for (std::size_t k = 0; k < n; ++k) old[k] = values[first + k * stride];
    for (std::size_t k = 0; k < n; ++k)
      values[first + k * stride] = 0.6 * old[k] + coupling * (old[(k + 1) % n] + old[(k + n - 1) % n]);
  }

  void observe(std::size_t site, double y) {
    if (std::isnan(y)) return;
    const std::vector<double> with(&covariance[site * n], &covariance[site * n] + n);
    const double variance = with[site] + 1, error = y - mean[site];
    log_likelihood -= (std::log(2 * M_PI * variance) + error * error / variance) / 2;
    double* const all = covariance.data();
    for (std::size_t k = 0; k < n; ++k) {
      const double gain = with[k] / variance, *row = with.data();
      mean[k] += gain * error;
      for (std::size_t l = 0; l < n; ++l) all[k * n + l] -= gain * row[l];
    }
  }
};

/// The data with some of its observations missing, among them the whole of row 2.
inline Data with_gaps(Data data, std::size_t sites) {
  for (std::size_t site = 0; site < sites; ++site) {
    std::vector<double> values = data.column(element("y", site));
    values[2] = values[(3 + site) % values.size()] = NAN;
    data.add(element("y", site), values);
  }
  return data;
}

}  // namespace shoal::test
