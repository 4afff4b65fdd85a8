#include "cli/arguments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <cmath>
#include <shoal/support/error.hpp>
#include <sstream>

#include "cli/config.hpp"
#include "data/data_table.hpp"
#include "support/numbers.hpp"

namespace shoal::cli {
namespace {

namespace po = boost::program_options;

po::options_description describe(const Options& options) {
  po::options_description description("Options", 110, 60);
  for (const Option& option : options) {
    if (option.value.empty()) {
      description.add_options()(option.name.c_str(), option.help.c_str());
    } else {
      auto* value = po::value<std::string>()->value_name(option.value);
      description.add_options()(option.name.c_str(), option.value.ends_with("...") ? value->multitoken() : value,
                                option.help.c_str());
    }
  }
  return description;
}

[[noreturn]] void refuse(const std::string& name, const char* wanted, const std::string& given) {
  throw InputError(fmt::format("--{} takes {}, but it is given '{}'", name, wanted, given));
}

double number_in(const std::string& name, const std::string& text) {
  const std::optional<double> number = parse_number(text);
  if (!number || std::isnan(*number)) refuse(name, "a number", text);
  return *number;
}

}  // namespace

const Option* find_option(const Options& options, const std::string& name) {
  const auto found = std::ranges::find(options, name, &Option::name);
  return found == options.end() ? nullptr : &*found;
}

std::string without(const std::string& text, const char* margins) {
  const std::size_t first = text.find_first_not_of(margins);
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(margins) + 1 - first);
}

std::vector<std::string> items_of(const std::string& list) {
  std::vector<std::string> items;
  std::istringstream parts(list);
  for (std::string part; std::getline(parts, part, ',');) items.push_back(without(part, " "));
  return items;
}

std::string value_for_table(const std::vector<std::string>& values, const std::string& table) {
  std::string general, own;
  for (const std::string& value : values) {
    const std::size_t equals = value.find('=');
    if (equals == std::string::npos) {
      general = value;
      continue;
    }
    const std::string name = without(value.substr(0, equals), " ");
    if (name != "data" && name != "inputs" && name != "future" && name != "from") {
      throw InputError(fmt::format("'{}' names no table: those are data, inputs, future and from", value));
    }
    if (name == table) own = without(value.substr(equals + 1), " ");
  }
  return own.empty() ? general : own;
}

Options operator+(Options first, const Options& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string help_for(const Options& options) {
  std::ostringstream text;
  text << describe(options);
  return text.str();
}

Arguments::Arguments(const Options& options, const std::vector<std::string>& words, const Options& foreign) {
  const po::options_description description = describe(options);
  try {
    const int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
    for (const po::option& option : po::command_line_parser(words).options(description).style(style).run().options) {
      const std::string& name = option.string_key;
      if (name.empty()) throw InputError(fmt::format("unexpected argument '{}'", option.value.front()));
      if (has(name) && !find_option(options, name)->repeatable)
        throw InputError(fmt::format("--{} is given twice", name));
      if (option.value.empty()) given_[name].emplace_back("true");
      for (const std::string& value : option.value) {
        if (value.starts_with("--")) throw InputError(fmt::format("--{} needs a value before {}", name, value));
        given_[name].push_back(value);
      }
    }
  } catch (const po::error& error) {
    throw InputError(error.what());
  }
  typed_ = given_;
  if (!has("config")) return;
  Config config = read_config(text("config"), typed_, options, foreign);
  // The file's values go first, so that an element on the command line wins over its array there.
  for (const auto& [name, values] : config.own) given_[name].insert(given_[name].begin(), values.begin(), values.end());
  passed_over_ = std::move(config.passed_over);
}

std::size_t Arguments::typed(const std::string& name) const {
  return typed_.contains(name) ? typed_.at(name).size() : 0;
}

std::string Arguments::passed_over(const std::string& name) const {
  return passed_over_.contains(name) ? passed_over_.at(name).back() : "";
}

const std::vector<std::string>& Arguments::all(const std::string& name) const {
  static const std::vector<std::string> nothing;
  return has(name) ? given_.at(name) : nothing;
}

bool Arguments::flag(const std::string& name) const {
  const std::string value = detail::folded(text(name, "false"));
  if (value == "true" || value == "yes" || value == "on" || value == "1") return true;
  if (value == "false" || value == "no" || value == "off" || value == "0") return false;
  refuse(name, "true or false", text(name));
}

std::string Arguments::text(const std::string& name, const std::string& fallback) const {
  return has(name) ? all(name).back() : fallback;
}

double Arguments::number(const std::string& name, double fallback) const {
  return has(name) ? number_in(name, text(name)) : fallback;
}

std::uint64_t Arguments::count(const std::string& name, std::uint64_t fallback) const {
  if (!has(name)) return fallback;
  if (const auto exact = parse_number<std::uint64_t>(text(name))) return *exact;
  const double number = parse_number(text(name)).value_or(NAN);
  const bool may_be_thousands = text(name).ends_with(".000");
  if (may_be_thousands || !(number >= 0 && number < 0x1p64 && number == std::floor(number))) {
    refuse(name, "a whole number, such as 100000 or 1e5", text(name));
  }
  return static_cast<std::uint64_t>(number);
}

std::vector<std::vector<std::string>> Arguments::lists(const std::string& name) const {
  std::vector<std::vector<std::string>> lists;
  for (const std::string& value : all(name)) lists.push_back(items_of(value));
  return lists;
}

std::vector<std::string> Arguments::list(const std::string& name) const {
  std::vector<std::string> items;
  for (const std::vector<std::string>& some : lists(name)) items.insert(items.end(), some.begin(), some.end());
  return items;
}

std::vector<double> Arguments::numbers(const std::string& name, std::vector<double> fallback) const {
  if (has(name)) fallback.clear();
  if (text(name) == "none") return fallback;
  for (const std::string& item : list(name)) fallback.push_back(number_in(name, item));
  return fallback;
}

std::vector<std::pair<std::string, std::string>> Arguments::pairs(const std::string& name) const {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const std::string& value : all(name)) {
    const std::size_t equals = value.find('=');
    if (equals == std::string::npos) refuse(name, "NAME=VALUE", value);
    pairs.emplace_back(without(value.substr(0, equals), " "), without(value.substr(equals + 1), " "));
  }
  return pairs;
}

std::vector<std::pair<std::string, double>> Arguments::values(const std::string& name) const {
  std::vector<std::pair<std::string, double>> values;
  for (const auto& [key, text] : pairs(name))
    values.emplace_back(key, number_in(fmt::format("{} {}", name, key), text));
  return values;
}

std::string Arguments::line() const {
  std::string line;
  for (const auto& [name, values] : given_) {
    for (const std::string& value : values) {
      const char* quote = value.find(' ') == std::string::npos ? "" : "\"";
      line += fmt::format("{}--{}", line.empty() ? "" : " ", name);
      if (value != "true") line += fmt::format(" {0}{1}{0}", quote, value);
    }
  }
  return line;
}

}  // namespace shoal::cli
