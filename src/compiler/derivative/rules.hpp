#pragma once
// The derivative of each arithmetic operation.

#include <array>
#include <shoal/trace/real.hpp>

#include "trace/op.hpp"

namespace shoal {

// For y = op(in), returns `g` times the derivative of y by operand number `which`.
Real chain_rule(Op op, int which, const Real& g, const std::array<Real, 3>& in, const Real& y);

}  // namespace shoal
