// The library's MCMC moves for a particle of a static model: a random walk, and Hamiltonian Monte Carlo.

#include <shoal/compiler/derivative.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "algorithm/tempering/scale_factor.hpp"

namespace shoal {
namespace {

// Each change of momentum is capped at this many sds, so that an unstable trajectory is rejected before it can overflow
// the model. Any function of the position serves as a force, so the move stays exact.
constexpr double largest_half_kick = 3;

Vector standard_normals(std::size_t size) {
  Vector draws(size);
  for (Real& value : draws) value = standard_normal();
  return draws;
}

Vector picked(const Vector& all, const std::vector<std::size_t>& places) {
  Vector part(places.size());
  for (std::size_t i = 0; i < places.size(); ++i) part[i] = all[places[i]];
  return part;
}

Vector replaced(Vector all, const std::vector<std::size_t>& places, const Vector& part) {
  for (std::size_t i = 0; i < places.size(); ++i) all[places[i]] = part[i];
  return all;
}

void assign_where(const Bool& condition, Vector& to, const Vector& from) {
  for (std::size_t i = 0; i < to.size(); ++i) to[i] = select(condition, from[i], to[i]);
}

}  // namespace

Bool Chain::random_walk(const std::vector<std::size_t>& coordinates, const Real& step) {
  return random_walk({coordinates, {}, Vector(coordinates.size(), 1)}, step);
}

Bool Chain::random_walk(const Scales& scales, const Real& step) {
  target_.transform().require_continuous("a random walk", scales.coordinates);
  const Vector now = particle_.get(0, target_.size());
  const Vector jump = step * ScaleFactor(scales).times(standard_normals(scales.coordinates.size()));
  return metropolis(at(replaced(now, scales.coordinates, picked(now, scales.coordinates) + jump)));
}

// Split HMC (Shahbaba, Lan, Johnson and Neal 2014): the motion under the fitted normal is an exact rotation, and only
// the rest of the force is applied in kicks. So that the model is traced only once, an unknown starting force is found
// by an extra first pass of length 0.
Bool Chain::hamiltonian(const Scales& scales, const Real& step, const Real& steps, Force* force) {
  target_.transform().require_continuous("a Hamiltonian move", scales.coordinates);
  const ScaleFactor factor(scales);
  const std::size_t size = scales.coordinates.size();
  Force own = {Vector(size), false};
  Force& start = force != nullptr ? *force : own;

  const Vector now = particle_.get(0, target_.size());
  Vector position = picked(now, scales.coordinates), standard = factor.solve(position - scales.mean);
  Vector momentum = standard_normals(size), pull = start.values;
  const Real first_energy = dot(momentum, momentum) / 2, half_sine = sin(step / 2), half_cosine = cos(step / 2);
  Real log_prior = 0, log_likelihood = 0;
  const Real skipped = start.known;
  repeat(steps + 1 - skipped, [&](const Real& pass) {
    const Bool priming = pass + skipped == 0;
    const Real half = select(priming, 0, half_sine), sine = 2 * half * half_cosine, versine = 2 * square(half);
    const auto kick = [&, length = half / half_cosine] {  // exact for a constant force
      for (std::size_t i = 0; i < size; ++i) {
        momentum[i] += clamp(length * select(isfinite(pull[i]), pull[i], 0), -largest_half_kick, largest_half_kick);
      }
    };
    kick();
    const Vector shift = sine * momentum - versine * standard;
    momentum -= versine * momentum + sine * standard;
    standard += shift;
    position += factor.times(shift);
    const auto log_density = [&](const Vector& x) {
      const Point point = at(replaced(now, scales.coordinates, x));
      log_prior = point.log_prior + point.log_jacobian;
      log_likelihood = point.log_likelihood;
      return point.log_prior + point.log_jacobian + temperature_ * point.log_likelihood;
    };
    pull = factor.transposed_times(value_and_gradient(log_density, position).gradient) + standard;
    kick();
    if (force != nullptr) assign_where(priming, start.values, pull);
  });

  const Point end = {replaced(now, scales.coordinates, position), {}, log_prior, 0, log_likelihood, false};
  Bool accepted = metropolis(end, first_energy - dot(momentum, momentum) / 2);
  assign_where(accepted, start.values, pull);
  start.known = true;
  return accepted;
}

}  // namespace shoal
