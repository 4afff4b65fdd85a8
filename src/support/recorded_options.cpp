#include "support/recorded_options.hpp"

#include <fmt/core.h>

namespace shoal {

const std::string* text_attribute(const Dataset& result, std::string_view name) {
  for (const auto& [own, value] : result.attributes()) {
    if (own == name) return std::get_if<std::string>(&value);
  }
  return nullptr;
}

// The record is `--name value --flag --name "two words"`, in the order of the names.
std::string record_of(const OptionTable& table) {
  std::map<std::string, Option::Texts> by_word;
  for (const Option& option : table) by_word[option.word] = option.given;
  std::string line;
  for (const auto& [word, values] : by_word) {
    for (const std::string& value : values) {
      line += fmt::format("{}--{}", line.empty() ? "" : " ", word);
      if (value != "true") line += fmt::format(" {0}{1}{0}", value.find(' ') == std::string::npos ? "" : "\"", value);
    }
  }
  return line;
}

std::vector<std::string> recorded_option(const Dataset& result, const std::string& name) {
  const std::string* recorded = text_attribute(result, "options");
  const std::string line = recorded != nullptr ? ' ' + *recorded + " --" : "", start = " --" + name + ' ';
  std::vector<std::string> values;
  for (std::size_t at = line.find(start); at != std::string::npos; at = line.find(start, at + 1)) {
    const std::size_t first = at + start.size();
    const bool quoted = line[first] == '"' && line.find("\" --", first + 1) != std::string::npos;
    const std::size_t end = quoted ? line.find("\" --", first + 1) : line.find(" --", first - 1);
    if (end > first) values.push_back(line.substr(first + (quoted ? 1 : 0), end - first - (quoted ? 1 : 0)));
  }
  return values;
}

}  // namespace shoal
