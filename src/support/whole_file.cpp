#include "support/whole_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <shoal/support/archive.hpp>
#include <shoal/support/error.hpp>

#include "support/environment.hpp"

namespace shoal {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view lock_suffix = ".lock";

std::string cannot_write(const std::string& path, const char* why = std::strerror(errno)) {
  return "cannot write " + path + ": " + why;
}

fs::path target_of(const std::string& path) {
  if (path.empty()) throw InputError("the name of a file to write is empty");
  std::error_code error;
  fs::path target = fs::absolute(path, error);
  if (!error) target = fs::weakly_canonical(target, error);
  if (error) throw InputError(cannot_write(path, error.message().c_str()));
  return target;
}

// The start of the name of a draft, the temporary file that is renamed to `target`. It uses a checksum of the target's
// name, since that name may already be as long as the system allows.
std::string draft_prefix(const fs::path& target) {
  return std::string(WholeFile::draft_mark) + checksum_of(target.filename().string()) + '-';
}

// Creates a file, and locks it if the file system has locks. Returns its descriptor, or -1 with errno set.
int create_lock(const std::string& path) {
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) return descriptor;
  // Another process may have mistaken the file for a leftover, and removed it, before it was locked here.
  const bool contested = ::flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  if (!contested && ::access(path.c_str(), F_OK) == 0) return descriptor;
  ::close(descriptor);
  errno = EEXIST;
  return -1;
}

void remove_if_unlocked(const std::string& lock) {
  const int descriptor = ::open(lock.c_str(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return;
  if (::flock(descriptor, LOCK_EX | LOCK_NB) == 0) {
    ::unlink(lock.substr(0, lock.size() - lock_suffix.size()).c_str());
    ::unlink(lock.c_str());
  }
  ::close(descriptor);
}

// Whether a name is one of a draft, or of its lock: the mark, then a checksum, a process and a count.
bool is_draft_name(std::string_view name) {
  if (name.ends_with(lock_suffix)) name.remove_suffix(lock_suffix.size());
  return name.starts_with(WholeFile::draft_mark) && std::ranges::count(name, '-') == 3 &&
         name.find_first_not_of("0123456789abcdef-", WholeFile::draft_mark.size()) == std::string_view::npos;
}

}  // namespace

WholeFile::WholeFile(std::string path) : path_(std::move(path)), target_(target_of(path_)) {
  struct stat old {};
  const bool replacing = ::stat(target_.c_str(), &old) == 0;
  if (replacing && !S_ISREG(old.st_mode)) {
    throw InputError(cannot_write(path_, S_ISDIR(old.st_mode) ? "it is a folder" : "it is not an ordinary file"));
  }
  if (replacing ? ::access(target_.c_str(), W_OK) != 0 : errno != ENOENT) throw InputError(cannot_write(path_));

  static std::atomic<unsigned> drafts = 0;
  const std::string stem = fs::path(target_).replace_filename(draft_prefix(target_));
  do {
    draft_ = stem + std::to_string(::getpid()) + '-' + std::to_string(drafts++);
    lock_ = draft_ + std::string(lock_suffix);
    lock_descriptor_ = create_lock(lock_);
  } while (lock_descriptor_ < 0 && errno == EEXIST);
  if (lock_descriptor_ >= 0) {
    ::unlink(draft_.c_str());
    descriptor_ = ::open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  }
  if (descriptor_ < 0) {
    const std::string message =
        errno == ENOENT ? cannot_write(path_, "its folder does not exist") : cannot_write(path_);
    if (lock_descriptor_ >= 0) ::unlink(lock_.c_str()), ::close(lock_descriptor_);
    throw InputError(message);
  }
  if (replacing) ::fchmod(descriptor_, old.st_mode & 0777);
}

WholeFile::~WholeFile() {
  ::close(descriptor_);
  if (!draft_.empty()) ::unlink(draft_.c_str());
  ::unlink(lock_.c_str());
  ::close(lock_descriptor_);
}

void WholeFile::check_writable(const std::string& path) {
  remove_leftovers(path);
  const WholeFile trial(path);
}

void WholeFile::remove_leftovers(const std::string& path) {
  const fs::path target = target_of(path);
  const std::string prefix = draft_prefix(target);
  std::error_code ignored;
  for (fs::directory_iterator entry(target.parent_path(), ignored), end; entry != end; entry.increment(ignored)) {
    const std::string name = entry->path().filename(), full = entry->path();
    if (!is_draft_name(name)) continue;
    if (name.ends_with(lock_suffix)) {
      remove_if_unlocked(full);
    } else if (name.starts_with(prefix) && ::access((full + std::string(lock_suffix)).c_str(), F_OK) != 0) {
      ::unlink(full.c_str());
    }
  }
}

void WholeFile::check_room(std::uint64_t bytes) {
  const int error = ::posix_fallocate(descriptor_, 0, static_cast<off_t>(bytes));
  if (error == ENOSPC || error == EDQUOT || error == EFBIG) throw Error(cannot_write(path_, std::strerror(error)));
  if (::ftruncate(descriptor_, 0) != 0) throw Error(cannot_write(path_));
}

void WholeFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) throw Error(cannot_write(path_));
    if (written > 0) bytes.remove_prefix(written);
  }
}

void WholeFile::write_at(std::uint64_t place, std::string_view bytes) {
  const off_t before = ::lseek(descriptor_, 0, SEEK_CUR);
  if (before < 0 || ::lseek(descriptor_, static_cast<off_t>(place), SEEK_SET) < 0) throw Error(cannot_write(path_));
  write(bytes);
  ::lseek(descriptor_, before, SEEK_SET);
}

void WholeFile::commit() {
  if (::fsync(descriptor_) != 0 || ::rename(draft_.c_str(), target_.c_str()) != 0) throw Error(cannot_write(path_));
  draft_.clear();
  // Syncing the folder makes the new name survive a power cut. If that fails, the file is still complete.
  const int folder = ::open(fs::path(target_).parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  ::fsync(folder);
  ::close(folder);
}

std::string save_somewhere(const std::string& path, const std::function<void(const std::string&)>& write) {
  std::error_code ignored;
  for (const fs::path& parent :
       {fs::current_path(ignored), fs::path(environment("HOME")), fs::temp_directory_path(ignored), fs::path("/tmp")}) {
    std::string folder = parent / "shoal-rescued-XXXXXX";
    if (parent.empty() || ::mkdtemp(folder.data()) == nullptr) continue;
    try {
      std::string other = folder / fs::path(path).filename();
      write(other);
      return other;
    } catch (const std::exception&) {
      fs::remove(folder, ignored);
    }
  }
  return "";
}

}  // namespace shoal
