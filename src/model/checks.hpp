#pragma once
// Checks of a model, and of its rows, that are made once when it is bound to its data.

#include <shoal/model/bound_model.hpp>

#include "model/input_grids.hpp"
#include "model/inspection.hpp"
#include "model/tracer.hpp"

namespace shoal::detail {

// Simulates the model over the first few rows, at the default parameters. Returns a message if a proposal gives zero
// density to draws that hold a notable share of a row's likelihood.
std::optional<std::string> proposal_coverage_problem(const BoundModel& model, const ModelInspection& inspection);

// Throws a ModelError if what the method records depends on how often it has been called, or on whether the bodies of
// its branches and loops were called.
void check_no_side_effects(const Model& model, const Data& data, Method method);

// Refuses a first row whose observations depend on a counter, if no move comes before it and so the counter is still 0.
void check_counters_have_run(const InputGrids& all, const double* first_row, RowReader::Observations observations);

// Refuses a row whose move reads an interpolated input at a time that shoal cannot work out from the model's code.
void check_covariate_times(const InputGrids& all, std::span<const double> rows);

// Refuses a row in which a missing value would make another observation be lost, or would be used by move().
// `simulated` rows have all their observations, so only the first of them can follow a missing value.
void check_missing_values(const InputGrids& all, const Data& data, std::span<const double> rows, bool simulated);

// Warns of a very long first move, which may be a deliberate burn-in. Refuses it if it runs from the model's own start
// near 0 to rows whose times are calendar years or days since an epoch.
void check_first_move(Rows& rows, const InputGrids& all);

}  // namespace shoal::detail
