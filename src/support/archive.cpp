// The byte format of an archive and of its records.

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <shoal/support/archive.hpp>
#include <shoal/support/digest.hpp>
#include <shoal/support/error.hpp>

#include "support/records_0_1.hpp"

namespace shoal {
namespace {

[[noreturn]] void fail_short() { throw Error("the archive holds less than is being restored from it"); }

// A record is this mark, its size, and for each field its name, its size and its bytes.
constexpr std::string_view record_mark = "\x89record\xff";

// Fills in the size that lies just before `start`: that of all the bytes from there on.
void set_size(std::string& bytes, std::size_t start) {
  const std::uint64_t size = bytes.size() - start;
  std::memcpy(&bytes[start - sizeof size], &size, sizeof size);
}

}  // namespace

Archive::Record::Record(Archive& archive, std::string_view kind) : archive_(archive), kind_(kind) {
  if (!archive.reading_) {
    archive.bytes_ += record_mark;
    archive.length(0, 1);
    start_ = archive.bytes_.size();
    return;
  }
  unnamed_ = !std::string_view(archive.bytes_).substr(archive.position_, archive.remaining()).starts_with(record_mark);
  if (unnamed_) {
    for (const std::string_view name : fields_in_0_1(kind)) fields_.emplace_back(name, Window());
    return;
  }
  archive.position_ += record_mark.size();
  const std::size_t size = archive.length(0, 1), end = archive.position_ + size;
  while (archive.position_ < end) {
    auto& [name, window] = fields_.emplace_back();
    archive(name);
    const std::size_t field_size = archive.length(0, 1);
    window = {archive.position_, archive.position_ + field_size};
    archive.position_ = window.end;
  }
}

bool Archive::Record::has(std::string_view name) const {
  return !archive_.reading_ || std::ranges::any_of(fields_, [&](const auto& field) { return field.first == name; });
}

Archive::Record::Window Archive::Record::open(std::string_view name) {
  if (!archive_.reading_) {
    std::string text(name);
    archive_(text);
    archive_.length(0, 1);
    return {archive_.bytes_.size(), 0};
  }
  const Window outer = {archive_.position_, archive_.end_};
  const auto found = std::ranges::find_if(fields_, [&](const auto& field) { return field.first == name; });
  if (unnamed_) {
    fields_.erase(fields_.begin(), found + 1);  // There is no way back to an earlier field.
  } else {
    archive_.position_ = found->second.position;
    archive_.end_ = found->second.end;
  }
  return outer;
}

void Archive::Record::close(std::string_view name, const Window& outer) {
  if (!archive_.reading_) {
    set_size(archive_.bytes_, outer.position);
    set_size(archive_.bytes_, start_);
  } else if (!unnamed_) {
    if (archive_.remaining() != 0) {
      throw Error(fmt::format("the field {} of {} holds more than was restored from it", name, kind_));
    }
    archive_.position_ = outer.position;
    archive_.end_ = outer.end;
  }
}

void Archive::Record::fail_absent(std::string_view name) const {
  throw Error(fmt::format("the archive lacks the field {} of {}", name, kind_));
}

// Where this is inlined, g++ 12 wrongly warns that a short string may be uninitialised.
[[gnu::noinline]] void Archive::block(void* data, std::size_t size) {
  if (size == 0) return;
  if (!reading_) {
    bytes_.append(static_cast<const char*>(data), size);
    return;
  }
  if (size > remaining()) fail_short();
  position_ += bytes_.copy(static_cast<char*>(data), size, position_);
}

void Archive::bulk(std::span<double> values) {
  if (annex_ != nullptr) return annex_->transfer(values, {{0, values.size()}}, values.size());
  block(values.data(), values.size_bytes());
}

void Extent::serialize(Archive& archive) { archive(first, count); }

std::size_t Archive::length(std::uint64_t count, std::size_t least_bytes_each) {
  transfer(count);
  if (reading_ && count > remaining() / least_bytes_each) fail_short();
  return count;
}

std::string checksum_of(std::string_view bytes) { return fmt::format("{:016x}", digest_of(bytes)); }

}  // namespace shoal
