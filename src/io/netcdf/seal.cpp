// The seal is a line with the checksum of a whole .nc file, appended after the last byte that HDF5 reads. It is checked
// before HDF5 opens the file, since that library can crash or loop for ever on a damaged one.

#include "io/netcdf/library.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <boost/endian/conversion.hpp>
#include <climits>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <shoal/support/archive.hpp>
#include <shoal/support/error.hpp>

#include "io/formats.hpp"

namespace shoal::io {
namespace {

constexpr std::string_view seal_mark = "\nshoal XXH64 ";
constexpr std::size_t seal_size = seal_mark.size() + 17;

std::string seal_of(std::string_view bytes) { return fmt::format("{}{}\n", seal_mark, checksum_of(bytes)); }

class MappedFile {
 public:
  explicit MappedFile(const std::string& path) {
    std::error_code error;
    size_ = std::filesystem::file_size(path, error);
    if (error) throw InputError(fmt::format("cannot read {}: {}", path, error.message()));
    if (size_ == 0) throw InputError(path + " is empty");
    const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) start_ = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, descriptor, 0);
    const int cause = errno;
    if (descriptor >= 0) ::close(descriptor);
    if (start_ == MAP_FAILED) throw InputError(fmt::format("cannot read {}: {}", path, std::strerror(cause)));
  }
  MappedFile(const MappedFile&) = delete;
  ~MappedFile() { ::munmap(start_, size_); }

  std::string_view bytes() const { return {static_cast<const char*>(start_), size_}; }

 private:
  void* start_ = MAP_FAILED;
  std::size_t size_ = 0;
};

// The file's length according to its superblock, whose versions 0 and 1 have longer headers than the later ones.
std::uint64_t recorded_length(std::string_view bytes) {
  const std::size_t place = bytes[8] == 0 ? 40 : bytes[8] == 1 ? 44 : 28;
  return boost::endian::load_little_u64(reinterpret_cast<const unsigned char*>(&bytes[place]));
}

}  // namespace

void seal_netcdf(WholeFile& file) {
  const MappedFile draft(file.draft());
  file.write_at(draft.bytes().size(), seal_of(draft.bytes()));
}

bool check_netcdf_seal(const std::string& path) {
  const MappedFile file(path);
  const std::string_view bytes = file.bytes();
  if (bytes.size() < 64 || !bytes.starts_with("\x89HDF")) {
    throw InputError(path + " is damaged, or is not a NetCDF-4 file");
  }
  const std::string_view body = bytes.substr(0, bytes.size() - seal_size), end = bytes.substr(body.size());
  const bool sealed = end.starts_with(seal_mark);
  if (sealed && end != seal_of(body)) fail_damaged(path, "its checksum does not match");
  if (!sealed && recorded_length(bytes) != bytes.size()) fail_damaged(path, "it does not end where it should");
  return sealed;
}

void try_reading_apart(const std::string& path, const std::function<void()>& read) {
  constexpr rlim_t bytes_a_second = 200'000;  // far slower than any undamaged file is read
  const rlim_t seconds = 2 + std::filesystem::file_size(path) / bytes_a_second;
  std::array<int, 2> pipe{};
  if (::pipe2(pipe.data(), O_CLOEXEC) != 0) throw Error(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
  const pid_t child = ::fork();
  if (child == 0) {
    const rlimit time = {seconds, seconds}, no_core = {0, 0};
    ::setrlimit(RLIMIT_CPU, &time), ::setrlimit(RLIMIT_CORE, &no_core);
    for (const int signal : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE}) std::signal(signal, SIG_DFL);
    ::close(STDERR_FILENO);
    std::string verdict = "\n";
    try {
      read();
    } catch (const std::exception& error) {
      verdict = error.what();
    }
    ::_exit(::write(pipe[1], verdict.data(), verdict.size()) < 0 ? 1 : 0);
  }
  ::close(pipe[1]);
  std::string verdict(PIPE_BUF, '\0');
  verdict.resize(std::max<ssize_t>(TEMP_FAILURE_RETRY(::read(pipe[0], verdict.data(), verdict.size())), 0));
  ::close(pipe[0]);
  // If the process is too large to fork, the trial read is skipped.
  if (child < 0) return;
  TEMP_FAILURE_RETRY(::waitpid(child, nullptr, 0));
  if (verdict.empty()) fail_damaged(path, "the netCDF library cannot get through it");
  if (verdict != "\n") throw InputError(verdict);
}

}  // namespace shoal::io
