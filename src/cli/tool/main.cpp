// The `shoal` tool: the commands that need no model.

#include <fmt/core.h>

#include "cli/arguments.hpp"
#include "cli/tool/command.hpp"
#include "support/option_name.hpp"

namespace shoal::tool {
namespace {

int run(const std::vector<std::string>& words) {
  Options o;
  OptionTable devices, selftest, cache;
  devices.add("all", &o.all, "", "print every parameter");
  devices.add("query", &o.query, "NAME...", "print the parameters with these names, beginnings or parts");
  devices.add("device", &o.device, "D", "only the device with this index, or part of a name");
  devices.add("json", &o.json, "", "print one JSON object");
  selftest.add("device", &o.device, "D", "gpu, opencl (the default), cpu, or a device's index or part of its name");
  cache.add("clear", &o.clear, "", "remove every stored tuning");
  const std::optional<std::size_t> place =
      cli::read_command_line("shoal", words,
                             {{"devices", "List the devices, or ask them about themselves", &devices},
                              {"selftest", "Check a device against known answers", &selftest},
                              {"cache", "Show or clear what the tuner has stored", &cache}});
  return place ? std::array{run_devices, run_selftest, run_cache}[*place](o) : 0;
}

}  // namespace
}  // namespace shoal::tool

int main(int argc, char** argv) {
  const shoal::CommandLineSpelling spelling;
  try {
    const int status = shoal::tool::run({argv + 1, argv + argc});
    if (std::fflush(stdout) != 0) throw shoal::Error("cannot write to standard output");
    return status;
  } catch (const std::exception& error) {
    fmt::print(stderr, "shoal: {}\n", error.what());
    return dynamic_cast<const shoal::InputError*>(&error) != nullptr ? 2 : 1;
  }
}
