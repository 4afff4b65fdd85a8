#pragma once
// Checks of options and data that several algorithms make before they start. Each throws an InputError.

#include <fmt/core.h>

#include <shoal/model/bound_model.hpp>
#include <shoal/support/error.hpp>

namespace shoal {

// Refuses a value outside a range. `what` names it in the message, such as "the number of chains".
inline void check_range(const char* what, std::size_t value, std::size_t least, std::size_t most) {
  if (value >= least && value <= most) return;
  throw InputError(fmt::format("{} must be from {} to {}, but it is {}", what, least, most, value));
}

// Refuses a panel. `what` names the algorithm in the message.
inline void require_one_series(const BoundModel& model, const std::string& what) {
  const std::size_t units = model.rows().units.size();
  if (units > 1) throw InputError(fmt::format("{} takes one series, but the data has {} units", what, units));
}

}  // namespace shoal
