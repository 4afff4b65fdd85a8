#pragma once
// SMC^2 (Chopin, Jacob and Papaspiliopoulos 2013): an SMC sampler over the parameters, in which each parameter particle
// carries a particle filter over the states, and is moved by PMMH steps. assimilate_row() is the algorithm.

#include <shoal/algorithm/smc2/smc2.hpp>

#include "algorithm/common/angles.hpp"
#include "algorithm/fit/parameter_particles.hpp"
#include "algorithm/smc2/evidence_error.hpp"
#include "algorithm/upgrade/checks_0_1.hpp"

namespace shoal::fit {

// The target is the posterior given the earlier rows, times the newest row's likelihood raised to a power that rises to
// 1 (Duan and Fulop 2015). So one very informative row cannot leave only a few particles.
//
// A prior that is flat or has a factor has no exact draws. The particles then come from its starting distribution, and
// the weight that turns that into the prior is brought in just as a row's likelihood is: before the first row, or after
// the last if the prior is improper, since a few rows may not make the posterior proper.
//
// There are two batches of filters: the parameter particles' own, and the inherited `batch`, which evaluates proposals.
class Smc2Sampler final : FilterLikelihood {
 public:
  // `rows` are laid out as in Rows::values, and may grow between calls. What is found at each row goes to `result`.
  Smc2Sampler(ParameterSpace& space, const Smc2Options& options, const RunOptions& run, const std::vector<double>& rows,
              Smc2Result& result);

  const Sampler& sampler() const { return own_filters_.sampler(); }
  // The filters that were asked for, which identify the run in a checkpoint.
  const Sampler& as_requested() const { return requested_.sampler(); }
  // The number of rows assimilated. It goes back to 0 when the sampler starts again with better filters.
  std::size_t rows_done() const { return result_.log_evidences.size(); }
  // Each parameter particle's value of a parameter, and its weight.
  std::vector<double> values_of(std::size_t place) const;
  const std::vector<double>& weights() const { return weights_.shares; }

  // One step of SMC^2: extend every filter by the next row, weight each parameter particle by that row's likelihood,
  // and resample and move the particles whenever their ESS is low.
  void assimilate_row();
  // Gives a result the filters' method and size, the evidence with its error, and any reasons to distrust them.
  void assess(Smc2Result& result) const;
  // Gives the result its draws. It may move the particles once more, to give them equal weights, so it comes after the
  // last save.
  void conclude();

  void check(const ChecksOf01& checks) const;
  void serialize(Archive& archive);

 private:
  std::vector<double> log_likelihoods(const std::vector<double>& parameters, const Flags& outside,
                                      std::uint32_t round) override;
  void accept(const Flags& cells) override;

  FilterMethod chosen_method(std::vector<FilterMethod> methods, std::span<const double> parameters) const;
  void begin(FilterMethod method, std::size_t count);
  void equalise_weights() { weights_ = {std::vector<double>(indices_.size()), weights_.power}; }
  Proposal& proposal() { return chains_.blocks.front().proposal; }
  std::span<const double> rows_from(std::size_t first, std::size_t count) const;
  double tempered(double before, double total) const;
  bool can_move(std::size_t m) const;
  double fit_proposal();
  bool awaits_start_weights() const { return start_weights_ && (is_improper_ || own_filters_.rows_done() == 0); }
  std::vector<double> without_start_weights(std::vector<double> totals, const std::vector<double>& parameters);
  void add_start_weights();
  void filter_row();
  std::optional<double> temper(double& least_ess);
  void weigh(TemperedWeights next);
  void resample();
  double rejuvenate(bool may_improve);
  bool improve_filters();
  void record(double ess, double acceptance);

  ParameterSpace& space_;
  const Angles angles_{space_.model()};
  const Smc2Options& options_;
  RunOptions run_;
  const std::vector<double>& rows_;
  Smc2Result& result_;
  BatchFilter requested_;
  BatchFilter own_filters_;  // Each parameter particle's own filter.
  MetropolisChains chains_;
  Proposal first_proposal_;
  ParameterResampler resampler_;
  std::vector<std::size_t> indices_;
  EvidenceError error_;
  std::optional<HostFunction> start_weights_;  // Of a point's parameters, if the prior has no exact draws.
  bool is_improper_, adds_start_weights_ = false;

  TemperedWeights weights_ = {{0}, 1};
  std::vector<double> totals_, before_;  // Each filter's log-likelihood, with and without the newest row. Until the
                                         // start weight is in, it is less that.
  std::vector<double> proposed_totals_, proposed_before_;
  std::size_t poor_moves_ = 0;
};

}  // namespace shoal::fit
