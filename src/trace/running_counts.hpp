#pragma once
// Finds running counts: variables that have whole numbers added to them. Such a variable stops changing once it is so
// large that the precision cannot represent an increase of 1.

#include "trace/tape.hpp"

namespace shoal {

// For each variable, whether its value may be one that the variables had at instruction `since`, plus or minus whole
// numbers.
std::vector<bool> running_counts(const std::vector<Slot>& variables, std::size_t since);

}  // namespace shoal
