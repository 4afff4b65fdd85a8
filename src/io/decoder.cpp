#include "io/decoder.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstdint>
#include <shoal/support/error.hpp>

#include "support/option_name.hpp"

namespace shoal::io {

Decoder::Decoder(std::string encoding, std::string source)
    : encoding_(std::move(encoding)), source_(std::move(source)), converter_(::iconv_open("UTF-8", encoding_.c_str())) {
  if (reinterpret_cast<std::intptr_t>(converter_) != -1) return;
  throw InputError(
      fmt::format("'{}' is not an encoding: {} takes windows-1252, UTF-16, or any other name that `iconv -l` lists",
                  encoding_, option_name("encoding")));
}

std::string Decoder::decode(std::string_view piece) {
  constexpr std::size_t most_growth = 12;  // one byte of TSCII is four characters
  pending_ += piece;
  std::string text(most_growth * (pending_.size() + 1), '\0');
  char *from = pending_.data(), *to = text.data();
  std::size_t left = pending_.size(), room = text.size();
  const bool stopped = ::iconv(converter_, &from, &left, &to, &room) == static_cast<std::size_t>(-1);
  if (stopped && (errno != EINVAL || piece.empty())) {
    throw InputError(fmt::format("{} is not text in {}: see {}", source_, encoding_, option_name("encoding")));
  }
  if (piece.empty()) ::iconv(converter_, nullptr, nullptr, &to, &room);
  pending_.erase(0, pending_.size() - left);
  text.resize(text.size() - room);
  return text;
}

}  // namespace shoal::io
