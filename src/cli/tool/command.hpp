#pragma once
// The commands of the `shoal` program. Each returns the exit status.

#include <string>
#include <vector>

namespace shoal::tool {

// The options of all three. main.cpp has each one's table.
struct Options {
  bool all = false, json = false, clear = false;
  std::vector<std::string> query;
  std::string device;
};

int run_cache(const Options& options);
int run_devices(const Options& options);
int run_selftest(const Options& options);

}  // namespace shoal::tool
