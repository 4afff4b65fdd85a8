#pragma once
// How shoal 0.1 knew a checkpoint's data: by a digest of its rows as they then lay in memory.

#include <shoal/model/bound_model.hpp>

namespace shoal {

// Whether 0.1 could have given `digest` to the whole of this data.
bool is_data_digest_of_0_1(const std::string& digest, const BoundModel& model);

// The same for the first `count` rows of one series.
bool is_rows_digest_of_0_1(const std::string& digest, const BoundModel& model, std::size_t count);

}  // namespace shoal
