#pragma once
// Turning names and values into the text that result files hold.

#include <shoal/support/dataset.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace shoal::io {

/// `cov[0,1]` as "cov" and {"0", "1"}; `x[2]_mean` as "x_mean" and {"2"}. Any other name has no indices.
struct ElementName {
  std::string array;
  std::vector<std::string> indices;

  static ElementName of(std::string_view name);
  std::string joined() const;
};

/// `text` with U+FFFD in place of each byte that is not UTF-8, as in a file saved in a Windows code page.
std::string valid_utf8(std::string_view text);

/// shoal's version, then the dataset's own attributes.
std::vector<std::pair<std::string, Dataset::Value>> recorded_attributes(const Dataset& dataset);

/// A value as text, with every digit.
std::string text_of(const Dataset::Value& value);
/// A coordinate as a number, an ISO date or a label.
std::string coordinate_text(const Dataset::Dimension& dimension, std::size_t index);
/// The shortest text that reads back as `value`, with NA, Inf and -Inf as R and pandas know them.
void append_number(std::string& text, double value);

}  // namespace shoal::io
