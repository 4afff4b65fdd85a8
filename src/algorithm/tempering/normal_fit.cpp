#include "algorithm/tempering/normal_fit.hpp"

#define EIGEN_MPL2_ONLY
#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

namespace shoal::tempering {
namespace {

constexpr std::size_t quantile_sample = 256;
// A value may lie beyond the 5% and 95% quantiles by this many times the distance between them.
constexpr double reach = 4;
// An island's variance below this share of that over all islands is replaced by the latter.
constexpr double least_share = 1e-6;

// The Cholesky factor of a covariance whose correlations are shrunk towards 0: by more the fewer the particles, and
// then further until the factor exists. With many particles for each coordinate the shrinkage is negligible, since even
// a little would hide the narrow directions of a regression whose covariates are nearly collinear.
Eigen::MatrixXd factor_of(const Eigen::MatrixXd& covariance, double particles) {
  const double ratio = static_cast<double>(covariance.rows()) / particles;
  const double first = ratio * ratio * std::min(1.0, std::pow(2 * ratio, 4));
  for (double shrinkage = std::clamp(first, 1e-12, 1.0);; shrinkage = std::min(1.0, 10 * shrinkage)) {
    Eigen::MatrixXd shrunk = covariance * (1 - shrinkage);
    shrunk.diagonal() = covariance.diagonal();
    const Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>> in_place(shrunk);
    if (in_place.info() == Eigen::Success || shrinkage == 1) return shrunk;
  }
}

}  // namespace

double trim_and_scale(std::span<double> values) {
  std::vector<double> some;
  for (std::size_t i = 0; i < values.size(); i += values.size() / quantile_sample + 1) some.push_back(values[i]);
  std::ranges::sort(some);
  const double low = some[some.size() / 20], high = some[some.size() - 1 - some.size() / 20];
  Eigen::Map<Eigen::ArrayXd> all(values.data(), std::ssize(values));
  if (high > low) all = all.max(low - reach * (high - low)).min(high + reach * (high - low));
  const double mean = all.mean(), sd = std::sqrt((all - mean).square().mean());
  return sd > 1e-14 * std::abs(mean) && std::isfinite(sd) ? sd : 1e-3 * std::clamp(std::abs(mean), 1.0, 1e150);
}

std::vector<std::vector<double>> fit_normals(const std::vector<std::vector<double>>& columns,
                                             std::span<const double> sds, std::span<const std::size_t> block,
                                             std::size_t islands) {
  const Eigen::Index size = std::ssize(block), all = std::ssize(columns[0]);
  const Eigen::Index each = all / static_cast<Eigen::Index>(islands);
  const bool dense = block.size() <= largest_dense_block;
  Eigen::MatrixXd standard(all, size);
  Eigen::VectorXd centre(size);
  for (Eigen::Index j = 0; j < size; ++j) {
    const Eigen::Map<const Eigen::ArrayXd> values(columns[block[j]].data(), all);
    centre[j] = values.mean();
    standard.col(j) = (values - centre[j]) / sds[block[j]];
  }

  std::vector<Eigen::MatrixXd> products;
  Eigen::MatrixXd total = Eigen::MatrixXd::Zero(size, dense ? size : 1);
  for (Eigen::Index first = 0; first < all; first += each) {
    Eigen::MatrixXd& own = products.emplace_back(Eigen::MatrixXd::Zero(size, total.cols()));
    if (dense) {
      own.selfadjointView<Eigen::Lower>().rankUpdate(standard.middleRows(first, each).transpose());
    } else {
      own = standard.middleRows(first, each).colwise().squaredNorm().transpose();
    }
    total += own;
  }

  std::vector<std::vector<double>> normals(islands);
  const double left_out = islands > 1 ? 1 : 0, count = static_cast<double>(islands > 1 ? all - each : all);
  for (std::size_t island = 0; island < islands; ++island) {
    const Eigen::Index first = static_cast<Eigen::Index>(island) * each;
    const Eigen::VectorXd mean = standard.middleRows(first, each).colwise().sum() * (-left_out / count);
    Eigen::MatrixXd spread = (total - left_out * products[island]) / count;
    for (Eigen::Index i = 0; i < size; ++i) {
      for (Eigen::Index j = 0; dense && j < i; ++j) spread(i, j) -= mean[i] * mean[j];
      double& variance = spread(i, dense ? i : 0);
      variance = variance - mean[i] * mean[i] > least_share ? variance - mean[i] * mean[i] : 1;
      normals[island].push_back(centre[i] + sds[block[i]] * mean[i]);
    }
    spread = dense ? factor_of(spread, count) : spread.cwiseSqrt();
    for (Eigen::Index i = 0; i < size; ++i) {
      for (Eigen::Index j = 0; j <= (dense ? i : 0); ++j) normals[island].push_back(sds[block[i]] * spread(i, j));
    }
  }
  return normals;
}

}  // namespace shoal::tempering
