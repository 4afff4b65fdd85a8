#pragma once
// Helpers for code that may run on several ranks.

#include <shoal/support/communicator.hpp>

namespace shoal {

inline constexpr const char* ranks_differ =
    "the ranks are not running the same job: give them all the same program, options, files and kind of processor";

// Whether this is rank 0, which alone prints and writes files.
inline bool is_first_rank() { return Communicator::current().rank() == 0; }

// Runs `work` on rank 0 alone, and gives every rank its result or its error.
inline std::string on_first_rank(const std::function<std::string()>& work) {
  return std::move(Communicator::current().collect([&] { return is_first_rank() ? work() : std::string(); })[0]);
}

}  // namespace shoal
