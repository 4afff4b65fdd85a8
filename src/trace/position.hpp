#pragma once

#include <shoal/trace/vector.hpp>

namespace shoal {

// An index among `size`, whose use is an error unless it is a whole number in range.
Real checked_position(const Position& position, std::size_t size);

}  // namespace shoal
