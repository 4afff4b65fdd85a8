#pragma once
// Fingerprints that name the build that made them.
// A digest of traced code changes with the library's own source, so only the build that made it can compare it.

#include <string>

namespace shoal {

// Marks a digest as made by this build.
std::string code_fingerprint(const std::string& digest);

// Whether `fingerprint` is one that code_fingerprint() gave in a build of the same source.
bool is_from_this_build(const std::string& fingerprint);

}  // namespace shoal
