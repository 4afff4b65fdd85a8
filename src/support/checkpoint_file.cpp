// Writing and reading the sections of a checkpoint's file.

#include "support/checkpoint_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <shoal/support/error.hpp>
#include <shoal/support/version.hpp>

#include "support/ranks.hpp"

namespace shoal {
namespace {

constexpr std::string_view signature = "shoal checkpoint ";
// The current format's version, and that of shoal 0.1. Both lay their sections out in the same way.
constexpr std::string_view format_version = "0002\n", format_of_0_1 = "0001\n";
constexpr char plain = ' ', bulk = '+';
constexpr std::size_t digits = 16, head_size = 2 * digits + 2, piece_size = Archive::piece_size;

std::string head_of(std::string_view bytes, char kind) {
  return fmt::format("{:016x}{}{}\n", bytes.size(), kind, checksum_of(bytes));
}

// For each extent that overlaps `piece`, calls visit(offset in the piece, offset among the extents' values, size of the
// overlap), all in bytes.
template <class Visit>
void for_overlaps(const std::vector<Extent>& extents, const Extent& piece, Visit visit) {
  std::size_t before = 0;
  for (const Extent& extent : extents) {
    const std::size_t first = std::max(extent.first, piece.first);
    const std::size_t last = std::min(extent.first + extent.count, piece.first + piece.count);
    constexpr std::size_t size = sizeof(double);
    if (first < last)
      visit((first - piece.first) * size, (before + first - extent.first) * size, (last - first) * size);
    before += extent.count;
  }
}

}  // namespace

CheckpointWriter::CheckpointWriter(const std::string& path, std::string_view identity) {
  if (!is_first_rank()) return;
  file_.emplace(path);
  file_->write(signature);
  file_->write(format_version);
  write_section(identity, plain);
}

void CheckpointWriter::write_section(std::string_view bytes, char kind) {
  file_->write(head_of(bytes, kind));
  file_->write(bytes);
}

void CheckpointWriter::transfer(std::span<double> own, const std::vector<Extent>& extents, std::size_t total) {
  const Communicator& ranks = Communicator::current();
  const std::vector<std::vector<Extent>> holdings = ranks.gather(extents);
  std::string part, whole;
  for (std::size_t first = 0; first < total; first += piece_size) {
    const Extent piece = {first, std::min(piece_size, total - first)};
    if (ranks.size() == 1) {
      write_section({reinterpret_cast<const char*>(&own[first]), piece.count * sizeof(double)}, bulk);
      continue;
    }
    part.clear();
    for_overlaps(extents, piece, [&](std::size_t, std::size_t from, std::size_t size) {
      part.append(reinterpret_cast<const char*>(own.data()) + from, size);
    });
    std::vector<std::string_view> messages(ranks.size());
    messages[0] = part;
    const std::vector<std::string> parts = ranks.exchange(messages);
    if (!file_) continue;
    whole.resize(piece.count * sizeof(double));
    for (std::size_t rank = 0; rank < parts.size(); ++rank) {
      std::size_t done = 0;
      for_overlaps(holdings[rank], piece, [&](std::size_t to, std::size_t, std::size_t size) {
        done += parts[rank].copy(&whole[to], size, done);
      });
    }
    write_section(whole, bulk);
  }
}

void CheckpointWriter::commit(std::string_view state) {
  if (!file_) return;
  write_section(state, plain);
  file_->commit();
}

CheckpointReader::CheckpointReader(std::string path) : path_(std::move(path)) {
  identity_ = on_first_rank([&] {
    file_.open(path_, std::ios::binary);
    if (!file_) throw InputError(fmt::format("cannot read the checkpoint {}: {}", path_, std::strerror(errno)));
    size_ = std::filesystem::file_size(path_);
    if (size_ < signature.size() || read(signature.size()) != signature) {
      throw InputError(path_ + " is not a shoal checkpoint");
    }
    if (const std::string format = read(format_version.size()); format != format_version && format != format_of_0_1) {
      throw InputError(fmt::format("the checkpoint {} is in a format that shoal {} does not read", path_, version()));
    }
    return read_section(plain);
  });
}

// The bulk sections' checksums are verified first, so that nothing is restored from a damaged file.
std::string CheckpointReader::state() {
  return on_first_rank([&] {
    const std::streampos start = file_.tellg();
    const auto at_bulk = [&] {
      const std::string head = read(head_size);
      file_.seekg(-std::ssize(head), std::ios::cur);
      return head[digits] == bulk;
    };
    for (; at_bulk(); ++bulk_left_) read_section(bulk);
    std::string bytes = read_section(plain);
    file_.seekg(start);
    return bytes;
  });
}

void CheckpointReader::transfer(std::span<double> own, const std::vector<Extent>& extents, std::size_t total) {
  const Communicator& ranks = Communicator::current();
  const std::vector<std::vector<Extent>> holdings = ranks.gather(extents);
  for (std::size_t first = 0; first < total; first += piece_size) {
    const Extent piece = {first, std::min(piece_size, total - first)};
    std::vector<std::string> parts(ranks.size());
    if (ranks.rank() == 0) {
      const std::string whole = bulk_left_-- > 0 ? read_section(bulk) : "";
      if (whole.size() != piece.count * sizeof(double)) throw Error("it holds another number of particles");
      for (std::size_t rank = 0; rank < parts.size(); ++rank) {
        for_overlaps(holdings[rank], piece,
                     [&](std::size_t from, std::size_t, std::size_t size) { parts[rank].append(whole, from, size); });
      }
    }
    const std::string part = std::move(ranks.exchange({parts.begin(), parts.end()})[0]);
    std::size_t done = 0;
    for_overlaps(extents, piece, [&](std::size_t, std::size_t to, std::size_t size) {
      done += part.copy(reinterpret_cast<char*>(own.data()) + to, size, done);
    });
  }
}

std::string CheckpointReader::read(std::uint64_t size) {
  if (size > size_ - file_.tellg()) fail_damaged("it is cut short");
  std::string bytes(size, '\0');
  if (!file_.read(bytes.data(), static_cast<std::streamsize>(size))) fail_damaged("it cannot be read to its end");
  return bytes;
}

std::string CheckpointReader::read_section(char kind) {
  const std::string head = read(head_size);
  std::string bytes = read(std::strtoull(head.c_str(), nullptr, 16));
  if (head_of(bytes, kind) != head) fail_damaged("its checksum does not match");
  return bytes;
}

void CheckpointReader::fail_damaged(const char* how) const {
  throw InputError(fmt::format("the checkpoint {} is damaged: {}", path_, how));
}

}  // namespace shoal
