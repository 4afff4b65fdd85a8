#pragma once
/// \file
/// \ingroup tempering
/// A static model as the target of a Sampler, and the Markov moves that leave it invariant.

#include <optional>
#include <shoal/algorithm/fit/estimation.hpp>
#include <shoal/engine/sampler.hpp>
#include <shoal/model/transform.hpp>

namespace shoal {

/// The prior and likelihood of a static model, over the coordinates of its Transform.
///
/// A particle's first columns are the coordinates, then "log_prior" (of the coordinates) and "log_likelihood". A
/// coordinate has its parameter's name, after "free_" if it is transformed; whole numbers are not. The model must live
/// until the last step has been added.
class StaticTarget {
 public:
  /// The rows whose likelihood is tempered. Earlier rows count in full, as part of the prior. Later rows do not count.
  struct Batch {
    Real first;  ///< The index of the first row, from 0.
    Real count;  ///< The number of rows.
  };

  /// A model with no observations or inputs needs no data: its observe() then applies once.
  /// \throws ModelError, InputError.
  StaticTarget(const Model& model, const Data& data, const ParameterChoice& choice = {});

  const BoundModel& model() const { return model_; }            ///< The model, with its data.
  const Estimation& estimation() const { return estimation_; }  ///< What is estimated, and what is held.
  const Transform& transform() const { return transform_; }     ///< The map from coordinates to parameters.
  std::size_t size() const { return transform_.size(); }        ///< The number of coordinates.
  std::size_t prior_column() const { return size(); }           ///< The index of "log_prior".
  std::size_t likelihood_column() const { return size() + 1; }  ///< The index of "log_likelihood".
  bool has_solver() const { return has_solver_; }               ///< Whether the likelihood calls an adaptive solver.
  std::vector<std::string> columns() const;                     ///< The names of all of these columns.

  /// A sampler whose columns are these and then the options' own, and whose initialiser draws from the prior. After any
  /// step that changes a coordinate, "log_prior" and "log_likelihood" are those of the new point.
  Sampler sampler(SamplerOptions options) const;

  /// The Cache that keeps "log_prior" and "log_likelihood" up to date, for the Batch that `batch` gives, or else for
  /// all rows.
  Cache cache(std::function<std::optional<Batch>(Particle&)> batch = {}) const;

  /// The model, evaluated at some coordinates.
  struct Terms {
    Vector parameters;  ///< All of the model's parameters there.
    Real log_jacobian;  ///< Added to a log density of the parameters, it gives that of the coordinates.
    /// What is not tempered: the parameters' log prior density, plus the log-likelihood of any rows before the Batch.
    Real log_prior;
    /// What is tempered: the log-likelihood of the Batch, or else of all rows. Where the prior has a factor or is
    /// improper, one batch also brings in Transform::Point::log_start_weight, which `log_prior` lacks until then.
    Real log_likelihood;
    Bool solver_failed;  ///< Whether the likelihood is 0 there because the model failed, as when a solver gives up.
  };
  /// Traces the model at some coordinates, for a Batch or else for all rows.
  Terms terms(const Vector& coordinates, const std::optional<Batch>& batch = {}) const;
  /// The coordinates of a draw from the target at a temperature of 0.
  Vector draw() const { return reference_ ? reference_->draw() : transform_.draw(); }

  /// A distribution of the coordinates, in traced code.
  struct Reference {
    std::function<Vector()> draw;                    ///< Makes a draw from it.
    std::function<Real(const Vector&)> log_density;  ///< Gives its normalised log density.
  };
  /// The same posterior and evidence, reached from a reference q. The place of the prior is taken by q, and that of the
  /// likelihood by prior x likelihood / q. Such a target has no batches.
  StaticTarget starting_from(Reference reference) const;

  /// All of the model's parameters, at a particle.
  Vector parameters(Particle& particle) const;
  /// One parameter, at a particle. \throws InputError if there is none of that name.
  Real parameter(Particle& particle, std::string_view name) const;
  /// Adds `power` times the log-likelihood to the log weight: a rise in temperature. A power of 0 adds nothing.
  void weigh(Particle& particle, const Real& power) const;

