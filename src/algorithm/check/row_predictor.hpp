#pragma once
// A model's predictions for one row at a time, from many equally weighted cases of its parameters and states.

#include <shoal/engine/sampler.hpp>
#include <shoal/model/bound_model.hpp>
#include <shoal/model/model_trace.hpp>

namespace shoal {

// The cases are the particles of a sampler on the host, since every row's values are wanted there. Observations that
// the model reads through previous() are those of the data.
class RowPredictor {
 public:
  // `parameters` is [case][parameter]. Only if `moves` can it advance the states.
  RowPredictor(const BoundModel& model, std::size_t cases, std::span<const double> parameters, bool moves,
               const RunOptions& run, std::uint64_t stream);

  std::size_t cases() const { return sampler_.options().particles; }
  RunInfo info() const { return sampler_.info(); }
  // Whether the model can draw its observations.
  bool simulates() const { return simulate_.has_value(); }

  // Gives a state new values, and makes those that it had the previous ones.
  void set_state(std::size_t state, std::span<const double> values);
  // Advances the states to the time of `row`. For row 0 it draws the initial states first.
  void move_to(std::size_t row);

  // A draw of the row's observations in each case: [observation][case]. They are NaN if the row lacks a covariate.
  std::vector<std::vector<double>> simulate(std::size_t row);
  // The row's log-likelihood in each case.
  std::vector<double> log_likelihoods(std::size_t row);

  // Lets one pass score an observation of each of the model's units, if no observation reads another unit's states.
  void score_units_together();
  // The sets of observations that one pass can score. Each observation is in one.
  const std::vector<std::vector<std::size_t>>& groups() const { return groups_; }
  // The log of the mean likelihood of each observation of a group, with all those outside it taken as missing.
  std::vector<double> log_likelihoods_of(std::span<const std::size_t> group, std::size_t row);

 private:
  Sampler::Step add_step(const std::function<void(Particle&, ModelTrace&)>& body);
  void run(Sampler::Step step, std::size_t row, std::span<const double> inputs);

  const BoundModel& model_;
  // The columns are the states, the previous states, the outputs, and the parameters that differ between the cases.
  std::size_t states_, first_output_, first_parameter_;
  std::vector<std::size_t> varying_;
  Sampler sampler_;
  Sampler::Step start_, move_, score_;
  std::optional<Sampler::Step> simulate_, score_units_;
  std::vector<std::vector<std::size_t>> groups_;
};

}  // namespace shoal
