#pragma once
// Finds a model's units from what its constructor declared.

#include <shoal/model/blocks.hpp>

#include "model/declarations.hpp"

namespace shoal::detail {

// The result has no blocks if the model names none, and its arrays of states and observations differ in length.
Blocks units_of(const Declarations& declared);

}  // namespace shoal::detail
