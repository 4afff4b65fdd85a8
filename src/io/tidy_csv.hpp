#pragma once
// What the writer and the reader of a result in CSV share.

#include <fmt/core.h>

#include <shoal/support/digest.hpp>
#include <string>
#include <vector>

namespace shoal::io {

using Texts = std::vector<std::string>;

inline constexpr std::string_view attribute_group = "attributes";
// It comes first, so that a file which is cut short still has it.
inline constexpr std::string_view checksum_attribute = "checksum";

// Of every line but its own, whatever ends them, since a transfer may change that.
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
