#include <fmt/core.h>

#include <numeric>
#include <shoal/algorithm/tempering/static_target.hpp>
#include <shoal/compiler/derivative.hpp>
#include <shoal/model/model_trace.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "algorithm/tempering/scale_factor.hpp"

namespace shoal {
namespace {

// A kick is cut to this many sds, so that an unstable trajectory is rejected before it can overflow the model. Any
// function of the position serves as a force, so the move stays exact.
constexpr double largest_half_kick = 3;

BoundModel bound_static(const Model& model, const Data& data) {
  const BoundModel described(model, data, {}, DataUse::Describe);
  described.require("sample",
                    {Capability::Static, Capability::PriorDraws, Capability::PriorDensity, Capability::Likelihood});
  const Outline& outline = described.outline();
  const bool needs_none = outline.observations.empty() && outline.inputs.empty() && data.names().empty();
  return {model, needs_none ? Data{{"row", {1}}} : data};
}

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

Chain::Point evaluate(const StaticTarget& target, const Vector& coordinates,
                      const std::optional<StaticTarget::Batch>& batch) {
  const Transform::Point point = target.transform().constrain(coordinates);
  ModelTrace model(target.model(), point.parameters);
  return {coordinates,
          point.parameters,
          batch ? point.log_prior + model.log_likelihood(0, batch->first) : point.log_prior,
          point.log_jacobian,
          batch ? model.log_likelihood(batch->first, batch->count) : model.log_likelihood(),
          false};
}

}  // namespace

StaticTarget::StaticTarget(const Model& model, const Data& data, const ParameterChoice& choice)
    : model_(bound_static(model, data)),
      estimation_(choose_parameters(model_.outline(), choice)),
      transform_(model_, estimation_.values, estimation_.free, Transform::Integers::Keep) {
  if (size() == 0) throw InputError("there is nothing to estimate: a simplex of one element is always 1");
}

std::vector<std::string> StaticTarget::columns() const {
  std::vector<std::string> names;
  for (const Transform::Coordinate& coordinate : transform_.coordinates()) {
    names.push_back((coordinate.identity ? "" : "free_") + model_.outline().parameters[coordinate.parameter].name);
  }
  names.insert(names.end(), {"log_prior", "log_likelihood"});
  return names;
}

Cache StaticTarget::cache(std::function<std::optional<Batch>(Particle&)> batch) const {
  std::vector<std::size_t> coordinates(size());
  std::iota(coordinates.begin(), coordinates.end(), 0);
  const auto compute = [target = *this, batch = std::move(batch)](Particle& particle) {
    const Chain::Point point = evaluate(target, particle.get(0, target.size()), batch ? batch(particle) : std::nullopt);
    particle.set(target.prior_column(), {point.log_prior + point.log_jacobian, point.log_likelihood});
  };
  return {coordinates, {prior_column(), likelihood_column()}, compute};
}

Sampler StaticTarget::sampler(SamplerOptions options) const {
  const std::vector<std::string> own = columns();
  options.columns.insert(options.columns.begin(), own.begin(), own.end());
  Sampler sampler(std::move(options));
  sampler.add_cache(cache());
  sampler.set_initializer(sampler.add_step([&](Particle& particle) { particle.set(0, transform_.draw()); }));
  return sampler;
}

Vector StaticTarget::parameters(Particle& particle) const {
  return transform_.constrain(particle.get(0, size())).parameters;
}

Real StaticTarget::parameter(Particle& particle, std::string_view name) const {
  const std::vector<std::size_t> places = model_.outline().find_parameters(name);
  if (places.size() > 1) throw InputError(fmt::format("{0} is an array: name an element, such as {0}[0]", name));
  return parameters(particle)[places[0]];
}

void StaticTarget::weigh(Particle& particle, const Real& power) const {
  particle.refresh();
  particle.weigh(select(power == 0, 0, power * particle[likelihood_column()]));
}

Chain::Chain(const StaticTarget& target, Particle& particle, const Real& temperature, std::optional<Batch> batch)
    : target_(target), particle_(particle), temperature_(temperature), batch_(std::move(batch)) {
  particle.refresh();
}

Chain::Point Chain::current() const {
  particle_.refresh();
  const Vector coordinates = particle_.get(0, target_.size());
  const Transform::Point point = target_.transform().constrain(coordinates);
  return {coordinates,
          point.parameters,
          particle_[target_.prior_column()] - point.log_jacobian,
          point.log_jacobian,
          particle_[target_.likelihood_column()],
          false};
}

Chain::Point Chain::at(const Vector& coordinates) const { return evaluate(target_, coordinates, batch_); }

Chain::Point Chain::at_parameters(const Vector& parameters) const {
  const Bool inside = target_.transform().contains(parameters);
  Vector coordinates = particle_.get(0, target_.size());  // so that the model is never evaluated out of bounds
  assign_where(inside, coordinates, target_.transform().unconstrain(parameters));
  Point point = at(coordinates);
  point.log_prior = select(inside, point.log_prior, -INFINITY);
  point.by_parameters = true;
  return point;
}

void Chain::go(const Bool& accepted, const Point& point) {
  const auto update = [&](std::size_t column, const Real& value) {
    particle_[column] = select(accepted, value, particle_[column]);
  };
  for (std::size_t k = 0; k < target_.size(); ++k) update(k, point.coordinates[k]);
  update(target_.prior_column(), point.log_prior + point.log_jacobian);
  update(target_.likelihood_column(), point.log_likelihood);
  particle_.accept(accepted);
}

// A draw from the prior may round to its bound, where no move can lead. To be reversible, none leads away either.
Bool Chain::metropolis(const Point& proposal, const Real& log_ratio) {
  const Point now = current();
  const Real log_prior = particle_[target_.prior_column()];
  const Real prior_ratio = proposal.log_prior + (proposal.by_parameters ? now : proposal).log_jacobian - log_prior;
  const Real ratio = temperature_ * (proposal.log_likelihood - now.log_likelihood) + prior_ratio + log_ratio;
  Bool accepted = log(standard_uniform()) < ratio && log_prior > -INFINITY;
  go(accepted, proposal);
  return accepted;
}

void Chain::move_to(const Point& point) {
  particle_.refresh();
  go(point.log_prior > -INFINITY && point.log_likelihood > -INFINITY, point);
}

Bool Chain::random_walk(const std::vector<std::size_t>& coordinates, const Real& step) {
  return random_walk({coordinates, {}, Vector(coordinates.size(), 1)}, step);
}

Bool Chain::random_walk(const Scales& scales, const Real& step) {
  target_.transform().require_continuous("a random walk", scales.coordinates);
  const Vector now = particle_.get(0, target_.size());
  const Vector jump = step * ScaleFactor(scales).times(standard_normals(scales.coordinates.size()));
  return metropolis(at(replaced(now, scales.coordinates, picked(now, scales.coordinates) + jump)));
}

// The model is traced once: where the starting force is not known, a first pass of no length finds it.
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
