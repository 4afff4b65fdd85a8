#pragma once
/// \file
/// Checking a device against the CPU backend, step by step.

#include <shoal/algorithm/filter/batch_filter.hpp>

namespace shoal {

/// The filter that validate() and tune() run, which their commands have under the same names.
/// For a static model they move the particles and evaluate the likelihood, and use `particles`, `resampler` and `run`.
struct TrialOptions {
  std::size_t particles = 10'000;               ///< In each filter.
  std::size_t filters = 1;                      ///< In the batch.
  ParameterValues set;                          ///< Parameters that differ from the model's defaults.
  FilterMethod method = FilterMethod::Auto;     ///< Which of the model's methods are used.
  Resampler resampler = Resampler::Systematic;  ///< The scheme.
  double threshold = 0.5;                       ///< Resample when ESS < threshold x particles.
  bool moments = true;                          ///< Whether the filter records moments.
  DataOptions data;                             ///< The rows' times, and covariates with their own.
  RunOptions run;                               ///< The device, of which "auto" stands for "opencl", and the seed.
};

/// How one part of the step compared.
struct Comparison {
  std::string name;            ///< "move", "weight", "resample" or "whole run".
  double largest = 0;          ///< The largest difference, in the units of `tolerance`; that of an outlier too.
  double tolerance = 0;        ///< What rounding explains: relative for values, and in children for resampling.
  std::uint64_t compared = 0;  ///< Particles, over all steps.
  std::uint64_t outliers = 0;  ///< Those past the tolerance, which rounding may have sent down another branch.
  std::uint64_t allowed = 0;   ///< The most outliers that rounding explains.
  std::string worst{};         ///< Where the largest difference was.
  std::string failure{};       ///< What is wrong; empty if it passed.

  /// The verdict.
  bool passed() const { return failure.empty(); }
};

/// What validate() found.
struct Validation {
  Comparison move{"move"};            ///< The new states, from the same parents and draws.
  Comparison weight{"weight"};        ///< The log weights of the same states, and the increment, ESS and moments.
  Comparison resample{"resample"};    ///< The decision and the parents, from the same weights.
  Comparison whole_run{"whole run"};  ///< Many steps in one call, which must give the bits of one step a call.
  std::string reference;              ///< The name of the backend that the device was compared with.
  RunInfo run;                        ///< The device, precision, seed and seconds.

  /// The four comparisons.
  std::array<const Comparison*, 4> parts() const { return {&move, &weight, &resample, &whole_run}; }
  /// Whether all passed.
  bool passed() const { return move.passed() && weight.passed() && resample.passed() && whole_run.passed(); }
};

/// Runs a filter on the device with its usual kernels, and gives the CPU backend the same input at every stage.
Validation validate(const Model& model, const Data& data, const TrialOptions& options = {});

/// A backend that is `device`, but compares every tick with the CPU backend and adds what it finds to `findings`,
/// which must outlive it. Give it to any algorithm that keeps no history, as RunOptions::backend.
std::shared_ptr<const Backend> validating_backend(std::shared_ptr<const Backend> device, Validation& findings);

}  // namespace shoal
