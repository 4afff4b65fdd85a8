#include "cli/progress_line.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>

namespace shoal::cli {
namespace {

constexpr double quiet_seconds = 1, terminal_interval = 0.2, log_interval = 10;

std::string duration_text(double seconds) {
  const auto whole = std::llround(std::ceil(seconds));
  if (whole < 100) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

}  // namespace

std::string progress_text(const Progress& progress, double units, double seconds) {
  const bool bounded = progress.total >= progress.done && progress.total > 0;
  std::string text =
      fmt::format("{}{} {}", progress.done, bounded ? fmt::format(" of {}", progress.total) : "", progress.unit);
  if (progress.temperature) text += fmt::format(", temperature {:.2g}", *progress.temperature);
  if (!(units > 0 && seconds > 0)) return text;
  const double rate = units / seconds;
  text +=
      fmt::format(", {} {}/s", rate < 100 ? fmt::format("{:.3g}", rate) : fmt::format("{:.0f}", rate), progress.unit);
  if (bounded)
    text += fmt::format(", {} left", duration_text(static_cast<double>(progress.total - progress.done) / rate));
  return text;
}

ProgressLine::ProgressLine()
    : ProgressLine([](const std::string& text) { std::fputs(text.c_str(), stderr); }, isatty(STDERR_FILENO) != 0) {}

ProgressLine::ProgressLine(std::function<void(const std::string&)> write, bool terminal)
    : write_(std::move(write)), terminal_(terminal) {}

void ProgressLine::show(const Progress& progress) {
  const double now = clock_.seconds();
  if (progress.unit != unit_ || progress.done < last_done_) {
    unit_ = progress.unit;
    first_done_ = progress.done;
    first_at_ = now;
  }
  last_done_ = progress.done;
  if (now < quiet_seconds || now - shown_at_ < (terminal_ ? terminal_interval : log_interval)) return;
  shown_at_ = now;
  drawn_ = terminal_;
  const std::string text = progress_text(progress, static_cast<double>(progress.done - first_done_), now - first_at_);
  write_(terminal_ ? "\r" + text + "\033[K" : text + "\n");
}

void ProgressLine::clear() {
  if (drawn_) write_("\r\033[K");
  drawn_ = false;
}

}  // namespace shoal::cli
