#pragma once
/// \file
/// A static model as the target of a Sampler, and the Markov moves that leave it invariant.

#include <optional>
#include <shoal/algorithm/fit/estimation.hpp>
#include <shoal/engine/sampler.hpp>
#include <shoal/model/transform.hpp>

namespace shoal {

/// The prior and likelihood of a static model, over the coordinates of its Transform.
///
/// A particle's first columns are the coordinates, then "log_prior" (of the coordinates) and "log_likelihood". A
/// coordinate has its parameter's name, after "free_" if it is transformed. The model must outlive the adding of steps.
class StaticTarget {
 public:
  /// The rows whose likelihood is tempered. Those before count in full, as part of the prior, and those after not at
  /// all.
  struct Batch {
    Real first;  ///< From 0.
    Real count;  ///< How many.
  };

  /// A model with no observations or inputs needs no data: its observe() then applies once.
  /// \throws ModelError, InputError.
  StaticTarget(const Model& model, const Data& data, const ParameterChoice& choice = {});

  const BoundModel& model() const { return model_; }            ///< With its data.
  const Estimation& estimation() const { return estimation_; }  ///< What is estimated, and what is held.
  const Transform& transform() const { return transform_; }     ///< It keeps whole numbers as they are.
  std::size_t size() const { return transform_.size(); }        ///< The number of coordinates.
  std::size_t prior_column() const { return size(); }           ///< The place of "log_prior".
  std::size_t likelihood_column() const { return size() + 1; }  ///< The place of "log_likelihood".
  std::vector<std::string> columns() const;                     ///< The names of those above.

  /// A sampler whose columns are these and then the options' own, and whose initialiser draws from the prior. After any
  /// step that changes a coordinate, "log_prior" and "log_likelihood" are those of the new point.
  Sampler sampler(SamplerOptions options) const;

  /// What keeps those two columns up to date, for the Batch that `batch` gives, or else for all rows.
  Cache cache(std::function<std::optional<Batch>(Particle&)> batch = {}) const;

  /// All of the model's parameters, at a particle.
  Vector parameters(Particle& particle) const;
  /// One of them. \throws InputError if there is none of that name.
  Real parameter(Particle& particle, std::string_view name) const;
  /// Adds `power` times the log-likelihood to the log weight: a rise in temperature. A power of 0 adds nothing.
  void weigh(Particle& particle, const Real& power) const;

 private:
  BoundModel model_;
  Estimation estimation_;
  Transform transform_;
};

/// A normal law that is close to the target in some of the coordinates, from which a move takes its scales.
struct Scales {
  std::vector<std::size_t> coordinates;  ///< Those that move.
  Vector mean;                           ///< Of each.
  /// The sd of each, or else the Cholesky factor of their covariance: its lower triangle, row after row.
  Vector factor;
};

/// One particle as a Markov chain on prior x likelihood^temperature, inside a step of a StaticTarget's sampler.
/// It moves only to points that it has evaluated, so the particle's prior and likelihood are never stale.
class Chain {
 public:
  /// A point, with the model evaluated there.
  struct Point {
    Vector coordinates;   ///< Unconstrained.
    Vector parameters;    ///< All of the model's.
    Real log_prior;       ///< Of the parameters, with the likelihood of any rows before the Batch.
    Real log_jacobian;    ///< Added to `log_prior`, it gives the density of the coordinates.
    Real log_likelihood;  ///< Of all rows, or of the Batch.
    bool by_parameters;   ///< It came from at_parameters().
  };

  using Batch = StaticTarget::Batch;  ///< Of rows.

  /// What hamiltonian() can carry from one call to the next, if nothing else moves the chain or changes in between.
  struct Force {
    Vector values;  ///< One for each coordinate that moves.
    Bool known;     ///< Whether they are set. It must be the same for all particles.
  };

  /// The temperature must be above 0.
  Chain(const StaticTarget& target, Particle& particle, const Real& temperature, std::optional<Batch> batch = {});

  const StaticTarget& target() const { return target_; }  ///< As given.
  Particle& particle() const { return particle_; }        ///< As given.
  Real temperature() const { return temperature_; }       ///< As given.

  Point current() const;                                ///< Where it is. This evaluates no likelihood.
  Point at(const Vector& coordinates) const;            ///< Evaluates the model at some coordinates.
  Point at_parameters(const Vector& parameters) const;  ///< The same at parameters, which may be out of bounds.

  /// A Metropolis-Hastings step, which counts towards the acceptance rate. `log_ratio` is log q(current | proposal) -
  /// log q(proposal | current), in the space that the proposal was made in. It gives whether the chain moved.
  Bool metropolis(const Point& proposal, const Real& log_ratio = 0);
  /// Goes to a point with no test, as a Gibbs step does. One outside the support counts as a rejection.
  void move_to(const Point& point);

  /// Random-walk Metropolis with independent normal steps of sd `step` in some coordinates: see Transform::find().
  /// \throws ModelError, which names it, if a coordinate is a whole number; so do the others.
  Bool random_walk(const std::vector<std::size_t>& coordinates, const Real& step);
  /// The same with `step` times the factor of `scales`, whose mean is not read.
  Bool random_walk(const Scales& scales, const Real& step);
  /// Hamiltonian Monte Carlo with `steps` steps, each of which turns by the angle `step` (below pi) about the normal
  /// law of `scales`, exactly, between two kicks from the rest of the target's gradient (Shahbaba, Lan, Johnson and
  /// Neal, 2014). One step is a Metropolis-adjusted Langevin move. \throws ModelError if there is no gradient.
  Bool hamiltonian(const Scales& scales, const Real& step, const Real& steps, Force* force = nullptr);

 private:
  void go(const Bool& accepted, const Point& point);

  const StaticTarget& target_;
  Particle& particle_;
  Real temperature_;
  std::optional<Batch> batch_;
};

}  // namespace shoal
