#pragma once
// Writes a function back onto the tape with its Gaussian values as distributions in place of draws.

#include "compiler/gaussian/joint_normal.hpp"
#include "compiler/gaussian/linearity.hpp"

namespace shoal {

// Gives each of the function's results as an affine or quadratic form in the jointly normal variables of `sources`.
//
// Input i is the value at which it was traced, plus the normal variable `variables[i]` unless that is `none`. The
// function's normal draws are appended to `sources`. If a result has to be drawn as a number, `sources` is conditioned
// on it. Checks, and assignments to variables from outside, use the values at which every normal variable is 0.
std::vector<QuadraticForm> replay_as_forms(const FunctionGraph& function, const Linearity& linearity,
                                           const std::vector<std::uint32_t>& variables, JointNormal& sources);

}  // namespace shoal
