#include "opencl/text.hpp"

#include <fmt/format.h>

#include <array>
#include <boost/algorithm/string.hpp>

namespace shoal::opencl {

std::string byte_size(std::uint64_t bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto size = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; size >= 1024; size /= 1024) ++unit;
  return fmt::format("{:.4g} {}", size, units[unit]);
}

std::string duration(double seconds) {
  if (seconds < 1e-3) return fmt::format("{:.4g} us", seconds * 1e6);
  if (seconds < 1) return fmt::format("{:.4g} ms", seconds * 1e3);
  return fmt::format("{:.4g} s", seconds);
}

std::string upper_case(std::string_view text) {
  return boost::to_upper_copy(std::string(text), std::locale::classic());
}

std::string trimmed(std::string_view text) {
  return boost::trim_copy_if(std::string(text), boost::is_any_of(std::string(" \t\r\n\0", 5)));
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts;
  std::erase(boost::split(parts, text, boost::is_any_of(separators)), "");
  return parts;
}

std::string joined(const std::vector<std::string>& parts) { return fmt::to_string(fmt::join(parts, ", ")); }

}  // namespace shoal::opencl
