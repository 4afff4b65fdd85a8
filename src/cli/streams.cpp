#include "cli/streams.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <shoal/support/error.hpp>

namespace shoal::cli {
namespace {
std::atomic<bool> signalled = false;
}

GuardedStreams::GuardedStreams() {
  // The next file to be opened would take a closed stream's number, and so receive what is printed.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDONLY);
  }
  for (std::size_t k = 0; k < signals.size(); ++k) ::sigaction(signals[k], nullptr, &before_[k]);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

GuardedStreams::~GuardedStreams() {
  for (std::size_t k = 0; k < signals.size(); ++k) ::sigaction(signals[k], &before_[k], nullptr);
}

void outlive_terminal() { std::signal(SIGHUP, SIG_IGN); }

void stop_on_signals() {
  signalled = false;
  struct sigaction action = {};
  action.sa_handler = [](int) { signalled = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  // A closing terminal may send two hang-ups, and the second must not end the save. Under nohup they stay ignored.
  struct sigaction before = {};
  action.sa_flags = SA_RESTART;
  if (sigaction(SIGHUP, nullptr, &before) == 0 && before.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
}

bool was_signalled() { return signalled; }

void print_out(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) == EOF || std::fflush(stdout) != 0) {
    throw Error(fmt::format("cannot write to standard output: {}", std::strerror(errno)));
  }
}

void print_error(const std::string& text) noexcept { std::fputs(text.c_str(), stderr); }

}  // namespace shoal::cli
