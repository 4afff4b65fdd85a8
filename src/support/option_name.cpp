#include "support/option_name.hpp"

#include <fmt/core.h>

#include <atomic>

#include "support/options.hpp"

namespace shoal {
namespace {
std::atomic<int> command_line_spellings = 0;
}

std::string option_name(std::string_view name, std::string_view value, std::string_view word) {
  if (command_line_spellings > 0) {
    if (!word.empty() && value == "false") value = {};  // The word is a switch, such as --no-genealogy.
    return fmt::format("--{}{}{}", Option::dashed(std::string(word.empty() ? name : word)), value.empty() ? "" : " ",
                       value);
  }
  if (value.find('=') != std::string_view::npos) return fmt::format("`{} = {{{}}}`", name, value);
  return fmt::format("`{}{}{}`", name, value.empty() ? "" : " = ", value);
}

CommandLineSpelling::CommandLineSpelling() { ++command_line_spellings; }
CommandLineSpelling::~CommandLineSpelling() { --command_line_spellings; }

}  // namespace shoal
