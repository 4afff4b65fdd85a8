// The `shoal` tool: the commands that need no model.

#include <fmt/core.h>

#include <algorithm>

#include "cli/tool/command.hpp"
#include "shoal/support/error.hpp"
#include "shoal/support/version.hpp"
#include "support/option_name.hpp"

namespace shoal::tool {
namespace {

std::vector<Command> commands() { return {devices_command(), selftest_command(), cache_command()}; }

std::string usage() {
  std::string text = "Usage: shoal COMMAND [OPTIONS]\n\nCommands:\n";
  for (const Command& command : commands()) text += fmt::format("  {:<10}{}\n", command.name, command.summary);
  return text + "\n`shoal COMMAND --help` lists a command's options, and `shoal --version` prints the version.";
}

int run_command(const Command& command, const std::vector<std::string>& words) {
  const cli::Options options = command.options + cli::Options{{"help", "", "print this help"}};
  if (std::ranges::count(words, "--help") + std::ranges::count(words, "-h") > 0) {
    fmt::print("Usage: shoal {} [OPTIONS]\n{}\n\n{}", command.name, command.summary, cli::help_for(options));
    return 0;
  }
  const auto parse = [&] {
    try {
      return cli::Arguments(options, words);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}; see `shoal {} --help`", error.what(), command.name));
    }
  };
  return command.run(parse());
}

int run(const std::vector<std::string>& words) {
  if (words.empty()) throw InputError("no command was given\n" + usage());
  const std::string& name = words.front();
  for (const Command& command : commands()) {
    if (name == command.name) return run_command(command, {words.begin() + 1, words.end()});
  }
  if (name != "--version" && name != "--help" && name != "-h" && name != "help") {
    throw InputError(fmt::format("unknown command '{}'\n{}", name, usage()));
  }
  fmt::print("{}\n", name == "--version" ? std::string("shoal ") + version() : usage());
  return 0;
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
