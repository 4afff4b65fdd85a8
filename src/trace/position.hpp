#pragma once
// The range check of an index that is known only at run time.

#include <shoal/trace/vector.hpp>

namespace shoal {

// The position's value. Using it is an error unless it is a whole number from 0 to `size` - 1.
Real checked_position(const Position& position, std::size_t size);

}  // namespace shoal
