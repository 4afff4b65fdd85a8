#pragma once
// Refuses rows that do not give a model what it needs. Each function throws an error that says what to change.

#include "model/input_grids.hpp"

namespace shoal::detail {

// Refuses a first row whose observations depend on a counter, if no move comes before it and so the counter is still 0.
void check_counters_have_run(const InputGrids& all, const double* first_row, RowReader::Observations observations);

// Refuses a row whose move reads an interpolated input at a time that cannot be worked out.
void check_covariate_times(const InputGrids& all, std::span<const double> rows);

// Refuses a row in which a missing value would make another observation be lost, or would be used by move().
// `simulated` rows have all their observations, so only the first of them can follow a missing value.
void check_missing_values(const InputGrids& all, const Data& data, std::span<const double> rows, bool simulated);

// Warns of a very long first move, which may be a deliberate burn-in. Refuses it if it runs from the model's own start
// near 0 to rows whose times are calendar years or days since an epoch.
void check_first_move(Rows& rows, const InputGrids& all);

}  // namespace shoal::detail
