#pragma once
// What missing observations do to the factors, laws and results of one call of a method.
//
// The method's tape is recorded again, with flags beside each value that say whether it was computed from a missing
// observation or from a present one. The flags follow only the arms and passes that the row's numbers choose. A choice
// that a particle makes counts both arms, so that all particles agree.

#include "trace/tape_segment.hpp"

namespace shoal {

// Slots from before the method that hold the row's numbers.
struct RowSlots {
  std::vector<Slot> observed, previous, others;
};

// Leaves out of each factor since `start` the terms whose observations are missing, and makes NaN of each reported
// value that reads one.
void drop_missing_terms(TapePlace start, const RowSlots& row);

// Replaces the code since `start` by checks, of the row alone, that doing so loses no observation that is present.
void keep_missing_value_rules(TapePlace start, const RowSlots& row);

}  // namespace shoal
