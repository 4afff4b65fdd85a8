#include "algorithm/optimise/local_quadratic.hpp"

#include <algorithm>

namespace shoal::fit {
namespace {

double vector_variance(const VectorXd& values) {
  return (values.array() - values.mean()).square().sum() / static_cast<double>(values.size() - 1);
}

// The kernel of the same terms less their means, for a regression that also has a constant.
MatrixXd centred(MatrixXd kernel) {
  const VectorXd means = kernel.rowwise().mean();
  const double overall = means.mean();
  for (Index j = 0; j < kernel.cols(); ++j) kernel.col(j).array() += overall - means[j] - means.array();
  return kernel;
}

// Adds a multiple of `term` to the kernel: the one under which the values are likeliest, if that is better than
// none. A ridge that curves has large quartic terms. Taken for curvature, they would make its standard errors too
// small.
MatrixXd with_likeliest_term(const MatrixXd& kernel, const MatrixXd& term, const VectorXd& values) {
  constexpr double least_gain = 0.5;
  const auto log_likelihood = [&](const MatrixXd& covariance) {
    const MatrixXd factor = cholesky_factor(covariance);
    return -factor.triangularView<Eigen::Lower>().solve(values).squaredNorm() / 2 -
           factor.diagonal().array().log().sum();
  };
  double best = 0, to_beat = log_likelihood(kernel) + least_gain;
  for (const double variance : {1e-4, 1e-3, 1e-2, 1e-1, 1.0}) {
    if (const double found = log_likelihood(kernel + variance * term); found > to_beat)
      best = variance, to_beat = found;
  }
  return kernel + best * term;
}

// The correction to a guess at the information, by ridge regression in its kernel form, whose size is the number of
// pairs however many coordinates there are. Each element of the correction has the same prior variance, and so does a
// common error in the diagonal. That variance is estimated from how far the guess misses, beyond the filters' noise.
MatrixXd correction(const PairedFilters& filters, const MatrixXd& guess) {
  const Index pairs = filters.offsets.rows(), width = filters.offsets.cols(), count = pairs + filters.centre.size();
  MatrixXd offsets = MatrixXd::Zero(count, width);
  offsets.topRows(pairs) = filters.offsets;
  VectorXd misses(count);
  misses << (filters.ahead + filters.behind) / 2, filters.centre;
  misses += product(offsets, guess).cwiseProduct(offsets).rowwise().sum() / 2;
  misses.array() -= misses.mean();

  const VectorXd lengths = offsets.rowwise().squaredNorm();
  const MatrixXd both_lengths = product(lengths, lengths.transpose());
  const MatrixXd quadratic = (product(offsets, offsets.transpose()).cwiseAbs2() + both_lengths) / 4;
  MatrixXd kernel = centred(quadratic);

  // Terms beyond the quadratic act as more noise. They are taken to be a small share of what the guess misses.
  constexpr double least_relative_variance = 0.25, higher_terms = 0.02, quartic_sd = 0.25;
  const double noise = vector_variance(filters.centre) + higher_terms * vector_variance(misses) + 1e-12;
  const double signal = (vector_variance(misses) - noise) * static_cast<double>(count - 1) / kernel.trace();
  const double prior_variance =
      std::max(signal, least_relative_variance * guess.squaredNorm() / static_cast<double>(width * width));
  kernel *= prior_variance;
  // Fourth derivatives make the curvature across a long pair differ from that at the centre, which is the one wanted.
  const double size = guess.norm() / std::sqrt(static_cast<double>(width));
  kernel += std::pow(quartic_sd * size / static_cast<double>(width + 4), 2) / static_cast<double>(width) *
            centred(quadratic.cwiseProduct(both_lengths));
  kernel.diagonal().array() += noise;
  const MatrixXd quartic = centred(product(offsets, offsets.transpose()).cwiseAbs2().cwiseAbs2()) * size * size;
  const VectorXd weights = -prior_variance / 2 * solve_definite(with_likeliest_term(kernel, quartic, misses), misses);
  MatrixXd total = cross_product(offsets, weights.asDiagonal() * offsets);
  total.diagonal().array() += weights.dot(lengths);
  return total;
}

}  // namespace

LocalQuadratic::LocalQuadratic(const PairedFilters& filters, MatrixXd guess) {
  const MatrixXd& offsets = filters.offsets;
  const Index pairs = offsets.rows(), width = offsets.cols();
  const MatrixXd unscaled = inverse_of_definite(cross_product(offsets, offsets));
  const auto slopes_of = [&](const MatrixXd& rises) { return product(unscaled, cross_product(offsets, rises)); };
  const auto noise_of = [&](const MatrixXd& rises) {
    return (rises - product(offsets, slopes_of(rises))).squaredNorm() / static_cast<double>(pairs - width);
  };

  // Third derivatives make the slope across a long pair differ from that at the centre, in proportion to the pair's
  // squared length. Their coefficients are shrunk towards 0, so they cost little precision where pairs are few.
  constexpr double cubic_sd = 0.25;
  const MatrixXd rises = (filters.ahead - filters.behind) / 2;
  const double noise = noise_of(rises) + 1e-12;
  MatrixXd terms(pairs, 2 * width);
  terms.leftCols(width) = offsets;
  terms.rightCols(width) = offsets.rowwise().squaredNorm().asDiagonal() * offsets / static_cast<double>(width + 2);
  MatrixXd normal_matrix = cross_product(terms, terms);
  normal_matrix.diagonal().tail(width).array() += noise / (cubic_sd * cubic_sd);
  const MatrixXd weights = solve_definite(normal_matrix, terms.transpose()).topRows(width);
  score = product(weights, rises);
  score_covariance = noise * product(weights, weights.transpose());

  if (filters.row_rises.size() > 0) {
    const MatrixXd row_scores = slopes_of(filters.row_rises);
    guess = product(row_scores, row_scores.transpose()) - noise_of(filters.row_rises) * unscaled;
  }
  information = guess + correction(filters, guess);
}

}  // namespace shoal::fit
