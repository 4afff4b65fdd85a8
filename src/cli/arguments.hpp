#pragma once
// Reading a command line, which a model's program and the `shoal` program do alike.

#include <algorithm>

#include "support/options.hpp"

namespace shoal::cli {

struct Subcommand {
  std::string name, description;
  OptionTable* table;
  // Sets the members of the table's options from their given values.
  std::function<void()> read_options = [options = table] { std::ranges::for_each(*options, &Option::read); };
};

// Finds the subcommand that the first word names, gives its options the values of the other words, and returns its
// place in `all`. If the words ask for help or for the version, it prints that and returns nothing.
std::optional<std::size_t> read_command_line(const std::string& program, std::vector<std::string> words,
                                             const std::vector<Subcommand>& all);

}  // namespace shoal::cli
