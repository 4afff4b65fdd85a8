#pragma once
// Reading the strings that drivers give, and formatting sizes and times for messages and tables.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace shoal::opencl {

/// Formats a size, such as "512 B", "48 KiB" or "21.54 GiB".
std::string byte_size(std::uint64_t bytes);

/// Formats a time, such as "12.3 us", "4.56 ms" or "1.2 s".
std::string duration(double seconds);

/// ASCII letters in upper case, whatever the locale.
std::string upper_case(std::string_view text);

/// Removes the spaces and NULs that drivers leave around their strings.
std::string trimmed(std::string_view text);

/// The non-empty stretches between any of the `separators`.
std::vector<std::string> split(std::string_view text, std::string_view separators);

/// Joins the parts with commas, as in "a, b, c".
std::string joined(const std::vector<std::string>& parts);

}  // namespace shoal::opencl
