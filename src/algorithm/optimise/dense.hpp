#pragma once
// The host's vectors and symmetric matrices in a search for a maximum, and the decompositions that it needs of them.

#define EIGEN_MPL2_ONLY
#include <Eigen/Core>
#include <shoal/support/archive.hpp>
#include <vector>

namespace shoal::fit {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

// A symmetric matrix as vectors * diagonal(values) * transpose(vectors), with the values in rising order.
struct Spectrum {
  explicit Spectrum(const MatrixXd& symmetric);

  VectorXd values;
  MatrixXd vectors;
};

// These need a matrix that is symmetric and positive definite.
MatrixXd cholesky_factor(const MatrixXd& matrix);
MatrixXd solve_definite(const MatrixXd& matrix, const MatrixXd& right);
MatrixXd inverse_of_definite(const MatrixXd& matrix);

// a * b, and transpose(a) * b. Eigen's products are slow to compile, so they are compiled here alone.
MatrixXd product(const MatrixXd& a, const MatrixXd& b);
MatrixXd cross_product(const MatrixXd& a, const MatrixXd& b);
// a * middle * transpose(a).
MatrixXd sandwich(const MatrixXd& a, const MatrixXd& middle);

// A field of a record that saves or restores a vector or a matrix.
template <class Dense>
auto dense_field(Archive& archive, Dense& dense) {
  return [&] {
    Index rows = dense.rows(), columns = dense.cols();
    std::vector<double> values(dense.data(), dense.data() + dense.size());
    archive(rows, columns, values);
    dense = Eigen::Map<const Dense>(values.data(), rows, columns);
  };
}

}  // namespace shoal::fit
