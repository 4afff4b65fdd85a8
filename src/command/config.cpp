// Config files: lines of NAME = VALUE, which one file may hold for several commands.

#include "command/session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <shoal/io/csv.hpp>
#include <shoal/support/error.hpp>

#include "command/command.hpp"
#include "data/data_table.hpp"
#include "io/lines.hpp"

namespace shoal::command {
namespace {

using ConfigValues = std::map<std::string, std::vector<std::string>>;  // By the word of their option.

std::string uncommented(const std::string& line) {
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    quoted ^= line[i] == '"';
    if (line[i] == '#' && !quoted && (i == 0 || line[i - 1] == ' ' || line[i - 1] == '\t')) return line.substr(0, i);
  }
  return line;
}

ConfigValues parse_config(const std::string& path, OptionTable& table) {
  const std::vector<std::unique_ptr<Command>> all = commands();
  io::Lines lines(path, max_csv_bytes);
  ConfigValues values;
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
    const std::string word = Option::dashed(stripped(detail::folded(line.substr(0, equals)), "- \t"));
    const Option* own = table.find(word);
    const auto takes_it = [&](const auto& command) { return command->table.find(word) != nullptr; };
    if ((own == nullptr && std::ranges::none_of(all, takes_it)) || word == "config") {
      throw fault(fmt::format("'{}' is not an option", word));
    }
    if (own != nullptr && values.contains(word) && !own->repeatable()) throw fault(word + " is given twice");
    values[word].push_back(stripped(std::string(detail::trimmed(line.substr(equals + 1))), "\"'"));
  }
  return values;
}

std::string key_of(const std::string& pair) { return stripped(pair.substr(0, pair.find('='))); }

// Lets the command line override the `fix` lines of a config file. A `set` there changes the value at which the
// parameter is fixed, and an `estimate` frees it.
void revise_fixed(std::vector<std::string>& fixed, OptionTable& table) {
  for (const std::string& list : table.find("estimate")->given) {
    std::erase_if(fixed, [&](const std::string& own) { return std::ranges::count(items_of(list), key_of(own)); });
  }
  for (const std::string& value : table.find("set")->given) {
    for (std::string& own : fixed) own = key_of(own) == key_of(value) ? value : own;
  }
}

bool is_overridden(const Option& option, const OptionTable& table) {
  return std::ranges::any_of(table, [&](const Option& other) {
    const bool replaces_all = &other == &option && option.placeholder.find('=') == std::string::npos;
    return other.typed() > 0 && (replaces_all || other.rival == option.address() || option.rival == other.address());
  });
}

}  // namespace

std::string add_config(const std::string& path, OptionTable& table) {
  ConfigValues file = parse_config(path, table);
  if (table.find("fix") != nullptr) {
    revise_fixed(file["fix"], table);
  } else {  // A command that estimates nothing must still run the model that was fitted.
    std::ranges::copy(file["fix"], std::back_inserter(file["set"]));
  }
  for (Option& option : table) {
    std::vector<std::string>& values = file[option.word];
    if (is_overridden(option, table)) continue;
    for (const std::string& value : option.given) {
      std::erase_if(values, [&](const std::string& pair) { return key_of(pair) == key_of(value); });
    }
    // The file's values go first and later values win, so the command line can override one element of an array that
    // the file sets.
    option.given.insert(option.given.begin(), values.begin(), values.end());
    option.in_file = values.size();
  }
  return table.find("unit") != nullptr || file["unit"].empty() ? "" : file["unit"].back();
}

}  // namespace shoal::command
