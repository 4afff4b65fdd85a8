#include "algorithm/twisted/fit_passes.hpp"

#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "algorithm/twisted/observation_fit.hpp"
#include "trace/limits.hpp"
#include "trace/matrix/factorisation.hpp"
#include "trace/without_checks.hpp"

namespace shoal::twisted {
namespace {

enum FitColumn : std::size_t {
  sweeps_column = FitPasses::settled_column + 1,
  change_column,  // the mean over the slots of the fourth power of how far the forward pass moved the mean, in sds
  misfit_column,  // the mean over the slots, as far as the backward pass has come
  share_column,   // the untwisted share, which comes from the misfit of the backward pass before
  first_carried_column
};
// Later sweeps take half steps, since a fit that has not settled by then is likely to be going round in circles.
constexpr double undamped_sweeps = 4;
// The first change is from the filtered means to the smoothed ones, which are about an sd apart in any case. If it is
// no more than that and the tails are light, Newton's method has already come close enough.
constexpr double settled_change = 0.01, settled_first_change = 5;
// The search for a row's mode averages the curvature over this share of the predicted sds, which smooths over a kink.
// Where the likelihood changes much even within that width, the width is cut by the same factor.
constexpr double first_trial_width = 0.02, least_trial_width = 1e-8, most_mode_trials = 50;
// An untwisted share of s adds at most about s / particles to the variance, so a share that equals the misfit costs no
// more than the misfit does already. One below the least would protect too little to be worth its time.
constexpr double least_untwisted_share = 1e-3, most_untwisted_share = 0.1;

Bool all_finite(const Vector& vector, const Matrix& matrix) { return isfinite(sum(vector) + sum(matrix.elements())); }

Vector either(const Bool& condition, const Vector& chosen, const Vector& other) {
  Vector result(chosen.size());
  for (std::size_t i = 0; i < result.size(); ++i) result[i] = select(condition, chosen[i], other[i]);
  return result;
}

struct Gaussian {
  void replace_unless(const Bool& kept, const Gaussian& other) {
    mean = either(kept, mean, other.mean);
    for (std::size_t i = 0; i < mean.size(); ++i) {
      for (std::size_t j = 0; j < mean.size(); ++j)
        covariance(i, j) = select(kept, covariance(i, j), other.covariance(i, j));
    }
  }
  // Becomes that point, with no spread, unless all its numbers are finite.
  void fall_back_to(const Vector& point) {
    replace_unless(all_finite(mean, covariance), {point, Matrix(point.size(), point.size())});
  }

  Vector mean;
  Matrix covariance;
};

// One tick of a pass. Wherever the model gives no finite number, the tick falls back on no information, so that the
// filter makes the model's own moves there and reports any fault itself.
class FitTick {
 public:
  // It leaves in `kept` what is to go into the slot: the Twist going backward, and the other columns going forward.
  FitTick(const TwistedModel& model, Particle& particle, bool starts, Vector& kept)
      : model_(model),
        particle_(particle),
        starts_(starts),
        size_(model.states()),
        row_(model.bound(), particle.trace()),
        slot_(model.slot_input(particle.trace())),
        slots_(model.unit_slots_input(particle.trace())),
        kept_(kept) {}

  void filter();
  void forward();
  void backward();

 private:
  std::pair<Vector, Matrix> carried() const;
  void carry(const Vector& vector, Matrix matrix) const;
  Gaussian last_states() const;
  void keep_states(const Gaussian& states, const Vector& centre) const;
  Vector kept_mean(const Real& slot) const;
  Matrix kept_root() const;
  Matrix observed_root(const Matrix& covariance) const;
  bool observes() const { return !starts_ || !model_.bound().rows().moves_first; }
  ObservationFit fit_row(const Vector& states, const Matrix& root) const;
  Real step_share(const Vector& step, const Matrix& covariance, const Twist& twist) const;
  Gaussian updated(const Gaussian& predicted) const;

