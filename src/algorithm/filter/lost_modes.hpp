#pragma once
// The check that choose_method() makes of a twisted filter, for runs that ask for that filter by name.

#include <shoal/algorithm/filter/choose_method.hpp>

namespace shoal {

// A warning if short pilot runs show that the twisted filter misses a mode of the states. The arguments are those of
// choose_method(). It is defined with that function, whose pilots it uses.
std::optional<std::string> lost_mode_warning(const BoundModel& model, std::span<const double> parameters,
                                             const MethodChoiceOptions& options);

// Adds that warning if a job's options name the twisted method.
template <class Options>
void warn_of_lost_modes(std::vector<std::string>& warnings, const BoundModel& model, std::span<const double> parameters,
                        const Options& options, const RunOptions& run) {
  if (options.method != FilterMethod::Twisted) return;
  const MethodChoiceOptions pilots = {.resampler = options.resampler, .threshold = options.threshold, .run = run};
  if (const auto warning = lost_mode_warning(model, parameters, pilots)) warnings.push_back(*warning);
}

}  // namespace shoal
