#include "cli/config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <shoal/io/csv.hpp>
#include <shoal/support/error.hpp>

#include "data/data_table.hpp"
#include "io/lines.hpp"

namespace shoal::cli {
namespace {

// Two ways to say one thing: either on the command line displaces the other in the file.
constexpr std::array<std::pair<const char*, const char*>, 4> rivals = {
    {{"horizon", "future"}, {"rows", "data"}, {"step", "data"}, {"stages", "temperatures"}}};

std::string uncommented(const std::string& line) {
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    quoted ^= line[i] == '"';
    if (line[i] == '#' && !quoted && (i == 0 || line[i - 1] == ' ' || line[i - 1] == '\t')) return line.substr(0, i);
  }
  return line;
}

Config parse_config(const std::string& path, const Options& options, const Options& foreign) {
  io::Lines lines(path, max_csv_bytes);
  Config config;
  std::size_t number = 0;
  while (const std::optional<std::string_view> text = lines.next()) {
    ++number;
    const std::string line(detail::trimmed(uncommented(std::string(io::without_byte_order_mark(*text)))));
    if (line.empty() || line.starts_with(';')) continue;
    const auto fault = [&](const std::string& what) {
      return InputError(fmt::format("{}, line {}: {}", path, number, what));
    };
    if (line.find('\0') != std::string::npos) throw fault("this is not text in UTF-8: save the file in that encoding");
    const std::size_t equals = line.find('=');
    if (equals == std::string::npos) throw fault("each line must be NAME = VALUE");
    std::string name = without(detail::folded(line.substr(0, equals)), "- \t");
    std::ranges::replace(name, '_', '-');
    const Option* known = find_option(options, name);
    if ((known == nullptr && find_option(foreign, name) == nullptr) || name == "config") {
      throw fault(fmt::format("'{}' is not an option", name));
    }
    if (config.own.contains(name) && !known->repeatable) throw fault(name + " is given twice");
    (known != nullptr ? config.own : config.passed_over)[name].push_back(
        without(std::string(detail::trimmed(line.substr(equals + 1))), "\"'"));
  }
  return config;
}

std::string key_of(const std::string& pair) { return without(pair.substr(0, pair.find('=')), " "); }

// What the command line says of a parameter goes before the file's holding of it.
void revise_held(std::vector<std::string>& held, const OptionValues& typed) {
  for (const auto& [name, values] : typed) {
    for (const std::string& value : values) {
      if (name == "set") {
        std::ranges::replace_if(
            held, [&](const std::string& own) { return key_of(own) == key_of(value); }, value);
      } else if (name == "estimate") {
        std::erase_if(held, [&](const std::string& own) { return std::ranges::count(items_of(value), key_of(own)); });
      }
    }
  }
}

}  // namespace

Config read_config(const std::string& path, const OptionValues& typed, const Options& options, const Options& foreign) {
  Config config = parse_config(path, options, foreign);
  OptionValues& own = config.own;
  if (own.contains("fix")) revise_held(own["fix"], typed);
  // A command that estimates nothing must still run the model that was fitted.
  if (config.passed_over.contains("fix")) {
    for (const std::string& held : config.passed_over["fix"]) own["set"].push_back(held);
  }

  for (const auto& [first, second] : rivals) {
    if (typed.contains(first)) own.erase(second);
    if (typed.contains(second)) own.erase(first);
  }
  for (const auto& [name, values] : typed) {
    if (find_option(options, name)->value.find('=') == std::string::npos) own.erase(name);
    if (!own.contains(name)) continue;
    for (const std::string& value : values) {
      std::erase_if(own[name], [&](const std::string& pair) { return key_of(pair) == key_of(value); });
    }
  }
  std::erase_if(own, [](const auto& entry) { return entry.second.empty(); });
  return config;
}

}  // namespace shoal::cli
