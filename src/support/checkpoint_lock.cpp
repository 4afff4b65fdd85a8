// Locking a checkpoint's path with flock().

#include "support/checkpoint_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <map>
#include <mutex>
#include <shoal/support/archive.hpp>
#include <shoal/support/error.hpp>

#include "support/whole_file.hpp"

namespace shoal {
namespace {

// Whether the open lock file still has its name. It does not if the last holder removed it between this process's
// open() and flock().
bool still_named(int descriptor, const std::string& name) {
  struct stat opened = {}, named = {};
  return ::fstat(descriptor, &opened) == 0 && ::stat(name.c_str(), &named) == 0 && opened.st_ino == named.st_ino;
}

// Each save replaces the checkpoint's own file, so the lock is on a hidden file beside it, called `name`.
std::shared_ptr<const void> acquire(const std::string& name, const std::string& path) {
  while (true) {
    const int descriptor = ::open(name.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor < 0) return nullptr;
    // Any other failure is that of a file system without locks, where the run goes ahead unguarded.
    const bool taken = ::flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    const auto release = [name, descriptor, owner = ::getpid()](const void*) {
      if (::getpid() == owner) ::unlink(name.c_str());  // A forked child leaves the file to its parent.
      ::close(descriptor);
    };
    if (!taken && still_named(descriptor, name)) return {nullptr, release};
    ::close(descriptor);
    if (!taken) continue;
    throw InputError("the checkpoint " + path + " is in use by another run: stop that one, or name another file");
  }
}

}  // namespace

std::shared_ptr<const void> lock_checkpoint(const std::string& path) {
  std::error_code error;
  std::filesystem::path name = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  if (error || path.empty()) return nullptr;
  name.replace_filename(std::string(WholeFile::draft_mark) + checksum_of(name.filename().string()) + ".lock");

  // A program may make a new Checkpoint while its options still hold the last one, so a process shares its lock.
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<const void>> held;
  const std::scoped_lock guard(mutex);
  std::erase_if(held, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<const void> lock = held[name].lock();
  if (lock.use_count() == 0) held[name] = lock = acquire(name, path);
  return lock;
}

}  // namespace shoal
