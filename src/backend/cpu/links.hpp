#pragma once
// Turns a listing's links into those that simd/chain.hpp interprets, which pass one value along in the accumulator.

#include <functional>

#include "backend/cpu/code.hpp"

namespace shoal::cpu {

// Appends each chain's links to `links`, and returns where each chain starts. A value is stored to its slot only if
// `read` says that something outside the chains reads it, or if a later link needs it after the accumulator has
// changed.
std::vector<std::uint32_t> link_chains(const std::vector<std::vector<TileOp>>& chains, std::vector<bool> read,
                                       const std::function<std::uint32_t(std::uint32_t)>& address_of,
                                       std::vector<Link>& links);

}  // namespace shoal::cpu
