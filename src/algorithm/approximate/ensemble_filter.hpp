#pragma once
// The ensemble Kalman filter, in the serial square-root form of Whitaker and Hamill (2002). Each particle carries the
// mean h that its states give each observation. For an observation y whose distribution has the mean variance R, and
// with S = var(h) + R, every variable v (a state, or the h of another observation) changes by
//
//     taper * cov(v, h) * ((y - mean(h)) / S - (h - mean(h)) / (S + sqrt(R S))),
//
// and the log-likelihood gains the log density of y under Normal(mean(h), S). The moments are over the particles. One
// tick sums them on the device, and the next reads them there.

#include "algorithm/approximate/approximate_filter.hpp"
#include "algorithm/approximate/localisation.hpp"

namespace shoal {

// During the updates, the column of each variable holds its deviation from its mean before them. The deviations of the
// h are kept centred, and other columns follow their means, so that no covariance is a difference of large numbers.
class EnsembleFilter final : public ApproximateFilter {
 public:
  EnsembleFilter(const BoundModel& model, const FilterDesign& design, std::size_t first_column);

  std::size_t columns() const override { return seat_columns_ + 2 * rounds_.seats() - first_column_; }
  std::vector<Sampler::Step> add_updates(Sampler& sampler, const Code& finish,
                                         std::vector<std::size_t> monitored) override;
  Sampler::Step add_move(Sampler& sampler, const Code& code) const override;
  void move_and_observe(FilterTick& tick, const std::function<void()>& move, const WithinUnit& within) const override;

 private:
  struct Variable {
    std::size_t column, unit;
  };

  void centre(Particle& particle) const;
  void update(Particle& particle) const;
  void prepare_round(Particle& particle, const Real& round) const;
  void restore(Particle& particle) const;

  ObservationRounds rounds_;
  std::size_t observations_, states_;  // How many of the variables are of each kind. The states come first.
  std::vector<Variable> variables_;
  // Their indices unit by unit, with each unit's h first. In this order, few values are needed at once.
  std::vector<std::size_t> by_unit_;
  // The first column of the h, of their means, and of the deviations and then the means of a round's own h.
  std::size_t h_columns_, mean_columns_, seat_columns_;
  // The means over the particles that the move leaves: of each variable, of each observation's variance, and of whether
  // each state is anything but a count.
  HistoryPlace forecast_;
  HistoryPlace covariances_;  // Of each variable with the h of the observation that reaches it in the next round.
};

}  // namespace shoal
