#pragma once
// Tests of whether a stream's PIT values are independent and uniform.

#include <shoal/algorithm/check/check.hpp>

namespace shoal {

// Sets the stream's coverage, autocorrelation and p-values from its PIT values.
void test_pit_values(StreamCheck& stream);

}  // namespace shoal
