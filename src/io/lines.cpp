#include "io/lines.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <shoal/support/checkpoint.hpp>

namespace shoal::io {
namespace {

[[noreturn]] void fail_to_read(const std::string& source) {
  throw InputError(fmt::format("cannot read {}: {}", source, std::strerror(errno)));
}

}  // namespace

Lines::Lines(const std::string& path, std::uint64_t max_bytes, const std::string& encoding, StopCallback should_stop)
    : source_(path == "-" ? "standard input" : path),
      readers_(path == "-" ? Communicator::current() : Communicator()),
      should_stop_(std::move(should_stop)),
      max_bytes_(max_bytes) {
  if (!encoding.empty()) decoder_.emplace(encoding, source_);
  if (struct stat file{}; path != "-" && ::stat(path.c_str(), &file) == 0) check_size(file.st_size);
  descriptor_ = path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) fail_to_read(source_);
}

Lines::Lines(std::string_view text, std::string source, const std::string& encoding)
    : source_(std::move(source)), buffer_(text) {
  if (encoding.empty()) return;
  buffer_ = decoder_.emplace(encoding, source_).decode(text);
  buffer_ += decoder_->decode("");
}

Lines::~Lines() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void Lines::check_size(std::uint64_t bytes) const {
  if (bytes <= max_bytes_) return;
  throw InputError(fmt::format("{} is larger than the limit of {} MiB for a CSV file", source_, max_bytes_ >> 20));
}

// Reads the input that is ready, or gives nothing after a tenth of a second, since a signal to stop may not interrupt a
// blocking read. An empty string means the end of the input.
std::optional<std::string> Lines::read_ready() {
  if (pollfd input = {descriptor_, POLLIN, 0}; readers_.rank() != 0 || ::poll(&input, 1, 100) <= 0) return std::nullopt;
  char chunk[1 << 16];
  ssize_t count = 0;
  while ((count = ::read(descriptor_, chunk, sizeof chunk)) < 0) {
    if (errno != EINTR) fail_to_read(source_);
  }
  return std::string(chunk, count);
}

bool Lines::read_more() {
  if (descriptor_ < 0) return false;
  buffer_.erase(0, std::exchange(start_, 0));
  std::optional<std::string> chunk;
  while (!(chunk = readers_.agreed(read_ready()))) {
    if (std::ranges::max(readers_.gather<int>(stop_requested(should_stop_) ? 1 : 0)) > 0)
      throw Interrupted("interrupted");
  }
  check_size(bytes_read_ += chunk->size());
  const std::size_t before = buffer_.size();
  buffer_ += decoder_ ? decoder_->decode(*chunk) : *chunk;
  if (chunk->empty()) ::close(std::exchange(descriptor_, -1));
  return buffer_.size() > before || read_more();
}

std::optional<std::string_view> Lines::next() {
  if (start_ == buffer_.size() && !read_more()) return std::nullopt;
  if (std::exchange(after_return_, false) && buffer_[start_] == '\n') {
    ++start_;
    return next();
  }
  // An endless line is cut just past the limit, for the caller to refuse.
  std::size_t length = 0;
  while (length <= max_line_bytes_ && (start_ + length < buffer_.size() || read_more())) {
    const char c = buffer_[start_ + length];
    if (c == '\n' || c == '\r') {
      after_return_ = c == '\r';
      break;
    }
    ++length;
  }
  const std::string_view line(buffer_.data() + start_, length);
  start_ = std::min(start_ + length + 1, buffer_.size());
  return line;
}

std::string_view without_byte_order_mark(std::string_view first_line) {
  while (first_line.starts_with("\xEF\xBB\xBF")) first_line.remove_prefix(3);
  return first_line;
}

}  // namespace shoal::io
