#pragma once
// A panel's estimates, rearranged so that each unit is drawn as a series of its own.

#include <shoal/support/dataset.hpp>

namespace shoal::io {

/// Whether a group's variables are by unit and row, with the time of each in `row_time`.
bool is_by_unit(const Dataset::Group& group);

/// One group for each unit, in which each variable is over that unit's times, and is named as `x_mean[Hull]`.
std::vector<Dataset::Group> groups_by_unit(const Dataset& result, const Dataset::Group& group);

}  // namespace shoal::io
