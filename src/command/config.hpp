#pragma once
// Config files: lines of NAME = VALUE, which one file may hold for several commands.

#include "support/options.hpp"

namespace shoal::command {

// Adds a file's values to a table's options, except those that the values already given override. It passes over the
// options of other commands. If `unit` is among those, it returns its value.
std::string add_config(const std::string& path, OptionTable& table);

}  // namespace shoal::command
