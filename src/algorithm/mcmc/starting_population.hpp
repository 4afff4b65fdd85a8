#pragma once
// The population that the chains start from, and that their first proposals are fitted to.
//
// It is drawn from the prior, and brought to the posterior by an SMC sampler that raises the likelihood to a growing
// power (Del Moral, Doucet and Jasra 2006; Duan and Fulop 2015). Each region therefore ends with members in proportion
// to its posterior mass. Starts that were ranked by their density would favour a narrow spike or the neck of a funnel.

#include "algorithm/fit/parameter_particles.hpp"
#include "algorithm/mcmc/point_filters.hpp"

namespace shoal::fit {

// Throws the Error for a search that found no start with a likelihood above 0.
[[noreturn]] void refuse_starts(const FailedFilters& failures, std::size_t tried, std::size_t particles);

class StartingPopulation {
 public:
  StartingPopulation(ParameterSpace& space, std::size_t size, PointFilters& filters);

  bool is_done() const { return stage_ == Stage::Done; }
  // How many times the members have been filtered, as a measure of progress.
  std::size_t sweeps() const { return sweeps_; }
  // Filters every member about once: draws them, or moves them, after raising the power if that is due.
  void advance();
  // Makes advance() begin again from the prior.
  void restart() { stage_ = Stage::Undrawn; }

  const MetropolisChains& members() const { return members_; }
  // The coordinates of `count` members that are spread through the population. Each `turn` gives others.
  std::vector<double> pick(std::size_t count, std::size_t turn) const;

  void serialize(Archive& archive);

 private:
  // The stages of tempering, each of which begins with a choice of the filter.
  enum class Stage { Undrawn, Early, Middle, Late, Done };

  void draw();
  void begin_stage(Stage stage);
  void raise_power();
  void move();
  std::vector<double> variances() const;
  bool has_settled() const;
  std::vector<double> log_likelihoods() const;

  PointFilters& filters_;
  MetropolisChains members_;
  ParameterResampler resampler_;
  Stage stage_ = Stage::Undrawn;
  std::size_t sweeps_ = 0, powers_ = 0;
  std::size_t moves_left_ = 0;     // At the present power.
  std::size_t settling_ = 0;       // How often they have been resampled and moved at the power 1.
  std::vector<double> variances_;  // Of their coordinates, before those moves.
  double distance_ = 0;            // That they have travelled at it, as a share of that between independent draws.
};

}  // namespace shoal::fit
