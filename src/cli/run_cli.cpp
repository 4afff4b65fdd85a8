#include <fmt/core.h>

#include <shoal/cli/run_cli.hpp>

#include "cli/arguments.hpp"
#include "cli/progress_line.hpp"
#include "cli/streams.hpp"
#include "command/command.hpp"
#include "support/ranks.hpp"

namespace shoal {
namespace cli {
namespace {

void run(const std::string& program, const std::vector<std::string>& words, command::FrontEnd front) {
  const std::vector<std::unique_ptr<command::Command>> all = command::commands();
  std::vector<Subcommand> subcommands;
  bool json = false;
  for (const auto& each : all) {
    each->table.add("json", &json, "", "print one JSON object instead of the table");
    subcommands.push_back({each->name, each->description, &each->table, [&each] { each->read_options(); }});
  }
  const std::optional<std::size_t> place = read_command_line(program, words, subcommands);
  if (!place) return;
  command::Command& chosen = *all[*place];

  ProgressLine line;
  front.progress = [&](const Progress& progress) {
    if (is_first_rank()) line.show(progress);
  };
  front.warn = [&](const std::string& warning) {
    line.clear();
    if (is_first_rank()) print_error("warning: " + warning + '\n');
  };
  front.show = [&](const command::Summary& summary, const std::string& text, const std::string& remark) {
    line.clear();
    if (!json) print_error(remark);
    const std::string shown = json ? summary.json() : text;
    try {
      print_out(shown);
    } catch (const Error&) {
      if (chosen.output.empty()) print_error(shown);  // The result would otherwise be lost.
      throw;
    }
  };
  front.show_profile = print_error;
  front.should_stop = was_signalled;
  front.on_checkpoint = stop_on_signals;
  // With a checkpoint, a hang-up saves the run and stops it.
  if (chosen.checkpoint_path.empty() && chosen.writes_files()) outlive_terminal();
  chosen.run(std::move(front));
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
    ranks.run([&] { cli::run(program, {argv + std::min(argc, 1), argv + argc}, {construct}); });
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
