#include "algorithm/tempering/climbs.hpp"

#include <algorithm>
#include <shoal/backend/choice.hpp>
#include <shoal/compiler/derivative.hpp>

#include "algorithm/common/batch_control.hpp"
#include "trace/overflow_scope.hpp"

namespace shoal::tempering {
namespace {

// The stream of the starts follows those of every Leg and of the bridge.
constexpr std::uint64_t climb_stream = first_stream(0, 5);
constexpr std::size_t most_climb_steps = 60, remembered_steps = 6;
// A climb has converged when it expects to gain less log density than this.
constexpr double climb_tolerance = 1e-4;

MatrixXd matrix_of_rows(const std::vector<double>& entries, Index size) {
  return Eigen::Map<const MatrixXd>(entries.data(), size, size).transpose();
}

class Climb {
 public:
  Climb(const VectorXd& start, double log_density, const VectorXd& gradient)
      : at{start, log_density}, ended(!std::isfinite(log_density + gradient.squaredNorm())), gradient_(gradient) {
    aim();
  }

  VectorXd trial() const { return at.point + length_ * direction_; }
  // Takes the log density and its gradient at trial().
  void judge(double log_density, const VectorXd& gradient);

  Summit at;
  bool ended, converged = false;

 private:
  struct Secant {
    VectorXd move, fall;  // a step, and the fall of the gradient over it
    double bend;          // their product
  };

  void aim();

