#pragma once
// Refuses rows that do not give a model what it needs. Each function throws an InputError that names the cure.

#include "model/input_grids.hpp"

namespace shoal::detail {

// With no move before the first row, its observations would be set against a count of 0.
void check_counters_have_run(const InputGrids& all, const double* first_row, RowReader::Observations observations);

// That each move knows the moments at which it reads an interpolated input.
void check_covariate_times(const InputGrids& all, std::span<const double> rows);

// That no missing value loses an observation or is used by a move. `simulated` rows have all their observations, so
// only the first can follow a missing one.
void check_missing_values(const InputGrids& all, const Data& data, std::span<const double> rows, bool simulated);

// A very long first move may be a burn-in, and gets a warning. It is refused if it runs from a model's own start near 0
// to rows in calendar years or days since an epoch.
void check_first_move(Rows& rows, const InputGrids& all);

}  // namespace shoal::detail
