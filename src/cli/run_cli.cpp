#include <fmt/core.h>

#include <algorithm>
#include <shoal/cli/run_cli.hpp>
#include <shoal/support/version.hpp>

#include "cli/command.hpp"
#include "cli/streams.hpp"
#include "support/option_name.hpp"
#include "support/ranks.hpp"

namespace shoal {
namespace cli {

std::vector<Command> commands() {
  return {
#define SHOAL_COMMAND(name) name##_command(),
#include "cli/command_list.inl"  // NOLINT(readability-duplicate-include)
#undef SHOAL_COMMAND
  };
}

namespace {

constexpr std::array unshared_commands = {"smooth", "validate", "tune"};

void say(const std::string& text) {
  if (is_first_rank()) print_out(text);
}

std::string usage(const std::string& program, const std::vector<Command>& all) {
  std::string text = fmt::format("Usage: {} COMMAND [OPTIONS]\n\nCommands:\n", program);
  for (const Command& command : all) text += fmt::format("  {:<10}{}\n", command.name, command.summary);
  return text + fmt::format("\n`{} COMMAND --help` lists a command's options.", program);
}

void run(const std::string& program, std::vector<std::string> words, const Constructor& construct) {
  const std::vector<Command> all = commands();
  if (words.empty()) throw InputError("no command was given\n" + usage(program, all));
  std::ranges::replace(words, std::string("-h"), std::string("--help"));
  if (words.size() == 2 && words[0] == "help" && words[1] != "--help") words = {words[1], "--help"};
  const std::string& name = words.front();
  if (name == "--version") return say(fmt::format("shoal {}\n", version()));
  if (name == "--help" || name == "help") return say(usage(program, all) + "\n");
  const auto command = std::ranges::find(all, name, &Command::name);
  if (command == all.end()) throw InputError(fmt::format("unknown command '{}'\n{}", name, usage(program, all)));

  const Options options = command->options + takes::always();
  if (std::ranges::count(words, "--help") > 0) {
    return say(fmt::format("Usage: {} {} [OPTIONS]\n{}\n\n{}", program, name, command->summary, help_for(options)));
  }
  if (Communicator::current().size() > 1 && std::ranges::count(unshared_commands, name) > 0) {
    throw InputError(fmt::format("{} cannot be shared among ranks: run it without mpirun", name));
  }
  Options foreign;
  for (const Command& other : all) foreign = std::move(foreign) + other.options;
  const auto parse = [&] {
    try {
      return Arguments(options, {words.begin() + 1, words.end()}, foreign);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}; see `{} {} --help`", error.what(), program, name));
    }
  };
  Session session(name, parse(), construct);
  command->run(session);
}

}  // namespace
}  // namespace cli

int run_cli(int argc, const char* const* argv, const std::function<std::unique_ptr<Model>()>& construct) {
  const std::string path = argc > 0 ? argv[0] : "model", program = path.substr(path.rfind('/') + 1);
  const cli::GuardedStreams streams;
  const CommandLineSpelling spelling;
  bool prints = true;
  try {
    const Communicator& ranks = Communicator::current().size() > 1 ? Communicator::current() : Communicator::launched();
    prints = ranks.rank() == 0;
    ranks.run([&] { cli::run(program, {argv + std::min(argc, 1), argv + argc}, construct); });
    return 0;
  } catch (const std::bad_alloc&) {
    if (prints) cli::print_error(program + ": the host ran out of memory\n");
    return 1;
  } catch (const std::exception& error) {
    if (prints) cli::print_error(fmt::format("{}: {}\n", program, error.what()));
    return dynamic_cast<const InputError*>(&error) != nullptr ? 2 : 1;
  }
}

}  // namespace shoal
