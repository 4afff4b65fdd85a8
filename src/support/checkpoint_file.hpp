#pragma once
// The format of a checkpoint's file: a signature, the run's identity, any bulk data, and the rest of the state. Each
// section is a line with its size and checksum, followed by its bytes.
//
// Bulk data are the large arrays, such as particles, that may be divided among ranks. Each array is cut into pieces of
// a fixed size, with one section for each piece. So the file does not depend on the number of ranks, and no rank ever
// holds more than its own part and one piece. Only rank 0 touches the file.

#include <fstream>
#include <memory>
#include <optional>
#include <shoal/support/archive.hpp>
#include <string>

#include "support/whole_file.hpp"

namespace shoal {

class CheckpointWriter final : public Archive::Annex {
 public:
  CheckpointWriter(const std::string& path, std::string_view identity);

  void transfer(std::span<double> own, const std::vector<Extent>& extents, std::size_t total) override;
  void commit(std::string_view state);

 private:
  void write_section(std::string_view bytes, char kind);

  std::optional<WholeFile> file_;
};

class CheckpointReader final : public Archive::Annex {
 public:
  explicit CheckpointReader(std::string path);

  const std::string& identity() const { return identity_; }
  std::string state();
  void transfer(std::span<double> own, const std::vector<Extent>& extents, std::size_t total) override;
  bool bulk_remains() const { return bulk_left_ > 0; }

 private:
  std::string read(std::uint64_t size);
  std::string read_section(char kind);
  [[noreturn]] void fail_damaged(const char* how) const;

  std::string path_, identity_;
  std::ifstream file_;
  std::uint64_t size_ = 0, bulk_left_ = 0;
};

// Locks a checkpoint's path for as long as the result, or a copy of it, lives. It is an InputError if another process
// has the lock. The system frees the lock of a process that is killed. Nothing is locked if the folder cannot hold a
// lock.
std::shared_ptr<const void> lock_checkpoint(const std::string& path);

}  // namespace shoal
