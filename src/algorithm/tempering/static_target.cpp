// A static model's tempered posterior as traced code, and one particle's Metropolis-Hastings chain on it.

#include <fmt/core.h>

#include <shoal/algorithm/tempering/static_target.hpp>
#include <shoal/model/model_trace.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>
#include "algorithm/common/indices.hpp"
#include "trace/overflow_scope.hpp"
#include "trace/solver_failure_scope.hpp"

namespace shoal {
namespace {

BoundModel bound_static(const Model& model, const Data& data) {
  const BoundModel described(model, data, {}, DataUse::Describe);
  described.require("sample",
                    {Capability::Static, Capability::StartingValues, Capability::PriorDensity, Capability::Likelihood});
  const Outline& outline = described.outline();
  const bool needs_none = outline.observations.empty() && outline.inputs.empty() && data.names().empty();
  return {model, needs_none ? Data{{"row", {1}}} : data};
}

bool likelihood_has_solver(const BoundModel& model) {
  Trace trace(Precision::Double);
  Vector parameters(model.outline().parameters.size());
  for (std::size_t k = 0; k < parameters.size(); ++k) parameters[k] = trace.column(k);
  SolverFailureScope solvers;
  ModelTrace(model, parameters).log_likelihood();
  return solvers.has_solver();
}

// The row whose batch brings in the starting weight. Under an improper prior that is the last, because a few rows may
// not make the posterior proper.
double weighted_row(const StaticTarget& target) {
  const bool improper = target.model().outline().why_no_evidence(target.estimation().free).has_value();
  return improper ? static_cast<double>(target.model().rows().count) - 1 : 0;
}

// The log-likelihood of some rows, plus the starting weight if it belongs to them. The model is not evaluated where a
// factor in its prior rules the point out.
Real weighted_log_likelihood(const StaticTarget& target, const Transform::Point& point,
                             const StaticTarget::Batch& rows) {
  ModelTrace model(target.model(), point.parameters);
  const Outline& outline = target.model().outline();
  if (!outline.has_prior_factor && !outline.why_no_evidence()) return model.log_likelihood(rows.first, rows.count);
  const Bool weighted = rows.first <= weighted_row(target) && weighted_row(target) < rows.first + rows.count;
  Real total = select(rows.count > 0, -INFINITY, 0);
  branch(point.log_start_weight > -INFINITY,
         [&] { total = model.log_likelihood(rows.first, rows.count) + select(weighted, point.log_start_weight, 0); });
  return total;
}

}  // namespace

StaticTarget::StaticTarget(const Model& model, const Data& data, const ParameterChoice& choice)
    : model_(bound_static(model, data)),
      estimation_(choose_parameters(model_.outline(), choice)),
      transform_(model_, estimation_.values, estimation_.free, Transform::Integers::Keep),
      has_solver_(likelihood_has_solver(model_)) {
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
  const auto compute = [target = *this, batch = std::move(batch)](Particle& particle) {
    const Terms point = target.terms(particle.get(0, target.size()), batch ? batch(particle) : std::nullopt);
    particle.set(target.prior_column(), {point.log_prior + point.log_jacobian, point.log_likelihood});
  };
  return {consecutive(size()), {prior_column(), likelihood_column()}, compute};
}

Sampler StaticTarget::sampler(SamplerOptions options) const {
  const std::vector<std::string> own = columns();
  options.columns.insert(options.columns.begin(), own.begin(), own.end());
  Sampler sampler(std::move(options));
  sampler.add_cache(cache());
  sampler.set_initializer(sampler.add_step([&](Particle& particle) { particle.set(0, draw()); }));
  return sampler;
}

StaticTarget::Terms StaticTarget::terms(const Vector& coordinates, const std::optional<Batch>& batch) const {
  if (reference_ && batch) throw InputError("a target that starts from a reference has no batches");
  const Transform::Point point = transform_.constrain(coordinates);
  std::optional<SolverFailureScope> solvers;
  if (has_solver_) solvers.emplace();
  Real base = batch ? point.log_start + weighted_log_likelihood(*this, point, {0, batch->first}) : point.log_start;
  Real tempered =
      weighted_log_likelihood(*this, point, batch.value_or(Batch{0, static_cast<double>(model_.rows().count)}));
  Bool failed = solvers ? solvers->failed() : Bool(false);
  if (OverflowScope::is_active()) failed = failed || isnan(base) || isnan(tempered);
  if (reference_) {
    // A reference can draw points too extreme for the model's arithmetic. They get no weight, as proposals there do.
    const Real log_reference = reference_->log_density(coordinates) - point.log_jacobian;
    const Real log_ratio = tempered + (base - log_reference);
    base = log_reference, tempered = select(log_ratio < INFINITY, log_ratio, -INFINITY);
  }
  return {point.parameters, point.log_jacobian, base, select(failed, -INFINITY, tempered), failed};
}

StaticTarget StaticTarget::starting_from(Reference reference) const {
  StaticTarget other = *this;
  other.reference_ = std::move(reference);
  return other;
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

Chain::Point Chain::at(const Vector& coordinates) const {
  const StaticTarget::Terms terms = target_.terms(coordinates, batch_);
  return {coordinates, terms.parameters, terms.log_prior, terms.log_jacobian, terms.log_likelihood, false};
}

Chain::Point Chain::at_parameters(const Vector& parameters) const {
  const Bool inside = target_.transform().contains(parameters);
  Vector coordinates = particle_.get(0, target_.size());  // so that the model is never evaluated out of bounds
  const Vector proposed = target_.transform().unconstrain(parameters);
  for (std::size_t k = 0; k < proposed.size(); ++k) coordinates[k] = select(inside, proposed[k], coordinates[k]);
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

// A draw from the prior may round to its bound, where the log prior is -infinity and no move can lead. To keep the
// chain reversible, no move may lead away from there either.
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

}  // namespace shoal
