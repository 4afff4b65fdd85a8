// digest_of(), by the xxHash library.

#include <shoal/support/digest.hpp>

#define XXH_INLINE_ALL
#define XXH_NO_XXH3
#include <xxhash.h>

namespace shoal {

std::uint64_t digest_of(std::string_view bytes, std::uint64_t digest) {
  return XXH64(bytes.data(), bytes.size(), digest);
}

}  // namespace shoal
