#include "algorithm/check/pit_tests.hpp"

#include <algorithm>
#include <boost/math/special_functions/gamma.hpp>
#include <numeric>

namespace shoal {
namespace {

// Kuiper's test adds the largest gaps above and below the uniform CDF, so it sees predictions that are too wide or too
// narrow, which Kolmogorov's often misses. The series and its small-sample factor are from Stephens (1970).
double kuiper_p_value(std::vector<double> values) {
  std::ranges::sort(values);
  const auto n = static_cast<double>(values.size());
  double above = 0, below = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    above = std::max(above, static_cast<double>(i + 1) / n - values[i]);
    below = std::max(below, values[i] - static_cast<double>(i) / n);
  }
  const double statistic = (above + below) * (std::sqrt(n) + 0.155 + 0.24 / std::sqrt(n));
  if (statistic < 0.4) return 1;  // to ten digits
  double sum = 0;
  for (int j = 1; j <= 20; ++j) {
    const double square = std::pow(j * statistic, 2);
    sum += 2 * (4 * square - 1) * std::exp(-2 * square);
  }
  return std::clamp(sum, 0.0, 1.0);
}

}  // namespace

void test_pit_values(StreamCheck& stream) {
  constexpr std::size_t most_lags = 20, rows_for_each_lag = 5;
  const std::vector<double>& pit = stream.pit;
  std::vector<double> present;
  std::ranges::copy_if(pit, std::back_inserter(present), [](double u) { return !std::isnan(u); });
  if (present.empty()) return;
  const auto n = static_cast<double>(present.size());
  const auto covered = std::ranges::count_if(present, [](double u) { return u >= 0.025 && u <= 0.975; });
  stream.coverage = static_cast<double>(covered) / n;
  stream.uniformity = kuiper_p_value(present);

  // Each lag uses the pairs of rows at which both values are present (Ljung and Box 1978; Stoffer and Toloi 1992).
  const double mean = std::accumulate(present.begin(), present.end(), 0.0) / n;
  double squares = 0, statistic = 0, tested = 0;
  for (const double u : present) squares += (u - mean) * (u - mean);
  for (std::size_t lag = 1; lag <= std::min(most_lags, present.size() / rows_for_each_lag); ++lag) {
    double products = 0, pairs = 0;
    for (std::size_t row = lag; row < pit.size(); ++row) {
      const double product = (pit[row] - mean) * (pit[row - lag] - mean);
      if (!std::isnan(product)) products += product, ++pairs;
    }
    stream.autocorrelation.push_back(pairs > 0 ? products / squares : NAN);
    if (pairs > 0) statistic += n * (n + 2) * std::pow(products / squares, 2) / pairs, ++tested;
  }
  if (tested > 0 && std::isfinite(statistic)) stream.independence = boost::math::gamma_q(tested / 2, statistic / 2);
}

}  // namespace shoal
