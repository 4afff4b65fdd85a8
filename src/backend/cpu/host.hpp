#pragma once
// The memory and cores that the operating system lets this process use, and aligned allocation.

#include <cstddef>
#include <memory>
#include <optional>

namespace shoal::cpu {

// The least of the physical memory and the limits of control groups, which a job's processes share, in bytes.
double total_memory();

// The least of the free memory and what control groups and resource limits leave, in bytes.
double available_memory();

// The cores' worth of time that control groups allow, rounded up, if they set a limit.
std::optional<std::size_t> core_quota();

// The distance that keeps two threads' data apart. It is two 64-byte lines, since processors fetch lines in pairs.
inline constexpr std::size_t cache_line = 128;

// Frees memory that came from allocate_bytes().
struct Release {
  void operator()(void* memory) const;
};
// Allocates uninitialised memory that shares no cache line with anything else. A large piece gets huge pages. It throws
// std::bad_alloc.
void* allocate_bytes(std::size_t bytes);

template <class T>
using Memory = std::unique_ptr<T[], Release>;

template <class T>
Memory<T> allocate(std::size_t count) {
  return Memory<T>(static_cast<T*>(allocate_bytes(count * sizeof(T))));
}

// A buffer from allocate() that grows on demand. Growing it discards its contents.
template <class T>
class Scratch {
 public:
  // Returns whether it had to grow.
  bool reserve(std::size_t count) {
    if (count <= capacity_) return false;
    memory_ = allocate<T>(count);
    capacity_ = count;
    return true;
  }

  T* get() const { return memory_.get(); }
  T& operator[](std::size_t i) const { return memory_[i]; }

 private:
  Memory<T> memory_;
  std::size_t capacity_ = 0;
};

}  // namespace shoal::cpu
