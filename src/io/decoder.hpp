#pragma once

#include <iconv.h>

#include <string>
#include <string_view>

namespace shoal::io {

/// Turns text in a named encoding into UTF-8, a piece at a time.
class Decoder {
 public:
  /// Throws an InputError if iconv does not know the encoding. `source` names the text in messages.
  Decoder(std::string encoding, std::string source);
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { ::iconv_close(converter_); }

  /// Decodes the next piece. A character that is split between two pieces comes with the second. "" marks the end.
  std::string decode(std::string_view piece);

 private:
  std::string encoding_, source_, pending_;
  iconv_t converter_;
};

}  // namespace shoal::io
