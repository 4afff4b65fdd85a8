#pragma once
// A C++ loop that fills a matrix records one formula many times, with different constants or variables in each copy.
// infer_rule() finds those formulas on the tape, so that a traced loop can compute any element from one copy of the
// formula and a table of what differs.

#include "trace/matrix/rule.hpp"

namespace shoal {

// The rule for a matrix with these elements, given row after row. Elements that share no formula are kept in an array.
SharedRule infer_rule(const Vector& elements, std::size_t columns);

// Whether any of the values may differ between the particles of a filter.
bool varies(const Vector& values);

}  // namespace shoal
