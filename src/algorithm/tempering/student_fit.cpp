#include "algorithm/tempering/student_fit.hpp"

#define EIGEN_MPL2_ONLY
#include <Eigen/Core>
#include <algorithm>
#include <numbers>
#include <shoal/distribution/positive.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "algorithm/common/indices.hpp"
#include "algorithm/tempering/normal_fit.hpp"
#include "algorithm/tempering/scale_factor.hpp"

namespace shoal::tempering {
namespace {

using MatrixByRows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Vector as_constants(const std::vector<double>& values) {
  Vector constants(values.size());
  for (std::size_t k = 0; k < values.size(); ++k) constants[k] = values[k];
  return constants;
}

}  // namespace

Vector standard_student(std::size_t size, double degrees_of_freedom) {
  Vector values(size, 1 / sqrt(draw(Gamma(degrees_of_freedom / 2, 2 / degrees_of_freedom))));
  for (Real& value : values) value *= standard_normal();
  return values;
}

StudentFit::StudentFit(std::span<const Snapshot::Island> islands) {
  const std::size_t size = islands.front().draws.front().coordinates.size();
  std::vector<std::vector<double>> columns(size);
  std::vector<double> sds;
  for (std::size_t k = 0; k < size; ++k) {
    for (const Snapshot::Island& island : islands) {
      for (const Snapshot::Draw& draw : island.draws) columns[k].push_back(draw.coordinates[k]);
    }
    sds.push_back(trim_and_scale(columns[k]));
  }
  mean_ = fit_normals(columns, sds, consecutive(size), 1).front();
  factor_.assign(mean_.begin() + static_cast<std::ptrdiff_t>(size), mean_.end());
  mean_.resize(size);
}

// The degrees of freedom grow with the dimension. Draws from a nearly normal posterior in many dimensions all lie at
// about the same distance from its mean, and most draws from a t with few degrees of freedom would not.
double StudentFit::degrees_of_freedom() const { return 6 + static_cast<double>(mean_.size()); }

double StudentFit::log_constant() const {
  const double nu = degrees_of_freedom(), half_size = static_cast<double>(mean_.size()) / 2;
  double total = std::lgamma(nu / 2 + half_size) - std::lgamma(nu / 2) - half_size * std::log(nu * std::numbers::pi);
  for (std::size_t k = 0; k < mean_.size(); ++k) total -= std::log(factor_[is_diagonal() ? k : k * (k + 3) / 2]);
  return total;
}

std::vector<double> StudentFit::square_factor() const {
  const std::size_t size = mean_.size();
  std::vector<double> rows(size * size);
  for (std::size_t i = 0; i < size; ++i) std::copy_n(&factor_[i * (i + 1) / 2], i + 1, &rows[i * size]);
  return rows;
}

std::vector<double> StudentFit::whitening() const {
  const Eigen::Index size = std::ssize(mean_);
  MatrixByRows inverse;
  if (is_diagonal()) {
    inverse = Eigen::Map<const Eigen::VectorXd>(factor_.data(), size).cwiseInverse();
  } else {
    const MatrixByRows factor = Eigen::Map<const MatrixByRows>(square_factor().data(), size, size);
    inverse = factor.triangularView<Eigen::Lower>().solve(MatrixByRows::Identity(size, size));
  }
  return {inverse.data(), inverse.data() + inverse.size()};
}

std::vector<double> StudentFit::distances(std::span<const Snapshot::Draw> draws) const {
  const Eigen::Index size = std::ssize(mean_);
  const std::vector<double> entries = whitening();
  const Eigen::Map<const MatrixByRows> inverse(entries.data(), size, is_diagonal() ? 1 : size);
  const Eigen::Map<const Eigen::VectorXd> mean(mean_.data(), size);
  std::vector<double> values;
  for (const Snapshot::Draw& draw : draws) {
    const Eigen::VectorXd offset = Eigen::Map<const Eigen::VectorXd>(draw.coordinates.data(), size) - mean;
    values.push_back(is_diagonal() ? inverse.col(0).cwiseProduct(offset).squaredNorm()
                                   : (inverse * offset).squaredNorm());
  }
  return values;
}

std::vector<double> StudentFit::log_densities(std::span<const Snapshot::Draw> draws) const {
  const double nu = degrees_of_freedom(), constant = log_constant();
  std::vector<double> values = distances(draws);
  for (double& value : values) value = constant - (nu + static_cast<double>(mean_.size())) / 2 * std::log1p(value / nu);
  return values;
}

// The limit is four sds above the mean of the chi-squared distribution.
double StudentFit::share_near(std::span<const Snapshot::Draw> draws) const {
  const auto size = static_cast<double>(mean_.size());
  const auto is_near = [&](double distance) { return distance < size + 4 * std::sqrt(2 * size); };
  return static_cast<double>(std::ranges::count_if(distances(draws), is_near)) / static_cast<double>(draws.size());
}

StaticTarget::Reference StudentFit::traced() const {
  const std::size_t size = mean_.size();
  const double nu = degrees_of_freedom();
  const auto random_point = [size, nu, mean = mean_, factor = factor_] {
    const Scales scales = {consecutive(size), as_constants(mean), as_constants(factor)};
    return scales.mean + ScaleFactor(scales).times(standard_student(size, nu));
  };
  const auto density = [size, nu, mean = mean_, constant = log_constant(),
                        inverse = Table(whitening(), is_diagonal() ? 1 : size)](const Vector& x) {
    const Vector offset = x - as_constants(mean);
    Real distance = 0;
    if (inverse.columns() == 1) {
      for (std::size_t k = 0; k < size; ++k) distance += square(inverse.values()[k] * offset[k]);
    } else {
      repeat(static_cast<double>(size), [&](const Real& row) { distance += square(dot(inverse.row(row), offset)); });
    }
    return constant - (nu + static_cast<double>(size)) / 2 * log1p(distance * (1 / nu));
  };
  return {random_point, density};
}

}  // namespace shoal::tempering
