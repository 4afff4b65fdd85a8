#pragma once
// Turns a listing's links into those that simd/chain.hpp interprets, which pass one value along in the accumulator.

#include <functional>

#include "backend/cpu/code.hpp"

namespace shoal::cpu {

// Adds the links of each chain to `links`, and returns where each starts. A value is stored only if `read` says that a
// step outside the chains reads it, or if a link does when the accumulator has moved on.
std::vector<std::uint32_t> link_chains(const std::vector<std::vector<Step>>& chains, std::vector<bool> read,
                                       const std::function<std::uint32_t(std::uint32_t)>& address_of,
                                       std::vector<Link>& links);

}  // namespace shoal::cpu