  VectorXd gradient_, direction_;
  std::vector<Secant> secants_;
  double length_ = 1;
  double reach_ = 1;  // The length of a step that is taken with no knowledge of the curvature.
};

// The first step is short, so that the climb learns the curvature of its own basin before it can leave it.
void Climb::aim() {
  direction_ = gradient_;
  length_ = 1;
  if (secants_.empty()) return void(direction_ *= reach_ / std::max(gradient_.norm(), 1.0));
  std::array<double, remembered_steps> shares = {};
  for (std::size_t k = secants_.size(); k-- > 0;) {
    shares.at(k) = secants_[k].move.dot(direction_) / secants_[k].bend;
    direction_ -= shares.at(k) * secants_[k].fall;
  }
  direction_ *= secants_.back().bend / secants_.back().fall.squaredNorm();
  for (std::size_t k = 0; k < secants_.size(); ++k) {
    direction_ += (shares.at(k) - secants_[k].fall.dot(direction_) / secants_[k].bend) * secants_[k].move;
  }
}

void Climb::judge(double log_density, const VectorXd& gradient) {
  constexpr double sufficient_share = 1e-4, reach_growth = 4;
  const double promised = length_ * gradient_.dot(direction_), gained = log_density - at.log_density;
  if (!(gained >= sufficient_share * promised && gradient.allFinite())) {
    // The next try is at the top of the parabola through what is known along this line.
    length_ *= gained < promised ? std::clamp(promised / (2 * (promised - gained)), 0.1, 0.5) : 0.1;
    ended = !(promised > climb_tolerance / 100);
    return;
  }
  Secant secant = {length_ * direction_, gradient_ - gradient, 0};
  secant.bend = secant.move.dot(secant.fall);
  at = {at.point + secant.move, log_density};
  gradient_ = gradient;
  if (secant.bend > 0) {
    if (secants_.size() == remembered_steps) secants_.erase(secants_.begin());
    secants_.push_back(std::move(secant));
  } else {
    // The log density is convex here, so it gives no sign of how far the top is.
    reach_ = reach_growth * secant.move.norm();
    secants_.clear();
  }
  aim();
  ended = converged = !secants_.empty() && std::max(gradient_.dot(direction_), gained / 10) < climb_tolerance;
}

}  // namespace

// The columns hold the coordinates, which a step replaces by the gradient, and then the log density.
StandardisedPosterior::StandardisedPosterior(const StaticTarget& target, const StudentFit& scales,
                                             const RunOptions& run)
    : mean(Eigen::Map<const VectorXd>(scales.mean().data(), std::ssize(scales.mean()))),
      factor(matrix_of_rows(scales.square_factor(), mean.size())),
      inverse_(matrix_of_rows(scales.whitening(), mean.size())),
      sampler_({.particles = 1,
                .columns = std::vector<std::string>(target.size() + 1),
                .run = {.seed = run.seed, .backend = host_backend(Precision::Double, run.threads)}}) {
  const OverflowScope overflows;
  const auto log_density = [&](const Vector& coordinates) {
    const StaticTarget::Terms terms = target.terms(coordinates);
    return terms.log_prior + terms.log_jacobian + terms.log_likelihood;
  };
  draw_ = sampler_.add_step([&](Particle& point) { point.set(0, target.draw()); });
  evaluate_ = sampler_.add_step([&](Particle& point) {
    const ValueAndGradient found = value_and_gradient(log_density, point.get(0, target.size()));
    point.set(0, found.gradient);
    point[target.size()] = found.value;
  });
}

void StandardisedPosterior::resize(Index count) {
  const auto particles = static_cast<std::size_t>(count);
  if (particles != sampler_.options().particles) sampler_ = sampler_.resized(1, particles);
}

MatrixXd StandardisedPosterior::read_points() const {
  MatrixXd points(mean.size(), static_cast<Index>(sampler_.options().particles));
  for (Index k = 0; k < points.rows(); ++k) {
    const std::vector<double> column = sampler_.population().read(static_cast<std::size_t>(k));
    points.row(k) = Eigen::Map<const VectorXd>(column.data(), points.cols());
  }
  return points;
}

MatrixXd StandardisedPosterior::standardised(const MatrixXd& coordinates) const {
  return fit::product(inverse_, coordinates.colwise() - mean);
}

MatrixXd StandardisedPosterior::prior_draws(Index count) {
  resize(count);
  sampler_.set_streams({climb_stream + static_cast<std::uint64_t>(evaluations)});
  sampler_.run({.ticks = {{.stage = draw_}}, .record = false});
  evaluations += static_cast<double>(count);
  return standardised(read_points());
}

// A climb can reach points that no particle would, where the model may fail a check. A run stops at its first failure,
// so the point is replaced by the mean and the run repeated. After many failures, the rest are given up too.
StandardisedPosterior::Values StandardisedPosterior::at(const MatrixXd& points) {
  constexpr std::size_t most_failures = 8;
  resize(points.cols());
  MatrixXd coordinates = (fit::product(factor, points).colwise() + mean).transpose();
  Values values = {VectorXd::Constant(points.cols(), -INFINITY), MatrixXd::Zero(points.rows(), points.cols())};
  for (std::vector<std::size_t> failed; failed.size() < most_failures;) {
    evaluations += static_cast<double>(points.cols());
    for (Index k = 0; k < coordinates.cols(); ++k) {
      sampler_.population().write(static_cast<std::size_t>(k), std::span(&coordinates(0, k), coordinates.rows()));
    }
    try {
      sampler_.run({.ticks = {{.stage = evaluate_}}, .record = false});
    } catch (const ParticleError& error) {
      coordinates.row(static_cast<Index>(failed.emplace_back(error.particle))) = mean;
      sampler_.reset();
      continue;
    }
    std::vector<double> found = sampler_.population().read(static_cast<std::size_t>(mean.size()));
    for (const std::size_t place : failed) found[place] = -INFINITY;
    for (double& value : found) value = value < INFINITY ? value : -INFINITY;
    return {Eigen::Map<const VectorXd>(found.data(), points.cols()), fit::cross_product(factor, read_points())};
  }
  return values;
}

std::vector<Summit> climb(StandardisedPosterior& posterior, const MatrixXd& starts) {
  const StandardisedPosterior::Values first = posterior.at(starts);
  std::vector<Climb> climbs;
  for (Index c = 0; c < starts.cols(); ++c)
    climbs.emplace_back(starts.col(c), first.log_densities[c], first.gradients.col(c));
  std::vector<Summit> summits;
  for (std::size_t step = 0;; ++step) {
    for (const Climb& own : climbs) {
      if (own.converged) summits.push_back(own.at);
    }
    std::erase_if(climbs, [](const Climb& own) { return own.ended; });
    if (climbs.empty() || step == most_climb_steps) return summits;
    MatrixXd trials(starts.rows(), std::ssize(climbs));
    for (Index c = 0; c < trials.cols(); ++c) trials.col(c) = climbs[c].trial();
    const StandardisedPosterior::Values values = posterior.at(trials);
    for (Index c = 0; c < trials.cols(); ++c) climbs[c].judge(values.log_densities[c], values.gradients.col(c));
  }
}

}  // namespace shoal::tempering
