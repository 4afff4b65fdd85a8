#include "io/names.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/split.hpp>
#include <boost/locale/utf.hpp>
#include <charconv>
#include <cmath>
#include <shoal/data/dates.hpp>
#include <shoal/support/version.hpp>

namespace shoal::io {

ElementName ElementName::of(std::string_view name) {
  const std::size_t open = name.find('['), close = name.rfind(']');
  if (open == 0 || open == name.npos || close == name.npos || close <= open + 1) return {std::string(name)};
  ElementName element{std::string(name.substr(0, open)).append(name.substr(close + 1))};
  boost::split(element.indices, name.substr(open + 1, close - open - 1), [](char c) { return c == ','; });
  return element;
}

std::string ElementName::joined() const {
  return indices.empty() ? array : fmt::format("{}[{}]", array, fmt::join(indices, ","));
}

std::string valid_utf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  std::string valid;
  for (const char *start = text.data(), *end = start + text.size(); start != end;) {
    const char* next = start;
    const bool good = utf::is_valid_codepoint(utf::utf_traits<char>::decode(next, end));
    valid += good ? std::string_view(start, next) : "\uFFFD";
    start = good ? next : start + 1;
  }
  return valid;
}

std::vector<std::pair<std::string, Dataset::Value>> recorded_attributes(const Dataset& dataset) {
  Dataset all;
  all.set("inference_library", "shoal").set("inference_library_version", version());
  for (const auto& [name, value] : dataset.attributes()) all.set(name, value);
  return all.attributes();
}

void append_number(std::string& text, double value) {
  if (!std::isfinite(value)) {
    text += std::isnan(value) ? "NA" : value > 0 ? "Inf" : "-Inf";
    return;
  }
  char digits[32];
  const bool whole = std::abs(value) < 1e15 && value == std::trunc(value);  // 100000, where the shortest is 1e+05.
  text.append(digits, whole ? std::to_chars(digits, std::end(digits), value, std::chars_format::fixed).ptr
                            : std::to_chars(digits, std::end(digits), value).ptr);
}

std::string text_of(const Dataset::Value& value) {
  if (const auto* words = std::get_if<std::string>(&value)) return *words;
  if (const auto* count = std::get_if<std::uint64_t>(&value)) return std::to_string(*count);
  std::string text;
  append_number(text, std::get<double>(value));
  return text;
}

std::string coordinate_text(const Dataset::Dimension& dimension, std::size_t index) {
  using Kind = Dataset::Dimension::Kind;
  if (dimension.kind == Kind::Text) return dimension.labels[index];
  return dimension.kind == Kind::Date ? format_date(dimension.values[index]) : text_of(dimension.values[index]);
}

}  // namespace shoal::io
