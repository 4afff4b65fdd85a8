#pragma once
// A search for a second mode of the likelihood, which the twisted filter would miss and give no sign of.

#include "algorithm/twisted/twists.hpp"

namespace shoal::twisted {

// Whether some row's likelihood has a valley within reach of the path that the twists were last fitted to. At each row,
// probes change one observed state by a few times the size of a move. A valley is a point half way to a probe that is
// less likely than both ends. A likelihood with heavy tails but one mode has none, and that of y = x^2 + noise has.
bool finds_valley(const Twists& twists);

}  // namespace shoal::twisted
