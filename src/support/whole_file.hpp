#pragma once
// Writing files so that a crash or a full disk never leaves half of one.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace shoal {

/// A file that appears whole or not at all: it is written under a hidden name beside its path, and renamed by commit().
/// Without a commit, whatever was at the path stays as it was.
class WholeFile {
 public:
  /// How the hidden names begin.
  static constexpr std::string_view draft_mark = ".shoal-";

  explicit WholeFile(std::string path);
  WholeFile(const WholeFile&) = delete;
  WholeFile& operator=(const WholeFile&) = delete;
  ~WholeFile();

  /// Throws an InputError unless a file can be written at `path`. It leaves nothing behind, and calls
  /// remove_leftovers().
  static void check_writable(const std::string& path);
  /// Removes the drafts that killed processes left in the folder of `path`.
  static void remove_leftovers(const std::string& path);

  const std::string& path() const { return path_; }
  /// The hidden name, for a library that opens files itself.
  const std::string& draft() const { return draft_; }
  /// Throws an Error unless the disk has room for a file of that size. Call it before writing.
  void check_room(std::uint64_t bytes);
  /// Appends bytes. It has no buffer, so give it large pieces.
  void write(std::string_view bytes);
  /// Writes bytes at the offset `place`, without changing where write() appends.
  void write_at(std::uint64_t place, std::string_view bytes);
  /// Flushes the file to the disk, and then renames it to its path.
  void commit();

 private:
  std::string path_;    // As given, for messages.
  std::string target_;  // The path with symbolic links followed, so that a link is not replaced.
  std::string draft_;
  int descriptor_ = -1;

  // A file beside the draft that stays locked while its writer lives. HDF5 wants the draft's own lock for itself.
  std::string lock_;
  int lock_descriptor_ = -1;
};

/// For a result that could not be written to `path`: calls `write` with the same name in a new folder, under the
/// working folder, the home folder or the temporary one, and gives the first path that works. It is empty if none does.
std::string save_somewhere(const std::string& path, const std::function<void(const std::string&)>& write);

}  // namespace shoal