 private:
  BoundModel model_;
  Estimation estimation_;
  Transform transform_;
  bool has_solver_;
  std::optional<Reference> reference_;
};

/// A normal distribution that is close to the target in some of the coordinates, from which a move takes its scales.
struct Scales {
  std::vector<std::size_t> coordinates;  ///< The indices of the coordinates that move.
  Vector mean;                           ///< The mean of each of them.
  /// The sd of each, or else the Cholesky factor of their covariance: its lower triangle, row after row.
  Vector factor;
};

/// One particle as a Markov chain on prior x likelihood^temperature, inside a step of a StaticTarget's sampler.
/// It moves only to points that it has evaluated, so the particle's prior and likelihood are never stale.
class Chain {
 public:
  /// A point, with the model evaluated there.
  struct Point {
    Vector coordinates;   ///< The point in unconstrained space.
    Vector parameters;    ///< All of the model's parameters there.
    Real log_prior;       ///< The parameters' log prior density, plus the log-likelihood of any rows before the Batch.
    Real log_jacobian;    ///< Added to `log_prior`, it gives the density of the coordinates.
    Real log_likelihood;  ///< The log-likelihood of all rows, or of the Batch.
    bool by_parameters;   ///< Whether the point came from at_parameters().
  };

  using Batch = StaticTarget::Batch;  ///< The rows whose likelihood is tempered.

  /// The gradient that hamiltonian() can reuse from its last call, if neither the chain nor its target has changed
  /// since.
  struct Force {
    Vector values;  ///< One for each coordinate that moves.
    Bool known;     ///< Whether they are set. It must be the same for all particles.
  };

  /// The temperature must be above 0.
  Chain(const StaticTarget& target, Particle& particle, const Real& temperature, std::optional<Batch> batch = {});

  const StaticTarget& target() const { return target_; }  ///< The target that the chain samples.
  Particle& particle() const { return particle_; }        ///< The particle that holds its state.
  Real temperature() const { return temperature_; }       ///< The power of the likelihood.

  Point current() const;                                ///< The chain's point. This evaluates no likelihood.
  Point at(const Vector& coordinates) const;            ///< Evaluates the model at some coordinates.
  Point at_parameters(const Vector& parameters) const;  ///< Evaluates it at parameters, even out of bounds.

  /// A Metropolis-Hastings step, which counts towards the acceptance rate. `log_ratio` is log q(current | proposal) -
  /// log q(proposal | current), in the space that the proposal was made in. It gives whether the chain moved.
  Bool metropolis(const Point& proposal, const Real& log_ratio = 0);
  /// Goes to a point with no test, as a Gibbs step does. One outside the support counts as a rejection.
  void move_to(const Point& point);

  /// Random-walk Metropolis with independent normal steps of sd `step` in some coordinates: see Transform::find().
  /// \throws ModelError, which names it, if a coordinate is a whole number; so do the others.
  Bool random_walk(const std::vector<std::size_t>& coordinates, const Real& step);
  /// Random-walk Metropolis whose normal steps are scaled by `step` times Scales::factor. Scales::mean is not read.
  Bool random_walk(const Scales& scales, const Real& step);
  /// Hamiltonian Monte Carlo with `steps` steps of a split integrator (Shahbaba, Lan, Johnson and Neal 2014). Each step
  /// follows the exact dynamics of the normal distribution of `scales` through the angle `step`, which is below pi.
  /// Before and after that, the momentum takes a half step along the rest of the target's gradient. With one step this
  /// is a Metropolis-adjusted Langevin move. \throws ModelError if there is no gradient.
  Bool hamiltonian(const Scales& scales, const Real& step, const Real& steps, Force* force = nullptr);

 private:
  void go(const Bool& accepted, const Point& point);

  const StaticTarget& target_;
  Particle& particle_;
  Real temperature_;
  std::optional<Batch> batch_;
};

}  // namespace shoal
