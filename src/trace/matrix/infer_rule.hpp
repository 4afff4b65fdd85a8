#pragma once
// A C++ loop that fills a matrix records one formula many times over, with other constants or variables in each copy.
// This finds those formulas on the tape, so that a traced loop can compute any element from one copy and a table.

#include "trace/matrix/rule.hpp"

namespace shoal {

// The rule for a matrix with these elements, row after row. If they share no formula, it keeps each one in an array.
SharedRule infer_rule(const Vector& elements, std::size_t columns);

// Whether any of the values may differ between the particles of a filter.
bool varies(const Vector& values);

}  // namespace shoal
