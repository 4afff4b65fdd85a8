#pragma once
// Giving all the particles of each filter one value. Unlike write(), it needs no rank to hold more than its share.

#include <shoal/backend/common/backend.hpp>

namespace shoal::distributed {

// `values` has one for each filter, or only that of `filter`. The population or history may be of any backend.
void fill(Population& population, std::size_t column, std::span<const double> values,
          std::size_t filter = Population::all_filters);
void fill(History& history, std::size_t column, std::size_t slot, std::span<const double> values);

}  // namespace shoal::distributed
