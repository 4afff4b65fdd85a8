#pragma once

#include <cstdint>
#include <optional>
#include <shoal/io/csv.hpp>
#include <shoal/support/communicator.hpp>
#include <string>
#include <string_view>

#include "io/decoder.hpp"

namespace shoal::io {

/// The lines of a file, a pipe or a text, whichever of CR, LF and CRLF ends them. It waits for no more input than the
/// line needs.
class Lines {
 public:
  /// "-" is standard input, which rank 0 reads for all. More than `max_bytes` in all is an InputError. With no
  /// `encoding` the bytes are given as they are. `should_stop` is asked while a pipe has nothing to read.
  Lines(const std::string& path, std::uint64_t max_bytes, const std::string& encoding = "",
        StopCallback should_stop = {});
  Lines(std::string_view text, std::string source, const std::string& encoding = "");
  Lines(const Lines&) = delete;
  Lines& operator=(const Lines&) = delete;
  ~Lines();

  /// The next line, without its ending. It is valid until the next call.
  std::optional<std::string_view> next();
  /// Lets a line be of any length.
  void lift_limit() { max_line_bytes_ = SIZE_MAX; }
  const std::string& source() const { return source_; }

 private:
  std::optional<std::string> read_ready();
  bool read_more();
  void check_size(std::uint64_t bytes) const;

  std::string source_;
  Communicator readers_;
  StopCallback should_stop_;
  std::optional<Decoder> decoder_;
  std::string buffer_;
  std::size_t start_ = 0;
  bool after_return_ = false;
  int descriptor_ = -1;
  std::uint64_t bytes_read_ = 0;
  std::uint64_t max_bytes_ = 0;
  std::size_t max_line_bytes_ = max_csv_row_bytes;
};

std::string_view without_byte_order_mark(std::string_view first_line);

}  // namespace shoal::io
