#include "algorithm/optimise/score_steps.hpp"

#include <algorithm>
#include <numeric>

#include "algorithm/common/pooled_likelihood.hpp"
#include "algorithm/optimise/local_quadratic.hpp"

namespace shoal::fit {
namespace {

constexpr std::size_t centre_replicates = 8, least_pairs = 16, most_pairs = 512;
constexpr std::size_t most_score_steps = 150, most_full_steps = 12;
// A step may find the curvature this much lower than was thought, and no more, so the spread at most doubles.
constexpr double least_curvature_ratio = 0.25;

}  // namespace

// The filters of one step. Its points are each pair's two, and then the replicates at the centre.
struct ScoreSteps::Batch {
  MatrixXd offsets;               // [pair][coordinate], in standard errors.
  std::vector<MatrixXd> factors;  // By unit: they turn an offset into a change of the cell's coordinates.
  std::vector<double> values;     // [point][unit]
  MatrixXd by_row;                // [point and unit][row], or empty.
  std::vector<Index> usable;      // The pairs in which no filter collapsed.
  std::vector<std::size_t> usable_centres;
  double level = -INFINITY, variance = INFINITY;  // The mean and the variance of the log-likelihoods at the centre.
};

struct ScoreSteps::Estimates {
  VectorXd score;
  MatrixXd score_covariance, information;
};

ScoreSteps::ScoreSteps(SearchSpace& space, LikelihoodSurface& surface, std::size_t number, bool is_smooth)
    : space_(space),
      surface_(surface),
      family_(first_score_family + number),
      is_smooth_(is_smooth),
      normals_(
          0, 1, [](const Vector&) { return Vector{standard_normal()}; }, space.seed(),
          HostFunction::Purpose::Proposals) {}

void ScoreSteps::begin(const VectorXd& point, const MatrixXd& information) {
  // On average the pairs lie this far below the centre. Further out, the log-likelihood is seldom quadratic.
  constexpr double largest_mean_fall = 3, largest_spread = 0.6, widest_transformed = 2, widest_ratio = 1e3;
  const auto width = static_cast<double>(space_.width());
  last_point_ = point_ = point;
  information_ = information;
  least_precisions_ = information.diagonal() / (widest_ratio * widest_ratio);
  for (Index i = 0; i < point.size(); ++i) {
    if (space_.is_transformed(i)) least_precisions_[i] = 1 / (widest_transformed * widest_transformed);
  }
  spread_ = std::min(largest_spread, std::sqrt(2 * largest_mean_fall / width));
  reach_ = 2 * spread_ * std::sqrt(static_cast<double>(point.size()));
  if (is_smooth_) spread_ *= 2.0 / 3;
  pairs_ = is_smooth_ ? pairs_for_errors(0) : std::max(least_pairs, 3 * space_.width());
}

bool ScoreSteps::finished() const {
  return converged_ || log_likelihoods_.size() >= most_score_steps || full_steps_ >= most_full_steps;
}

// The number of pairs that gives each curvature a relative error of 3%, if a filter has this variance.
std::size_t ScoreSteps::pairs_for_errors(double variance) const {
  constexpr double relative_error = 0.03;
  const auto least = static_cast<double>((is_smooth_ ? 1 : 3) * least_pairs + 2 * quadratic_terms());
  const double wanted =
      is_smooth_ ? least : std::max(2 * variance / std::pow(relative_error * spread_ * spread_, 2), least);
  return std::max(static_cast<std::size_t>(std::min<double>(wanted, most_pairs)), 3 * space_.width());
}

// The shared coordinates come first in a cell, so every unit's Cholesky factor moves them alike.
ScoreSteps::Batch ScoreSteps::run_batch(const MatrixXd& covariance) {
  const std::size_t units = space_.units(), width = space_.width();
  const auto round = static_cast<std::uint32_t>(log_likelihoods_.size());
  std::vector<double> normals;
  normals_.run(pairs_ * width, {}, round);
  normals_.read(0, 1, normals);
  Batch batch = {Eigen::Map<MatrixXd>(normals.data(), static_cast<Index>(pairs_), static_cast<Index>(width))};
  const double longest = std::sqrt(static_cast<double>(width)) + 1;
  for (Index k = 0; k < batch.offsets.rows(); ++k) {
    // Short and long pairs take turns, since in many dimensions normal draws all have nearly the same length.
    batch.offsets.row(k) *= spread_ * std::min(k % 2 == 0 ? 0.6 : 1.3, longest / batch.offsets.row(k).norm());
  }
  const std::size_t points = 2 * pairs_ + (is_smooth_ ? pairs_ : centre_replicates);
  std::vector<double> cells = repeated(space_.cells_of(point_), points);
  for (std::size_t unit = 0; unit < units; ++unit) {
    const std::vector<Index> own = space_.indices(unit);
    batch.factors.push_back(cholesky_factor(covariance(own, own)));
    const MatrixXd moves = product(batch.factors.back(), batch.offsets.transpose());
    for (std::size_t at = 0; at < 2 * pairs_ * width; ++at) {
      const std::size_t point = at / width, k = at % width;
      cells[(point * units + unit) * width + k] += (point % 2 == 0 ? 1 : -1) * moves(Index(k), Index(point / 2));
    }
  }

  // With enough pairs the regression needs no help from the rows' terms, which take much memory.
  const bool wants_rows = surface_.has_rows() && pairs_ < 8 * quadratic_terms();
  Evaluation evaluation = {.round = round, .family = family_, .by_row = wants_rows ? &batch.by_row : nullptr};
  for (std::size_t point = 0; point < points; ++point) {
    evaluation.groups.push_back(point < 2 * pairs_ ? point / 2 : point - (is_smooth_ ? 2 : 1) * pairs_);
  }
  batch.values = surface_.at(space_.constrained(cells), evaluation);

  const auto total = [&](std::size_t point) { return point_total(batch.values, point, units); };
  for (std::size_t k = 0; k < pairs_; ++k) {
    const double own_centre = is_smooth_ ? total(2 * pairs_ + k) : 0;
    if (std::isfinite(total(2 * k) + total(2 * k + 1) + own_centre)) batch.usable.push_back(static_cast<Index>(k));
  }
  std::vector<double> centres;
  for (std::size_t point = 2 * pairs_; point < points; ++point) {
    if (std::isfinite(total(point))) batch.usable_centres.push_back(point), centres.push_back(total(point));
  }
  if (centres.size() < centre_replicates / 2) return batch;
  batch.level = std::reduce(centres.begin(), centres.end()) / static_cast<double>(centres.size());
  batch.variance = sample_variance(centres);
  return batch;
}

ScoreSteps::Estimates ScoreSteps::estimate(const Batch& batch, const MatrixXd& precision) const {
  const auto units = static_cast<Index>(space_.units()), shared = static_cast<Index>(space_.shared());
  const auto pairs = static_cast<Index>(batch.usable.size());
  const MatrixXd zeros = MatrixXd::Zero(point_.size(), point_.size());
  Estimates all = {VectorXd::Zero(point_.size()), zeros, zeros};
  for (Index unit = 0; unit < units; ++unit) {
    PairedFilters filters = {MatrixXd(pairs, batch.offsets.cols()), VectorXd(pairs), VectorXd(pairs),
                             VectorXd(batch.usable_centres.size()), MatrixXd(pairs, batch.by_row.cols())};
    for (Index k = 0; k < pairs; ++k) {
      const Index ahead = 2 * batch.usable[k] * units + unit, behind = ahead + units;
      filters.offsets.row(k) = batch.offsets.row(batch.usable[k]);
      const double own_centre = is_smooth_ ? batch.values[(2 * pairs_ + batch.usable[k]) * units + unit] : 0;
      filters.ahead[k] = batch.values[ahead] - own_centre, filters.behind[k] = batch.values[behind] - own_centre;
      if (batch.by_row.size() > 0) filters.row_rises.row(k) = (batch.by_row.row(ahead) - batch.by_row.row(behind)) / 2;
    }
    for (Index k = 0; k < filters.centre.size(); ++k) {
      filters.centre[k] = is_smooth_ ? 0 : batch.values[batch.usable_centres[k] * units + unit];
    }
    // A unit is guessed to have its own block of the information, and an equal share of the shared block.
    const std::vector<Index> own = space_.indices(unit);
    MatrixXd guess = precision(own, own);
    guess.topLeftCorner(shared, shared) /= static_cast<double>(units);
    const MatrixXd& factor = batch.factors[unit];
    const LocalQuadratic fitted(filters, sandwich(factor.transpose(), guess));

    // The inverse of the factor's transpose takes derivatives by the offsets to derivatives by the coordinates.
    const MatrixXd back = solve_definite(product(factor, factor.transpose()), factor);
    const MatrixXd score = product(back, fitted.score), error = sandwich(back, fitted.score_covariance);
    const MatrixXd information = sandwich(back, fitted.information);
    for (Index i = 0; i < score.rows(); ++i) {
      all.score[own[i]] += score(i);
      for (Index j = 0; j < score.rows(); ++j) {
        all.score_covariance(own[i], own[j]) += error(i, j);
        all.information(own[i], own[j]) += information(i, j);
      }
    }
  }
  return all;
}

// If the last step lost log-likelihood, this goes back, and makes the next step and its pairs stay nearer.
bool ScoreSteps::went_downhill(const Batch& batch) {
  constexpr double standard_errors = 3, negligible_loss = 0.05;
  const double error = std::sqrt(batch.variance / static_cast<double>(batch.usable_centres.size()));
  // The error at a poor point is large because the fit there is poor. It is capped, so that it cannot hide the loss.
  const double allowed = standard_errors * std::hypot(last_error_, std::min(error, 2 * last_error_)) + negligible_loss;
  if (last_length_ > 0 && batch.level < last_level_ - allowed) {
    point_ = last_point_;
    reach_ = std::exchange(last_length_, 0) / 2;
    spread_ *= 0.85;
    return true;
  }
  last_point_ = point_, last_level_ = batch.level, last_error_ = error;
  return false;
}

void ScoreSteps::step() {
  MatrixXd precision = information_;
  precision.diagonal() += least_precisions_;
  const MatrixXd covariance = inverse_of_definite(precision);
  const Batch batch = run_batch(covariance);
  log_likelihoods_.push_back(batch.level);
  const double level_before = last_level_, error_before = last_error_;
  if (went_downhill(batch)) return;
  const bool has_risen = batch.level > level_before + 2 * std::hypot(error_before, last_error_);
  if (!std::isfinite(batch.level) || 2 * batch.usable.size() < pairs_) {
    spread_ /= 2, last_length_ = 0;
    return;
  }
  const Estimates found = estimate(batch, precision);

  // In the coordinates in which `precision` is the identity, the eigenvalues say how far off it was in each direction.
  const MatrixXd root = cholesky_factor(covariance);
  const Spectrum ratios(sandwich(root.transpose(), found.information));
  const MatrixXd directions = product(root, ratios.vectors);
  information_ = sandwich(product(precision, directions), ratios.values.cwiseMax(least_curvature_ratio).asDiagonal());
  flat_directions_ = directions.leftCols((ratios.values.array() < least_curvature_ratio).count());

  // A curvature that is lower than was thought may be noise, so a step trusts it only once the next has confirmed it.
  constexpr double least_trusted_ratio = 0.7, negligible_gain = 0.005;
  const VectorXd curvatures = ratios.values.cwiseMax(least_trusted_ratio);
  const VectorXd slopes = cross_product(directions, found.score), newton = slopes.cwiseQuotient(curvatures);
  const double length = std::sqrt(newton.dot(slopes)), share = std::min(1.0, reach_ / length);
  point_ += product(directions, share * newton);
  last_length_ = share * length;
  if (share < 1) reach_ *= 2;

  // At the maximum, a step expects to gain what this score's noise and the last one's each contribute.
  const double gain = (share - share * share / 2) * length * length;
  const double noise =
      sandwich(directions.transpose(), found.score_covariance).diagonal().cwiseQuotient(curvatures).sum() / 2;
  const double earlier_noise = std::exchange(last_noise_, noise);
  const std::size_t needed = pairs_for_errors(batch.variance);
  const bool is_full = pairs_ >= needed || full_steps_ > 0;
  full_steps_ += is_full && !is_smooth_ && !has_risen ? 1 : 0;
  const bool is_level = gain < 1.5 * (noise + std::max(earlier_noise, noise)) + negligible_gain;
  const bool keeps_shape = ratios.values.maxCoeff() < 3 && (ratios.values.minCoeff() > 1 / 3.0 || full_steps_ > 2 ||
                                                            (is_smooth_ && log_likelihoods_.size() > 8));
  // What the step leaves to gain, if the curvatures that it did not trust are right.
  const VectorXd measured = ratios.values.cwiseMax(least_curvature_ratio);
  const double left = (slopes - measured.cwiseProduct(newton)).cwiseAbs2().cwiseQuotient(measured).sum() / 2;
  if (is_smooth_ && is_level && noise > negligible_gain && pairs_ < most_pairs) {
    pairs_ = std::min(3 * pairs_, most_pairs);
  } else if (is_full) {
    // One Newton step from well within a standard error of the maximum leaves next to nothing to gain.
    converged_ = keeps_shape && left < noise + negligible_gain / 4 && (is_level || (length < 0.5 && share == 1));
  } else if (is_level && !has_risen && ratios.values.maxCoeff() < 4) {
    ++levellings_;
    pairs_ = needed <= 4 * pairs_ || space_.width() < 6 ? needed : 3 * pairs_;
    full_steps_ = pairs_ == needed ? 1 : 0;
  }
}

void ScoreSteps::serialize(Archive& archive) {
  archive.record("ScoreSteps")
      .field("point", dense_field(archive, point_))
      .field("last_point", dense_field(archive, last_point_))
      .field("information", dense_field(archive, information_))
      .field("flat_directions", dense_field(archive, flat_directions_))
      .field("least_precisions", dense_field(archive, least_precisions_))
      .field("spread", spread_)
      .field("reach", reach_)
      .field("last_length", last_length_)
      .field("last_level", last_level_)
      .field("last_error", last_error_)
      .field("last_noise", last_noise_)
      .field("pairs", pairs_)
      .field("levellings", levellings_)
      .field("full_steps", full_steps_)
      .field("converged", converged_)
      .field("log_likelihoods", log_likelihoods_);
}

}  // namespace shoal::fit
