#include "support/records_0_1.hpp"

#include <map>

#include "support/options.hpp"

namespace shoal {

std::vector<std::string> fields_in_0_1(std::string_view kind) {
  // This table describes files that version 0.1 has already written, so it must never change.
  static const std::map<std::string_view, std::string> records = {
      {"Block", "proposal scores"},
      {"ChainRun", "iteration walkers warmup pilots paths failures warmup_failures draws kept_paths method"},
      {"Counts", "proposals outside_prior zero_likelihood accepted"},
      {"Estimates", "name mean sd quantiles"},
      {"EvidenceError", "lines gains closed"},
      {"Excursions", "size count anchors sums products"},
      {"Failures", "count first"},
      {"filter", "online rows_done times increments ess resampled filtered predicted observed"},
      {"filter_panel", "batch totals increments ess filtered"},
      {"forecast", "started low_steps simulator batch"},
      {"If2", "swarms initial purpose searches"},
      {"Iteration", "ess resampled log_z acceptance path_position path_integrand monitors"},
      {"OnlineFilter", "batch reader totals resamplings has_lines lines"},
      {"PathIntegral", "totals lags increments rise below weighed latest"},
      {"PathSimulator", "sampler next_row estimates kept twin"},
      {"Pgibbs", "renewals"},
      {"Pilots", "ends heights"},
      {"Pmmh", "particles noise"},
      {"Points", "coordinates parameters log_priors"},
      {"Proposal", "scale centre covariance factor"},
      {"RowReader", "last"},
      {"sample", "sampler path stages unmixed temperature first_row rows stages_in_batch restarts lagged step_sizes"},
      {"Sampler", "seed streams data_sets input_count inputs next_step forks iterations particles tallies history"},
      {"SampleStage", "temperature rows log_evidence ess resampled moves acceptance"},
      {"Score", "proposed accepted distance"},
      {"Smc2",
       "particles filters walkers failures weights totals before poor_moves log_evidence log_evidences ess acceptance "
       "sequence rejuvenations error"},
      {"smc2", "sampler rows_done"},
      {"smooth", "particles batch estimated smoother warnings log_likelihood smoothed ancestors paths path_sampler"},
      {"stream", "online"},
      {"Swarms", "particles batch held reaches spreads means log_likelihoods collapses"},
      {"TemperedWeights", "power logs shares log_mean ess"},
      {"Walkers", "points log_likelihoods counts round blocks"},
      {"Warmup", "window_start excursions heights walks jump_shares restarts repeated last_height"},
  };
  return records.contains(kind) ? items_of(records.at(kind), ' ') : std::vector<std::string>();
}

}  // namespace shoal
