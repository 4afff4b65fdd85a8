#pragma once
// The runs that sample() makes, and the choice between starting from the prior and from a fitted reference.

#include <memory>

#include "algorithm/tempering/mode_search.hpp"
#include "algorithm/tempering/smc_sampler.hpp"

namespace shoal::tempering {

// A named method is one run from the prior. The method auto first runs a pilot from the prior, which finds the modes by
// their mass but moves too little to give a good evidence. It then tempers from a distribution that is fitted to the
// pilot (Fan and others 2011), which usually takes one or two stages. It goes from the prior after all if the prior is
// about as close to the posterior, or if the run from the reference misses mass that the pilot found.
//
// A search for modes follows the pilot. If it finds several, or one that the pilot missed, the reference is a mixture
// with a component at each, and the particles also make jumps that are proposed from it.
//
// If the likelihood is 0 at nearly all draws from the prior, as when a log link overflows, the pilot starts
// around the parameters' default values instead.
class Route {
 public:
  Route(const StaticTarget& target, SampleOptions options, RunDriver& driver);

  // The run in progress.
  SmcSampler& run() { return *run_; }
  // Goes on from where run() is to the result.
  SampleResult follow();

  void serialize(Archive& archive);

 private:
  // Runs the present leg to its end, and begins the next one if there is any.
  std::optional<SampleResult> finish_leg();
  void prepare(Leg leg);
  void begin(Leg leg);
  // Sets where the next pilot starts, after one has given up. Returns false if no start is left to try.
  bool narrow_the_start();
  // Fits the reference to the finished pilot, and says which leg should follow.
  Leg study_pilot();
  // Makes the reference a mixture and returns true, if the modes that were found call for one.
  bool use_modes(const Snapshot& pilot, double log_evidence);
  bool missed_what_the_pilot_found();
  void warn_of_modes(SampleResult& result);

  const StaticTarget& target_;
  const SampleOptions options_;
  RunDriver& driver_;
  std::unique_ptr<SmcSampler> run_;
  MoveKind move_kind_ = MoveKind::Auto;  // As the first run chose it.

  double start_scale_ = 0;  // Of a pilot that starts around the defaults. It is 0 for one from the prior.
  double log_evidence_at_prior_ = -INFINITY;  // The mean likelihood of the draws of a pilot that gave up.
  StudentMixture reference_;
  FoundModes found_;
  double least_log_evidence_ = -INFINITY;  // The pilot's, less a margin for its error.
  // A value of log(prior x likelihood / reference) that a small share of the pilot's draws exceed.
  double high_log_ratio_ = -INFINITY;
};

}  // namespace shoal::tempering
