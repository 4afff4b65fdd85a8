#pragma once

#include "cli/arguments.hpp"

namespace shoal::tool {

/// A subcommand of `shoal`. `run` returns the exit status.
struct Command {
  const char* name;
  const char* summary;
  cli::Options options;
  int (*run)(const cli::Arguments&);
};

Command cache_command();
Command devices_command();
Command selftest_command();

}  // namespace shoal::tool
