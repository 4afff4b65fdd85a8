#pragma once
// Independent filters of one method at given parameters, from which choose_method() judges that method.

#include <shoal/algorithm/filter/choose_method.hpp>

namespace shoal {

class PilotFilters {
 public:
  static constexpr std::size_t replicates = 16;

  // Traces the method for the backend of `options.run`. Throws a ModelError if the model does not allow it.
  PilotFilters(const BoundModel& model, FilterMethod method, std::span<const double> parameters,
               const MethodChoiceOptions& options);

  // Runs the replicates, with random streams that no earlier run and no real job uses. A failed check is recorded in
  // `found` as the method's flaw. So is a second mode of the likelihood, which the first run of a twisted filter looks
  // for.
  void run(std::size_t particles);

  FilterCost cost() const { return batch_.cost(); }

  // How far the mean log-likelihood of `other` is above `level`, beyond what the errors of both could explain.
  double shortfall(double level, const PilotFilters& other) const;
  // The log of the mean of the replicates' likelihoods.
  double pooled_log_likelihood() const;
  // Measures how much these filters miss. At the last row, it sums the likelihood that `other` finds in regions where
  // these have next to no particles, and divides by the likelihood that these find. In a panel it is the largest for
  // any unit.
  double missed_share(const PilotFilters& other) const;

  MethodPilot found;

 private:
  std::size_t units() const { return batch_.model().rows().units.size(); }
  double pooled_log_likelihood(std::size_t unit) const;
  // The weights of a unit's particles, replicate after replicate, such that they add up to its likelihood / e^level.
  std::vector<double> pooled_weights(std::size_t unit, double level) const;
  std::vector<double> pooled_state(std::size_t unit, std::size_t state) const;

  BatchFilter batch_;
  std::vector<double> parameters_;       // [replicate][unit][parameter]
  std::vector<double> log_likelihoods_;  // [replicate][unit]
  std::vector<double> totals_;           // each replicate's log-likelihood, summed over the units
  std::uint32_t runs_ = 0;
};

}  // namespace shoal
