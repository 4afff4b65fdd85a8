#include "algorithm/optimise/dense.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

namespace shoal::fit {

Spectrum::Spectrum(const MatrixXd& symmetric) {
  if (symmetric.size() == 0) return;
  const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(symmetric);
  values = solver.eigenvalues();
  vectors = solver.eigenvectors();
}

MatrixXd cholesky_factor(const MatrixXd& matrix) { return matrix.llt().matrixL(); }

MatrixXd solve_definite(const MatrixXd& matrix, const MatrixXd& right) { return matrix.llt().solve(right); }

MatrixXd inverse_of_definite(const MatrixXd& matrix) {
  return solve_definite(matrix, MatrixXd::Identity(matrix.rows(), matrix.cols()));
}

MatrixXd product(const MatrixXd& a, const MatrixXd& b) { return a * b; }

MatrixXd cross_product(const MatrixXd& a, const MatrixXd& b) { return product(a.transpose(), b); }

MatrixXd sandwich(const MatrixXd& a, const MatrixXd& middle) { return product(product(a, middle), a.transpose()); }

}  // namespace shoal::fit
