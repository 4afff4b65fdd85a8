#pragma once
// Options as data. A table points at the members of an options struct, and says what each is called and what it does:
//
//     void add_options(OptionTable& table, Smc2Options& o) {
//       table.add("draws", &o.draws, "M", "parameter particles, each with a filter");
//       table.add("max_particles", &o.max_particles, "N", "the most particles in a filter").identifies();
//     }
//
// The command line, config files, help, a result's record of its options and a checkpoint's identity all come from the
// tables. An option's default is the value that its member has in a new struct, so no table states one.

#include <deque>
#include <functional>
#include <optional>
#include <shoal/support/checkpoint.hpp>
#include <string>
#include <variant>
#include <vector>

#include "support/enum_names.hpp"

namespace shoal {

struct Option {
  using Texts = std::vector<std::string>;
  using NamedTexts = std::vector<std::pair<std::string, std::string>>;

  // A member of a type that Member does not list, with the function that sets it from the option's given values.
  struct Custom {
    const void* member;
    std::function<void(const Option&)> read;
    Texts choices;     // The names of an enumeration's values. With none, the option may be repeated.
    std::string text;  // The member's value when the table was made.
  };
  // The member's type is the option's type. A bool is a flag, and a vector of anything but numbers may be repeated.
  using Member = std::variant<bool*, std::size_t*, double*, std::string*, std::optional<std::size_t>*,
                              std::optional<double>*, std::vector<double>*, Texts*, std::vector<Texts>*,
                              std::vector<std::pair<std::string, double>>*, NamedTexts*, Custom>;

  std::string name;  // Its name in C++, such as "max_particles".
  Member member;
  std::string placeholder;  // Stands for the value in the help. It is empty for a flag, and "FILE" for a path.
  std::string help;         // Without the default. For a flag that is true by default, it names what is included.

  std::string word = dashed(name);  // The name on a command line and in a config file.
  bool negated = false;             // Giving the word makes the member false.
  // The member of another option that this one replaces, or that sets the same thing in another way.
  const void* rival = nullptr;
  std::pair<std::string, std::string> identity;  // The name and value of its entry in a checkpoint, if it has one.

  Texts given;              // The values given under `word`. Those of a config file come first.
  std::size_t in_file = 0;  // How many of them a config file gave.

  // A run resumes a checkpoint only if this option has the same value as when it was saved. The particles, resampling,
  // seed, precision, model and data need no such mark, since identify_run() and identify_data() cover them.
  Option& identifies() { return identifies(name, text()); }
  // As identifies(), but with the entry's name and value given, for one whose form stored checkpoints have fixed.
  // Several options may share one entry.
  Option& identifies(std::string entry, std::string value);
  // Gives it a word that is not simply its name with dashes. The word of a flag that is true by default turns it off.
  Option& spelled(std::string other_word);

  const void* address() const;  // The address of the member.
  bool repeatable() const;
  std::size_t typed() const { return given.size() - in_file; }  // How many values were given outside a config file.
  std::string text() const;                                     // The member's value, or a digest of a long one.
  std::string full_help() const;                                // The help, with the choices and the default.

  // Sets the member from the given values, if there are any. One that cannot be read is an InputError.
  void read() const;
  bool truth_of(const std::string& value) const;  // Reads true, yes, on or 1, and their opposites.
  NamedTexts named_texts() const;                 // The given values, each of which must be NAME=TEXT.
  std::size_t choice() const;                     // The index of the given value in Custom::choices.
  [[noreturn]] void refuse(const std::string& wanted, const std::string& value, const std::string& key = "") const;

  static std::string dashed(std::string name);
};

struct OptionTable : std::deque<Option> {
  Option& add(std::string name, Option::Member member, std::string placeholder, std::string help);
  Option* find(std::string_view word);  // Null if no option has that word.

  // The option that points at this member, or null. Code asks by member, which the compiler checks, and never by name.
  Option* of(const void* member);
  // Whether the table has that option, and it was given a value.
  bool given(const void* member) { return of(member) != nullptr && !of(member)->given.empty(); }
};

// The member of an option whose value is one of an enumeration's.
template <class Enum, std::size_t count>
Option::Custom choice_of(Enum& member, const EnumNames<Enum, count>& names) {
  const auto read = [&member](const Option& option) { member = static_cast<Enum>(option.choice()); };
  return {&member, read, {names.names.begin(), names.names.end()}, names[member]};
}

// Adds to a checkpoint's identity each option that its table marks with identifies().
template <class Options>
void identify_options(Checkpoint& checkpoint, Options options) {
  OptionTable table;
  add_options(table, options);
  for (const Option& option : table) {
    if (!option.identity.first.empty()) checkpoint.identify(option.identity.first, option.identity.second);
  }
}

// `text` without the characters of `margins` at either end.
std::string stripped(const std::string& text, const char* margins = " ");
// The items between separators, each without the spaces around it.
std::vector<std::string> items_of(const std::string& list, char separator = ',');

}  // namespace shoal
