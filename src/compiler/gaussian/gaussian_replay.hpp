#pragma once
// Writes a function back onto the tape with its Gaussian values as distributions in place of draws.

#include "compiler/gaussian/joint_normal.hpp"
#include "compiler/gaussian/linearity.hpp"

namespace shoal {

// Gives each of the function's results as a form in the variables of `sources`.
//
// Input i is the value that it was traced at plus the variable `variables[i]`, or just that value if this is `none`.
// The function's normal draws are appended to `sources`, and a realised result conditions them. Variables from outside
// that the function assigns to, and the values that its checks test, are those where every Gaussian source is 0.
std::vector<QuadraticForm> replay_as_forms(const FunctionGraph& function, const Linearity& linearity,
                                           const std::vector<std::uint32_t>& variables, JointNormal& sources);

}  // namespace shoal
