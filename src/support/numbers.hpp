#pragma once
// Parsing numbers.

#include <charconv>
#include <optional>
#include <string_view>

namespace shoal {

// The number that is the whole of `text`, in any locale.
template <class Number = double>
std::optional<Number> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace shoal
