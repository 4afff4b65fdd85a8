#pragma once
// Checks data against a checkpoint of shoal 0.1, which stored a digest of the rows in that version's memory layout.

#include <shoal/model/bound_model.hpp>

namespace shoal {

// Whether 0.1 could have given `digest` to the whole of this data.
bool is_data_digest_of_0_1(const std::string& digest, const BoundModel& model);

// The same for the first `count` rows of one series.
bool is_rows_digest_of_0_1(const std::string& digest, const BoundModel& model, std::size_t count);

}  // namespace shoal
