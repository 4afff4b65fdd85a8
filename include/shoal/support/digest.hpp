#pragma once
/// \file
/// \ingroup support
/// A fingerprint of some bytes.

#include <cstdint>
#include <string_view>

namespace shoal {

/// A 64-bit hash (XXH64) of `bytes`, continued from `digest`. It is the same everywhere, and not cryptographic.
std::uint64_t digest_of(std::string_view bytes, std::uint64_t digest = 0);

}  // namespace shoal
