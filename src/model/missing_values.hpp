#pragma once
// Handles missing observations in the factors, densities and results of one call of a method.
//
// The method's tape is recorded again, with flags beside each value that say whether it was computed from a missing
// observation or from a present one. Where the row's own numbers decide a branch, the flags follow only the arm that is
// taken. Where a particle decides, they combine both arms, so that all particles drop the same terms.

#include "trace/tape_segment.hpp"

namespace shoal {

// The tape variables, declared before the method runs, that hold the row's observations, the previous row's, and the
// row's other numbers.
struct RowSlots {
  std::vector<Slot> observed, previous, others;
};

// Rewrites the code since `start` so that each factor leaves out the terms whose observations are missing, and each
// Derived that reads a missing observation is NaN.
void drop_missing_terms(TapePlace start, const RowSlots& row);

// Replaces the code since `start` by checks that drop_missing_terms() would lose no observation that is present. The
// checks depend only on the row, so the host can make them before the run.
void keep_missing_value_rules(TapePlace start, const RowSlots& row);

}  // namespace shoal
