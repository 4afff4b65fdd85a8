#pragma once
// How a message names an option. Each front end has its own spelling, so no message writes one out.

#include <string>
#include <string_view>

namespace shoal {

// The option that C++ calls `name`, as the user would write it: `max_particles` in C++ and Python, and --max-particles
// on the command line. With a value it is `device = cpu`, or --device cpu. `word` is for the few options whose
// word on the command line is not their name with dashes.
std::string option_name(std::string_view name, std::string_view value = {}, std::string_view word = {});

// While one of these lives, option_name() gives the command line's spelling. That holds on every thread, since a run's
// worker threads compose messages too.
class CommandLineSpelling {
 public:
  CommandLineSpelling();
  CommandLineSpelling(const CommandLineSpelling&) = delete;
  ~CommandLineSpelling();
};

}  // namespace shoal
