#include "support/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <cmath>
#include <sstream>

#include "support/numbers.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace {

// Reads an option's given values into a member of each type. Where only one value is wanted, the last counts.
struct OptionReader {
  const Option& option;
  const std::string& last = option.given.back();

  double number(const std::string& text, const std::string& key = "") const {
    const std::optional<double> value = parse_number(text);
    if (!value || std::isnan(*value)) option.refuse("a number", text, key);
    return *value;
  }

  void operator()(bool* flag) const { *flag = option.truth_of(last) != option.negated; }
  void operator()(std::size_t* count) const {
    const std::optional<std::size_t> exact = parse_number<std::size_t>(last);
    const double value = parse_number(last).value_or(NAN);
    const bool may_be_thousands = last.ends_with(".000");
    if (!exact && (may_be_thousands || !(value >= 0 && value < 0x1p64 && value == std::floor(value)))) {
      option.refuse("a whole number, such as 100000 or 1e5", last);
    }
    *count = exact ? *exact : static_cast<std::size_t>(value);
  }
  void operator()(double* value) const { *value = number(last); }
  void operator()(std::string* text) const { *text = last; }
  template <class Value>
  void operator()(std::optional<Value>* value) const {
    (*this)(&value->emplace());
  }
  void operator()(std::vector<double>* numbers) const {
    numbers->clear();
    for (const std::string& item : items_of(last == "none" ? "" : last)) numbers->push_back(number(item));
  }
  void operator()(Option::Texts* names) const {
    names->clear();
    for (const std::string& list : option.given) std::ranges::move(items_of(list), std::back_inserter(*names));
  }
  void operator()(std::vector<Option::Texts>* lists) const {
    lists->clear();
    for (const std::string& list : option.given) lists->push_back(items_of(list));
  }
  void operator()(std::vector<std::pair<std::string, double>>* values) const {
    values->clear();
    for (const auto& [key, text] : option.named_texts()) values->emplace_back(key, number(text, key));
  }
  void operator()(Option::NamedTexts* texts) const { *texts = option.named_texts(); }
  void operator()(const Option::Custom& custom) const { custom.read(option); }
};

// A member's value as text, which is empty if the member holds nothing.
struct OptionText {
  template <class Value>
  std::string operator()(Value* value) const {
    return fmt::to_string(*value);
  }
  template <class Value>
  std::string operator()(std::optional<Value>* value) const {
    return *value ? fmt::to_string(**value) : "";
  }
  template <class Item>
  std::string operator()(std::vector<Item>* items) const {
    return items->empty() ? "" : fingerprint_of(*items);
  }
  std::string operator()(std::vector<double>* numbers) const { return fmt::to_string(fmt::join(*numbers, ",")); }
  std::string operator()(const Option::Custom& custom) const { return custom.text; }
};

std::string alternatives(const Option::Texts& names) {
  return fmt::format("{} or {}", fmt::join(names.begin(), names.end() - 1, ", "), names.back());
}

const void* member_address(const void* member) { return member; }
const void* member_address(const Option::Custom& custom) { return custom.member; }

}  // namespace

Option& Option::identifies(std::string entry, std::string value) {
  identity = {std::move(entry), std::move(value)};
  return *this;
}

Option& Option::spelled(std::string other_word) {
  word = std::move(other_word);
  negated = placeholder.empty() && *std::get<bool*>(member);
  return *this;
}

const void* Option::address() const {
  return std::visit([](const auto& held) { return member_address(held); }, member);
}

bool Option::repeatable() const {
  if (const Custom* custom = std::get_if<Custom>(&member)) return custom->choices.empty();
  return std::holds_alternative<Texts*>(member) || std::holds_alternative<std::vector<Texts>*>(member) ||
         placeholder.find('=') != std::string::npos;
}

std::string Option::text() const { return std::visit(OptionText(), member); }

// A default of 0 is not shown. It leaves the choice to the algorithm, and the option's own help says how that is made.
std::string Option::full_help() const {
  std::string full = negated ? "leave out " + help : help;
  const Custom* custom = std::get_if<Custom>(&member);
  if (custom != nullptr && !custom->choices.empty()) full += ": " + alternatives(custom->choices);
  if (!placeholder.empty() && !text().empty() && text() != "0") full += fmt::format(" (default {})", text());
  return repeatable() ? full + "; repeatable" : full;
}

void Option::read() const {
  if (!given.empty()) std::visit(OptionReader{*this}, member);
}

bool Option::truth_of(const std::string& value) const {
  const std::string lower = boost::algorithm::to_lower_copy(value, std::locale::classic());
  if (lower == "true" || lower == "yes" || lower == "on" || lower == "1") return true;
  if (lower == "false" || lower == "no" || lower == "off" || lower == "0") return false;
  refuse("true or false", value);
}

std::size_t Option::choice() const {
  const Texts& choices = std::get<Custom>(member).choices;
  const auto found = std::ranges::find(choices, given.back());
  if (found == choices.end()) refuse(alternatives(choices), given.back());
  return found - choices.begin();
}

Option::NamedTexts Option::named_texts() const {
  NamedTexts pairs;
  for (const std::string& value : given) {
    const std::size_t equals = value.find('=');
    if (equals == std::string::npos) refuse("NAME=VALUE", value);
    pairs.emplace_back(stripped(value.substr(0, equals)), stripped(value.substr(equals + 1)));
  }
  return pairs;
}

void Option::refuse(const std::string& wanted, const std::string& value, const std::string& key) const {
  throw InputError(fmt::format("{}{}{} takes {}, but it is given '{}'", option_name(name, {}, word),
                               key.empty() ? "" : " ", key, wanted, value));
}

std::string Option::dashed(std::string name) {
  std::ranges::replace(name, '_', '-');
  return name;
}

Option& OptionTable::add(std::string name, Option::Member member, std::string placeholder, std::string help) {
  return emplace_back(Option{std::move(name), std::move(member), std::move(placeholder), std::move(help)});
}

Option* OptionTable::find(std::string_view word) {
  const auto found = std::ranges::find(*this, word, &Option::word);
  return found == end() ? nullptr : &*found;
}

Option* OptionTable::of(const void* member) {
  const auto found = std::ranges::find(*this, member, &Option::address);
  return found == end() ? nullptr : &*found;
}

std::string stripped(const std::string& text, const char* margins) {
  const std::size_t first = text.find_first_not_of(margins);
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(margins) + 1 - first);
}

std::vector<std::string> items_of(const std::string& list, char separator) {
  std::vector<std::string> items;
  std::istringstream parts(list);
  for (std::string part; std::getline(parts, part, separator);) items.push_back(stripped(part));
  return items;
}

}  // namespace shoal
