#pragma once
// Each algorithm's table of options, which is defined in options.cpp in the algorithm's folder. A table leaves out the
// members `data`, `run` and `checkpoint`, and any that hold tables, since commands add those as shared groups.

#include <shoal/algorithm/filter/batch_filter.hpp>

#include "support/options.hpp"

namespace shoal {

void add_options(OptionTable& table, struct FilterOptions& o);
void add_options(OptionTable& table, struct SmoothOptions& o);
void add_options(OptionTable& table, struct SimulateOptions& o);
void add_options(OptionTable& table, struct ForecastOptions& o);
void add_options(OptionTable& table, struct CheckOptions& o);
void add_options(OptionTable& table, struct SampleOptions& o);
void add_options(OptionTable& table, struct PmmhOptions& o);
void add_options(OptionTable& table, struct PgibbsOptions& o);
void add_options(OptionTable& table, struct Smc2Options& o);
void add_options(OptionTable& table, struct If2Options& o);
void add_options(OptionTable& table, struct TrialOptions& o);

// The groups that several tables share.
void add_options(OptionTable& table, struct ParameterChoice& o);
void add_set_option(OptionTable& table, ParameterValues& set);
void add_per_unit_option(OptionTable& table, std::vector<std::string>& per_unit);
Option& add_method_option(OptionTable& table, FilterMethod& method);
void add_resampling_options(OptionTable& table, Resampler& resampler, double& threshold);
void add_block_option(OptionTable& table, FilterMethod method, std::size_t& block_size);
void add_ensemble_options(OptionTable& table, FilterMethod method, double& inflation, double& localisation);

// The options of whichever approximate filters an algorithm can use.
template <class Options>
void add_approximation_options(OptionTable& table, Options& o) {
  if constexpr (requires { o.block_size; }) add_block_option(table, o.method, o.block_size);
  if constexpr (requires { o.inflation; }) add_ensemble_options(table, o.method, o.inflation, o.localisation);
}

// The method and the resampling of the particle filters that an algorithm runs.
template <class Options>
void add_filtering_options(OptionTable& table, Options& o) {
  add_method_option(table, o.method).identifies("filter method", name_of(o.method));
  add_resampling_options(table, o.resampler, o.threshold);
  add_approximation_options(table, o);
}

}  // namespace shoal
