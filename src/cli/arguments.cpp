#include "cli/arguments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <shoal/support/version.hpp>
#include <sstream>

#include "cli/streams.hpp"
#include "support/ranks.hpp"

namespace shoal::cli {
namespace {

namespace po = boost::program_options;

// A placeholder that ends in "..." lets several words follow its option.
po::options_description description_of(const OptionTable& table) {
  po::options_description description("Options", 110, 60);
  for (const Option& option : table) {
    if (option.placeholder.empty()) {
      description.add_options()(option.word.c_str(), option.full_help().c_str());
      continue;
    }
    auto* value = po::value<std::string>()->value_name(option.placeholder);
    if (option.placeholder.ends_with("...")) value->multitoken();
    description.add_options()(option.word.c_str(), value, option.full_help().c_str());
  }
  description.add_options()("help", "print this help");
  return description;
}

void give_values(OptionTable& table, const std::vector<std::string>& words) {
  const po::options_description description = description_of(table);
  const int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
  for (const po::option& found : po::command_line_parser(words).options(description).style(style).run().options) {
    Option* option = table.find(found.string_key);
    if (option == nullptr) throw InputError(fmt::format("unexpected argument '{}'", found.original_tokens.front()));
    if (!option->given.empty() && !option->repeatable()) throw InputError("--" + option->word + " is given twice");
    if (found.value.empty()) option->given.emplace_back("true");
    for (const std::string& value : found.value) {
      if (value.starts_with("--")) throw InputError(fmt::format("--{} needs a value before {}", option->word, value));
      option->given.push_back(value);
    }
  }
}

std::string usage(const std::string& program, const std::vector<Subcommand>& all) {
  std::string text = fmt::format("Usage: {} COMMAND [OPTIONS]\n\nCommands:\n", program);
  for (const Subcommand& command : all) text += fmt::format("  {:<10}{}\n", command.name, command.description);
  return text + fmt::format("\n`{0} COMMAND --help` lists a command's options, and `{0} --version` prints the version.",
                            program);
}

std::nullopt_t say(const std::string& text) {
  if (is_first_rank()) print_out(text);
  return std::nullopt;
}

}  // namespace

std::optional<std::size_t> read_command_line(const std::string& program, std::vector<std::string> words,
                                             const std::vector<Subcommand>& all) {
  if (words.empty()) throw InputError("no command was given\n" + usage(program, all));
  std::ranges::replace(words, std::string("-h"), std::string("--help"));
  if (words.size() == 2 && words[0] == "help" && words[1] != "--help") words = {words[1], "--help"};
  const std::string& name = words.front();
  if (name == "--version") return say(fmt::format("shoal {}\n", version()));
  if (name == "--help" || name == "help") return say(usage(program, all) + "\n");
  const auto command = std::ranges::find(all, name, &Subcommand::name);
  if (command == all.end()) throw InputError(fmt::format("unknown command '{}'\n{}", name, usage(program, all)));
  if (std::ranges::count(words, "--help") > 0) {
    const std::string options = (std::ostringstream() << description_of(*command->table)).str();
    return say(fmt::format("Usage: {} {} [OPTIONS]\n{}\n\n{}", program, name, command->description, options));
  }
  const std::string advice = fmt::format("; see `{} {} --help`", program, name);
  try {
    give_values(*command->table, {words.begin() + 1, words.end()});
    command->read_options();
  } catch (const po::error& error) {
    throw InputError(error.what() + advice);
  } catch (const InputError& error) {
    throw InputError(error.what() + advice);
  }
  return command - all.begin();
}

}  // namespace shoal::cli
