#pragma once

#include <array>
#include <shoal/trace/real.hpp>

#include "trace/op.hpp"

namespace shoal {

// `g` times the derivative of `y`, which is `op` of `in`, by operand `which`.
Real chain_rule(Op op, int which, const Real& g, const std::array<Real, 3>& in, const Real& y);

}  // namespace shoal
