#pragma once
/// \file
/// \ingroup engine
/// The second part of a Sampler: its particles and their history on a backend, and access to them from the host.

#include <shoal/engine/step_set.hpp>

namespace shoal {

/// Turns log weights, of which one at least is finite, into weights that sum to `total`.
void normalise_log_weights(std::span<double> values, double total = 1);

/// What multiplying the normalised weights W by increments w would do.
struct Trial {
  double log_mean = 0;         ///< log(sum W w), which would be added to log Z.
  double ess = 0;              ///< (sum W w)^2 / sum (W w)^2, the ESS afterwards.
  double conditional_ess = 0;  ///< N (sum W w)^2 / sum W w^2, the conditional ESS of Zhou, Johansen and Aston (2016).
};

/// The particles that a set of steps works on. The best device depends on the steps, so the backend is chosen, and the
/// memory is allocated, only when they are first needed.
class ParticleStore : public StepSet {
 public:
  using StepSet::StepSet;

  const std::shared_ptr<const Backend>& backend() const;        ///< The backend that was chosen.
  Population& population() { return allocated(); }              ///< The particles, to read or write in bulk.
  const Population& population() const { return allocated(); }  ///< The particles, to read in bulk.
  std::uint32_t next_step() const { return next_step_; }        ///< One more than the step number of the last tick.

  /// Makes room for what steps keep with Trace::keep(). The next run refuses more than the device has.
  void reserve_history(std::size_t columns, std::size_t slots);
  /// Adds `columns` columns, of one slot at least, to those reserved, and gives the first. Kept values are lost.
  std::size_t extend_history(std::size_t columns);
  /// Adds `slots` slots to a column of the history that is neither copied nor saved with the sampler, and gives the
  /// first. They are for values that are used within one Schedule. Call any reserve_history() before this.
  HistoryPlace reserve_scratch(std::size_t slots);
  /// Lets steps recall from, and keep into, the history of another sampler of as many filters on the same backend.
  void borrow_history(const ParticleStore& owner);
  /// The history that was reserved or borrowed.
  History& history() const;

  /// A column of a filter's particles.
  std::vector<double> read(std::string_view column, std::size_t filter = 0) const;
  /// What a filter's particles gave to the last tick's call number `index` of Particle::record().
  std::vector<double> recorded(std::size_t index, std::size_t filter = 0) const;

  /// The log of the product of the mean weights; -infinity if all weights are 0.
  double log_z(std::size_t filter = 0) const;
  /// A filter's weights, which sum to 1; NaN if all are 0.
  std::vector<double> weights(std::size_t filter = 0) const;
  /// A filter's effective sample size; 0 if all weights are 0.
  double ess(std::size_t filter = 0) const;
  /// Sets a filter's log weights, up to any additive constant. log Z stays as it is.
  void set_log_weights(std::span<const double> values, std::size_t filter = 0);
  /// Adds to a filter's log weights, and so to its log Z.
  void add_log_weights(std::span<const double> increments, std::size_t filter = 0);
  /// What add_log_weights() would do. See IncrementProbe for increments that stay on the device.
  Trial try_log_weights(std::span<const double> increments, std::size_t filter = 0) const;

 protected:
  /// Copies the particles and history of a store of the same shape and backend.
  void copy_particles(const ParticleStore& other);
  /// Calls `visit(column, slot)` for every slot of the history that this store owns, but for the scratch.
  void for_history_slots(const std::function<void(std::size_t, std::size_t)>& visit) const;

  std::uint32_t next_step_ = 0;                     ///< See next_step().
  std::size_t history_columns_ = 0;                 ///< The columns reserved; 0 if the history is borrowed.
  std::size_t history_slots_ = 0;                   ///< The slots reserved.
  mutable std::shared_ptr<const Backend> backend_;  ///< Null until it is first needed.
  mutable std::unique_ptr<Population> population_;  ///< Null until it is first needed.
  mutable std::shared_ptr<History> history_;        ///< Null until it is first needed.

 private:
  Population& allocated() const;
};

}  // namespace shoal
