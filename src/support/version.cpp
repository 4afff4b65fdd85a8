// The library's version, and the digest of its source that the build generates.

#include <shoal/support/version.hpp>

#include "support/build.hpp"

namespace shoal {
namespace {

constexpr const char* source_digest =
#include "source_digest.inc"
    ;

}  // namespace

const char* version() { return SHOAL_VERSION; }

std::string code_fingerprint(const std::string& digest) { return digest + " in build " + source_digest; }

bool is_from_this_build(const std::string& fingerprint) { return fingerprint.ends_with(code_fingerprint("")); }

}  // namespace shoal
