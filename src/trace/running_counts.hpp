#pragma once
// Finds the variables that are added to in whole steps, and so would stall where the precision no longer holds a step.

#include "trace/tape.hpp"

namespace shoal {

// Whether each variable is now the value that one of them had at instruction `since`, plus or minus counts.
std::vector<bool> running_counts(const std::vector<Slot>& variables, std::size_t since);

}  // namespace shoal
