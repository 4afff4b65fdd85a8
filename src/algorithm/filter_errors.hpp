#pragma once
// How far a filter's result can be trusted.

#include <shoal/algorithm/filter.hpp>

namespace shoal {

// The times of the steps from `first_step` on.
struct StepTimes {
  std::span<const double> times;
  bool dates;
  std::size_t first_step = 0;

  std::string text(const std::vector<std::size_t>& steps) const;  // "steps 2 (time 1873) and 5 (time 1876)"
};

// The ESS below which a step is named in a warning.
double low_ess(std::size_t particles);
std::string low_ess_warning(std::size_t particles, const std::vector<std::size_t>& steps, const StepTimes& times);

// These set the result's standard error, or add a warning that says why they cannot.
void add_replicate_error(FilterResult& result);
void add_genealogy_error(FilterResult& result, const Population& population, const Lineages& lines,
                         std::size_t resamplings);

}  // namespace shoal
