#pragma once
// A model's predictions for one row at a time, from many equally weighted cases of its parameters and states.

#include <shoal/engine/sampler.hpp>
#include <shoal/model/bound_model.hpp>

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
  // The row's log-likelihood in each case. With `only`, the other observations are taken as missing.
  std::vector<double> log_likelihoods(std::size_t row, std::optional<std::size_t> only = {});

 private:
  void run(Sampler::Step step, std::size_t row, std::span<const double> inputs);

  const BoundModel& model_;
  // The columns are the states, the previous states, the outputs, and the parameters that differ between the cases.
  std::size_t states_, first_output_, first_parameter_;
  std::vector<std::size_t> varying_;
  Sampler sampler_;
  Sampler::Step start_, move_, score_;
  std::optional<Sampler::Step> simulate_;
};

}  // namespace shoal
