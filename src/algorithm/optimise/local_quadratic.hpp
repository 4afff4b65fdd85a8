#pragma once
// The score and the information of a noisy log-likelihood, from pairs of filters on either side of a point.
//
// Half the difference within a pair is linear in its offset, and least squares gives the score (Spall 1992). The mean
// of a pair is quadratic in the offset, which gives the information. That has many more unknowns, so its regression is
// shrunk towards a first guess. No derivative of the model is needed, so its draws may be counts or plain C++.

#include "algorithm/optimise/dense.hpp"

namespace shoal::fit {

// One unit's log-likelihoods around a point. The offsets are scaled so that the information is near the identity.
struct PairedFilters {
  MatrixXd offsets;    // [pair][coordinate]
  VectorXd ahead;      // By pair: at the point plus its offset.
  VectorXd behind;     // At the point minus its offset.
  VectorXd centre;     // Replicates at the point itself.
  MatrixXd row_rises;  // [pair][row]: half the difference within a pair, of each row's term. It may be empty.
};

struct LocalQuadratic {
  // Where the rows' terms are known, the sum of the outer products of their scores (Berndt, Hall, Hall and Hausman
  // 1974) takes the place of `guess`, since it has far less noise than the regression.
  LocalQuadratic(const PairedFilters& filters, MatrixXd guess);

  VectorXd score;
  MatrixXd score_covariance;  // Its Monte Carlo error.
  MatrixXd information;
};

}  // namespace shoal::fit
