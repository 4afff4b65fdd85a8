#pragma once
// What the writer and the reader of a result in CSV share.

#include <fmt/core.h>

#include <shoal/support/digest.hpp>
#include <string>
#include <vector>

namespace shoal::io {

using Texts = std::vector<std::string>;

inline constexpr std::string_view attribute_group = "attributes";
// The checksum is the first attribute, so that a truncated file still has it.
inline constexpr std::string_view checksum_attribute = "checksum";

// The checksum of all lines but the one that holds it. Line endings are left out, since copying a file may change them.
class LineChecksum {
 public:
  void add_lines(std::string_view text) {
    for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
      for (end = start; end < text.size() && text[end] != '\n' && text[end] != '\r';) ++end;
      if (end > start) digest_ = digest_of(text.substr(start, end - start), digest_);
    }
  }
  std::string text() const { return fmt::format("XXH64 {:016x}", digest_); }

 private:
  std::uint64_t digest_ = 0;
};

}  // namespace shoal::io
