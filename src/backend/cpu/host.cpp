#include "backend/cpu/host.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <new>
#include <string>
#include <vector>

namespace shoal::cpu {
namespace {

// The number that follows `key`, or that the file starts with.
std::optional<double> number_in(const std::string& path, const std::string& key = "") {
  std::ifstream file(path);
  file.imbue(std::locale::classic());
  for (std::string word; !key.empty() && file >> word && word != key;) {
  }
  double number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

// The folders of this process's control groups and of all above them, in version 2 and for a controller of version 1.
std::vector<std::string> control_groups(const std::string& controller) {
  std::vector<std::string> folders;
  std::ifstream file("/proc/self/cgroup");
  for (std::string id, names, path;
       std::getline(file, id, ':') && std::getline(file, names, ':') && std::getline(file, path);) {
    if (!names.empty() && ("," + names + ",").find("," + controller + ",") == std::string::npos) continue;
    const std::string root = names.empty() ? "/sys/fs/cgroup" : "/sys/fs/cgroup/" + controller;
    path += '/';
    for (std::size_t end = 0; (end = path.find('/', end)) != std::string::npos;) {
      folders.push_back(root + path.substr(0, ++end));
    }
  }
  return folders;
}

}  // namespace

double total_memory() {
  double least = static_cast<double>(sysconf(_SC_PAGESIZE)) * static_cast<double>(sysconf(_SC_PHYS_PAGES));
  for (const std::string& folder : control_groups("memory")) {
    for (const char* limit : {"memory.max", "memory.limit_in_bytes"}) {
      least = std::min(least, number_in(folder + limit).value_or(INFINITY));
    }
  }
  return least;
}

double available_memory() {
  const auto page = static_cast<double>(sysconf(_SC_PAGESIZE));
  const std::optional<double> free_kib = number_in("/proc/meminfo", "MemAvailable:");
  double least = free_kib ? *free_kib * 1024 : total_memory();
  for (const std::string& folder : control_groups("memory")) {
    const auto limit_by = [&](const char* limit, const char* usage, const char* reclaimable) {
      const std::optional<double> most = number_in(folder + limit);
      if (!most) return;
      const double cached = number_in(folder + "memory.stat", reclaimable).value_or(0);
      least = std::min(least, *most - number_in(folder + usage).value_or(0) + cached);
    };
    limit_by("memory.max", "memory.current", "inactive_file");
    limit_by("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file");
  }
  if (rlimit limit = {}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    least = std::min(least, static_cast<double>(limit.rlim_cur) - page * number_in("/proc/self/statm").value_or(0));
  }
  return std::max(least, 0.0);
}

std::optional<std::size_t> core_quota() {
  double least = INFINITY;
  for (const std::string& folder : control_groups("cpu")) {
    double quota = 0, period = 0;
    std::ifstream both(folder + "cpu.max");
    both.imbue(std::locale::classic());
    if (!(both >> quota >> period)) {
      quota = number_in(folder + "cpu.cfs_quota_us").value_or(0);
      period = number_in(folder + "cpu.cfs_period_us").value_or(0);
    }
    if (quota > 0 && period > 0) least = std::min(least, std::ceil(quota / period));
  }
  return least < INFINITY ? std::optional(static_cast<std::size_t>(least)) : std::nullopt;
}

void Release::operator()(void* memory) const { std::free(memory); }

void* allocate_bytes(std::size_t bytes) {
  constexpr std::size_t huge_page = 2 << 20;
  const std::size_t alignment = bytes >= huge_page ? huge_page : cache_line;
  void* memory = nullptr;
  if (posix_memalign(&memory, alignment, (bytes / cache_line + 1) * cache_line) != 0) throw std::bad_alloc();
  if (alignment == huge_page) madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

}  // namespace shoal::cpu
