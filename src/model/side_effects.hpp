#pragma once
// Catches a method that changes ordinary C++ variables. Its author expects that to happen at each step or for each
// particle, but it happens only while the method is traced.

#include "model/tracer.hpp"

namespace shoal::detail {

// Throws a ModelError if what the method records depends on how often it has been called, or on whether the bodies of
// its branches and loops were called.
void check_no_side_effects(const Model& model, const Data& data, Method method);

}  // namespace shoal::detail
