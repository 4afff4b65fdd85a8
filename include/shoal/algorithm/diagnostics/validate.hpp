#pragma once
/// \file
/// \ingroup diagnostics
/// Checking a device against the CPU backend, step by step.

#include <shoal/algorithm/filter/batch_filter.hpp>

namespace shoal {

/// The filter that validate() and tune() run. Their commands have these options under the same names. For a static
/// model they move the particles and evaluate the likelihood, and use only `particles`, `resampler` and `run`.
struct TrialOptions {
  std::size_t particles = 10'000;               ///< The number of particles in each filter.
  std::size_t filters = 1;                      ///< The number of filters, which run as one batch.
  ParameterValues set;                          ///< The values of parameters that differ from the model's defaults.
  FilterMethod method = FilterMethod::Auto;     ///< Which of the model's methods the particle filters use.
  Resampler resampler = Resampler::Systematic;  ///< The resampling scheme.
  /// A filter resamples when its ESS is below this share of its particles; 0 is never and 1 always.
  double threshold = default_threshold;
  std::size_t block_size = 1;  ///< For the block filter: how many neighbouring units make a block.
  double inflation = 1;  ///< For the ensemble filter: the factor on the particles' spread before each row's update.
  /// For the ensemble filter: the distance between units at which an observation stops updating them; 0 is unlimited.
  double localisation = 0;
  bool moments = true;  ///< Whether the filter records moments.
  DataOptions data;     ///< How to read the rows' times and units, and covariates at times of their own.
  RunOptions run;       ///< The seed, the precision and the device, where "auto" stands for "opencl".
};

/// How one part of a filter's step on the device compared with the same part on the CPU.
struct Comparison {
  std::string name;    ///< "move", "weight", "resample" or "whole run".
  double largest = 0;  ///< The largest difference, outliers included, in the units of `tolerance`.
  /// The difference that rounding can explain: relative for values, and in numbers of offspring for resampling.
  double tolerance = 0;
  std::uint64_t compared = 0;  ///< The number of particles compared, over all steps.
  /// How many of them differed by more than the tolerance. Rounding can send a particle down another branch.
  std::uint64_t outliers = 0;
  std::uint64_t allowed = 0;  ///< The most outliers that rounding can explain.
  std::string worst{};        ///< Where the largest difference was.
  std::string failure{};      ///< What is wrong; empty if it passed.

  /// Whether the device agreed with the CPU in this part.
  bool passed() const { return failure.empty(); }
};

/// What validate() found.
struct Validation {
  Comparison move{"move"};  ///< Compares the new states, given the same parents and draws.
  /// Compares the log weights, the likelihood increment, the ESS and the moments, given the same states.
  Comparison weight{"weight"};
  Comparison resample{"resample"};  ///< Compares the decision to resample and the parents, given the same weights.
  /// Checks that many steps in one call give the same bits as one step in each call.
  Comparison whole_run{"whole run"};
  std::string reference;  ///< The name of the backend that the device was compared with.
  RunInfo run;            ///< The device, precision and seed that were used, and the time taken.

  /// The four comparisons.
  std::array<const Comparison*, 4> parts() const { return {&move, &weight, &resample, &whole_run}; }
  /// Whether all four passed.
  bool passed() const { return move.passed() && weight.passed() && resample.passed() && whole_run.passed(); }
};

/// Runs a filter on the device with its usual kernels, and gives the CPU backend the same input at every stage.
Validation validate(const Model& model, const Data& data, const TrialOptions& options = {});

/// A backend that runs on `device`, compares every tick with the CPU backend, and adds what it finds to `findings`,
/// which must outlive it. Any algorithm can take it as RunOptions::backend.
std::shared_ptr<const Backend> validating_backend(std::shared_ptr<const Backend> device, Validation& findings);

}  // namespace shoal