  const TwistedModel& model_;
  Particle& particle_;
  bool starts_;
  std::size_t size_;
  ModelRow row_;
  Real slot_, slots_;
  Vector& kept_;
};

std::pair<Vector, Matrix> FitTick::carried() const {
  Matrix matrix(size_, size_);
  std::size_t column = first_carried_column + size_;
  for_symmetric(matrix, [&](Real& element) { element = particle_[column++]; });
  return {particle_.get(first_carried_column, size_), matrix};
}

void FitTick::carry(const Vector& vector, Matrix matrix) const {
  particle_.set(first_carried_column, vector);
  std::size_t column = first_carried_column + size_;
  for_lower_triangle(matrix, [&](Real& element) { particle_[column++] = element; });
}

Gaussian FitTick::last_states() const {
  if (starts_) return {Vector(size_), Matrix(size_, size_)};
  const auto [mean, covariance] = carried();
  return {mean, covariance};
}

Matrix FitTick::observed_root(const Matrix& covariance) const {
  const std::vector<std::size_t>& observed = model_.observed_states();
  Matrix block(observed.size(), observed.size());
  for (std::size_t i = 0; i < observed.size(); ++i) {
    for (std::size_t j = 0; j < observed.size(); ++j) block(i, j) = covariance(observed[i], observed[j]);
  }
  return Factorisation(block).lower;
}

void FitTick::keep_states(const Gaussian& states, const Vector& centre) const {
  carry(states.mean, states.covariance);
  std::size_t place = 0;
  const auto keep = [&](const Real& value) { kept_[place++] = value; };
  for (const Real& value : centre) keep(value);
  Matrix root = observed_root(states.covariance);
  for_lower_triangle(root, keep);
}

Vector FitTick::kept_mean(const Real& slot) const {
  Vector mean(size_);
  for (std::size_t i = 0; i < size_; ++i) mean[i] = particle_.trace().recall(model_.twist_size() + i, slot, 0);
  return mean;
}

Matrix FitTick::kept_root() const {
  Matrix root(model_.observed_states().size(), model_.observed_states().size());
  std::size_t column = model_.twist_size() + size_;
  for_lower_triangle(root, [&](Real& element) { element = particle_.trace().recall(column++, slot_, 0); });
  return root;
}

// The fit is made over the observed states, and its quadratic is given over all of them.
ObservationFit FitTick::fit_row(const Vector& states, const Matrix& root) const {
  const std::vector<std::size_t>& observed = model_.observed_states();
  Vector centre(observed.size());
  for (std::size_t i = 0; i < observed.size(); ++i) centre[i] = states[observed[i]];
  const auto log_likelihood = [&](const Vector& point) {
    Vector all = states;
    for (std::size_t i = 0; i < observed.size(); ++i) all[observed[i]] = point[i];
    return row_.log_likelihood(all);
  };
  const ObservationFit fit = fit_observation(log_likelihood, centre, root);
  const Bool usable = all_finite(fit.quadratic.slope, fit.quadratic.curvature);
  Quadratic whole(size_);
  for (std::size_t i = 0; i < observed.size(); ++i) {
    whole.slope[observed[i]] = select(usable, fit.quadratic.slope[i], 0);
    for (std::size_t j = 0; j < observed.size(); ++j) {
      whole.curvature(observed[i], observed[j]) = select(usable, fit.quadratic.curvature(i, j), 0);
    }
  }
  return {fit.value, whole, fit.tail_misfit};
}

// Laplace's approximation to the states given this row too. The prediction may be far wider than the likelihood, so
// the mode is found by Newton's method with halved steps, from the curvature over a small part of that width.
// The search is over u, where the states are the predicted mean + root u.
Gaussian FitTick::updated(const Gaussian& predicted) const {
  const Matrix root = Factorisation(predicted.covariance).lower;
  const Matrix observed = observed_root(predicted.covariance);
  Vector best(size_), step(size_);
  Matrix spread_root = Matrix::identity(size_);
  Real highest = -infinity, first_height = 0, trials = 0, width = first_trial_width;
  repeat_until([&] {
    const Vector u = best + step, offset = root * u;
    const ObservationFit fit = fit_row(predicted.mean + offset, width * observed);
    const TwistedSpread spread(root, fit.quadratic.curvature);
    const Vector newton = spread.mean(root, fit.quadratic.slope_at(-offset)) - u;
    const Real height = fit.value - 0.5 * dot(u, u);
    const Real squared_length = dot(newton, transpose(root) * fit.quadratic.slope - u);  // in sds given the row
    const Real bend = square(width) * dot(fit.quadratic.curvature.elements(), predicted.covariance.elements());
    const Bool too_wide = height > highest && !(bend + fit.tail_misfit < 1) && width > least_trial_width;
    const Bool higher = height > highest && !too_wide && all_finite(newton, spread.root);
    width = select(too_wide, first_trial_width * width, width);
    first_height = select(trials == 0, height, first_height);
    highest = select(higher, height, highest);
    best = either(higher, u, best);
    step = either(higher, newton, select(too_wide, 1, 0.5) * step);
    for (std::size_t i = 0; i < size_; ++i) {
      for (std::size_t j = 0; j <= i; ++j) spread_root(i, j) = select(higher, spread.root(i, j), spread_root(i, j));
    }
    trials += 1;
    return (higher && squared_length < 1) || (highest == -infinity && !too_wide) || trials >= most_mode_trials;
  });
  // The next row is likely to pull the states back about as hard as the prediction does. A mode that is not worth that
  // much is taken for an outlier and ignored, or the fit would never leave it. A log-concave likelihood has none such.
  const Bool outlier = highest - first_height < 0.5 * dot(best, best) - 1;
  const Matrix factor = root * transpose(spread_root);
  Gaussian states = {predicted.mean + root * (best + step), factor * transpose(factor)};
  states.replace_unless(!outlier, predicted);
  return states;
}

void FitTick::filter() {
  const Gaussian last = last_states();
  const LinearMove move = row_.linear_move(last.mean, starts_);
  const Gaussian predicted = {
      move.mean, move.jacobian * last.covariance * transpose(move.jacobian) + move.noise * transpose(move.noise)};
  Gaussian states = observes() ? updated(predicted) : predicted;
  states.fall_back_to(last.mean);
  keep_states(states, states.mean);
  if (starts_) particle_[sweeps_column] = particle_[misfit_column] = 0;
}

// A likelihood with heavy tails or a kink has little curvature away from its peak, so a full step could run far past
// the peak. The centre of a row with such an observation moves by about an sd at most.
Real FitTick::step_share(const Vector& step, const Matrix& covariance, const Twist& twist) const {
  Real longest = 0;  // squared, in sds
  for (const std::size_t i : model_.observed_states()) {
    const Bool is_observed = twist.psi.slope[i] != twist.look_ahead.slope[i];
    longest = fmax(longest, select(is_observed, square(step[i]) / covariance(i, i), 0));
  }
  const Real share = select(particle_[sweeps_column] > undamped_sweeps, 0.5, 1);
  return select(particle_[misfit_column] < least_untwisted_share, share, share / sqrt(1 + longest));
}

void FitTick::forward() {
  const Gaussian last = last_states();
  const Twist twist = model_.twist([&](std::size_t k) { return particle_.trace().recall(k, slot_, 0); });
  const LinearMove move = row_.linear_move(last.mean, starts_);
  const TwistedSpread spread = model_.spread_of(move.noise, twist, starts_);
  const Matrix factor = move.noise * transpose(spread.root), own_covariance = factor * transpose(factor);
  const Matrix jacobian = move.jacobian - own_covariance * (twist.psi.curvature * move.jacobian);
  Gaussian states = {move.mean + own_covariance * twist.psi.slope_at(move.mean - twist.centre),
                     jacobian * last.covariance * transpose(jacobian) + own_covariance};
  states.fall_back_to(twist.centre);

  const Vector step = states.mean - twist.centre;
  Real change = 0;
  for (std::size_t i = 0; i < size_; ++i) {
    const Real rounding = square(64 * roundoff() * states.mean[i]) + smallest_normal();
    change = max(change, square(step[i]) / (states.covariance(i, i) + rounding));
  }
  particle_[change_column] = (starts_ ? 0 : particle_[change_column]) + square(change) / slots_;
  if (starts_) particle_[sweeps_column] += 1;
  keep_states(states, twist.centre + step_share(step, states.covariance, twist) * step);
}

void FitTick::backward() {
  Twist twist = model_.twist();
  twist.centre = kept_mean(slot_);
  auto [slope, curvature] = carried();
  const Bool is_last = slot_ == slots_ - 1;
  const Bool informed = !is_last && all_finite(slope, curvature);
  for_symmetric(curvature, [&](Real& element) { element = select(informed, element, 0); });
  twist.psi = twist.look_ahead = Quadratic(either(informed, slope, Vector(size_)), curvature);
  Real &misfit = particle_[misfit_column], &share = particle_[share_column];
  twist.untwisted_share = share = select(is_last, select(misfit < least_untwisted_share, 0, misfit), share);
  misfit = select(is_last, 0, misfit);
  if (observes()) {
    const ObservationFit fit = fit_row(twist.centre, kept_root());
    twist.psi.slope += fit.quadratic.slope;
    twist.psi.curvature += fit.quadratic.curvature;
    misfit += fmin(fit.tail_misfit, most_untwisted_share) / slots_;
  }
  if (starts_) {
    const Bool easy = particle_[sweeps_column] == 1 && share == 0;
    particle_[FitPasses::settled_column] =
        particle_[change_column] < select(easy, settled_first_change, settled_change);
  } else {
    // Integrating psi over the move's noise gives the look-ahead of the slot before.
    const LinearMove move = row_.linear_move(kept_mean(slot_ - 1), false);
    const TwistedSpread spread(move.noise, twist.psi.curvature);
    const Matrix standardise = spread.root * transpose(move.noise), absorbed = standardise * twist.psi.curvature;
    const Vector pull = twist.psi.slope_at(move.mean - twist.centre);
    const Matrix back = transpose(move.jacobian);
    carry(back * (pull - transpose(absorbed) * (standardise * pull)),
          back * (twist.psi.curvature - transpose(absorbed) * absorbed) * move.jacobian);
    if (model_.shares_noise()) twist.spread = spread;
  }
  std::size_t place = 0;
  twist.for_each([&](const Real& number) { kept_[place++] = number; });
}

}  // namespace

std::vector<std::string> FitPasses::columns() const {
  std::vector<std::string> names = {"(settled)", "(sweeps)", "(change)", "(misfit)", "(untwisted share)"};
  names.resize(first_carried_column + model_.states() + triangle_size(model_.states()), "(carried)");
  return names;
}

std::size_t FitPasses::history_columns() const {
  return model_.twist_size() + model_.states() + triangle_size(model_.observed_states().size());
}

Sampler::Step FitPasses::add(Sampler& sampler, Direction direction, bool starts) const {
  return sampler.add_step([&](Particle& particle) {
    const std::size_t first = direction == Direction::Backward ? 0 : model_.twist_size();
    Vector kept(direction == Direction::Backward ? model_.twist_size() : history_columns() - first);
    const auto pass = [&] {
      FitTick tick(model_, particle, starts, kept);
      if (direction == Direction::Filter) tick.filter();
      if (direction == Direction::Backward) tick.backward();
      if (direction == Direction::Forward) tick.forward();
    };
    without_checks([&] {
      if (!model_.bound().rows().ragged) return pass();
      branch(particle.trace().row_input(RowLayout::index) >= 0, pass);
    });
    const Real slot = model_.slot_input(particle.trace());
    for (std::size_t k = 0; k < kept.size(); ++k) particle.trace().keep(first + k, slot, kept[k]);
  });
}

}  // namespace shoal::twisted
