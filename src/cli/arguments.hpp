#pragma once
// A command's options: what it takes, and what it was given.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace shoal::cli {

struct Option {
  std::string name;
  std::string value;  // its name in the help; empty for a flag, and ending in "..." if several words may follow
  std::string help;
  bool repeatable = false;
};

using Options = std::vector<Option>;
using OptionValues = std::map<std::string, std::vector<std::string>>;

Options operator+(Options first, const Options& second);
const Option* find_option(const Options& options, const std::string& name);  // or null

std::string without(const std::string& text, const char* margins);
std::vector<std::string> items_of(const std::string& list);  // between commas

// Of an option's values, each either VALUE or TABLE=VALUE, the one that holds for a table; empty if none does.
std::string value_for_table(const std::vector<std::string>& values, const std::string& table);

// The options, as --help lists them.
std::string help_for(const Options& options);

// Each getter throws an InputError that names the option and the value that it cannot read.
class Arguments {
 public:
  // Reads the words, and the file that --config names, which may also hold `foreign` options: those of other commands.
  Arguments(const Options& options, const std::vector<std::string>& words, const Options& foreign = {});

  bool has(const std::string& name) const { return given_.contains(name); }
  std::size_t typed(const std::string& name) const;  // how many of its values, the last ones, are the command line's
  std::string passed_over(const std::string& name) const;  // the file's value of another command's option, if any
  bool flag(const std::string& name) const;
  std::string text(const std::string& name, const std::string& fallback = "") const;
  double number(const std::string& name, double fallback) const;
  std::uint64_t count(const std::string& name, std::uint64_t fallback) const;  // 100000 or 1e5

  std::vector<std::string> list(const std::string& name) const;                // repeated, or separated by commas
  std::vector<std::vector<std::string>> lists(const std::string& name) const;  // one for each time it is given
  std::vector<double> numbers(const std::string& name, std::vector<double> fallback = {}) const;  // likewise
  std::vector<std::pair<std::string, std::string>> pairs(const std::string& name) const;          // NAME=TEXT
  std::vector<std::pair<std::string, double>> values(const std::string& name) const;              // NAME=NUMBER

  const std::vector<std::string>& all(const std::string& name) const;

  // Gives an option a value that was neither typed nor in the file.
  void add(const std::string& name, const std::string& value) { given_[name].push_back(value); }

  // All of them, as a command line would give them.
  std::string line() const;

 private:
  OptionValues given_, typed_, passed_over_;
};

}  // namespace shoal::cli
