#pragma once
// Standard output and standard error, which may be closed, full or unread without harm to a run, and signals.

#include <array>
#include <csignal>
#include <string>

namespace shoal::cli {

// While one lives, a write that cannot be made fails and does not end the process.
class GuardedStreams {
 public:
  GuardedStreams();
  GuardedStreams(const GuardedStreams&) = delete;
  ~GuardedStreams();

 private:
  static constexpr std::array signals = {SIGPIPE, SIGXFSZ, SIGHUP};
  std::array<struct sigaction, signals.size()> before_{};
};

// Lets the run go on when its terminal closes.
void outlive_terminal();

// Makes SIGINT, SIGTERM and SIGHUP set was_signalled(), so that a run can save before it stops. A second SIGINT or
// SIGTERM ends the process at once.
void stop_on_signals();
bool was_signalled();

// Writes to standard output, and flushes it. Throws an Error if it cannot be written.
void print_out(const std::string& text);
// Writes to standard error, and ignores a failure.
void print_error(const std::string& text) noexcept;

}  // namespace shoal::cli
