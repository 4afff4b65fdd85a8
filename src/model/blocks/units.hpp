#pragma once
// Finds a model's units from what its constructor declared.

#include <shoal/model/blocks.hpp>

#include "model/declarations.hpp"

namespace shoal::detail {

// A model's units, as Blocks. There are none if the model names none, and its arrays of states and observations differ
// in length.
Blocks units_of(const Declarations& declared);

}  // namespace shoal::detail
