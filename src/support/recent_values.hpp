#pragma once
// A cache of values that are slow to make, with a bound on its memory.

#include <algorithm>
#include <array>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <shoal/support/digest.hpp>
#include <span>
#include <string_view>
#include <type_traits>

namespace shoal {

// A digest of everything that a cached value was made from. It has 128 bits, so that no two collide by chance.
class CacheKey {
 public:
  // Adds the elements of a string or a vector, which must have no padding.
  template <class Items>
  CacheKey& add_all(const Items& items) {
    const std::span bytes = std::as_bytes(std::span(items));
    for (std::uint64_t& half : halves_)
      half = digest_of({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, half);
    return *this;
  }
  // Adds whole numbers and enumerations.
  CacheKey& add(auto... numbers) { return add_all(std::array{static_cast<std::uint64_t>(numbers)...}); }
  CacheKey& add(const CacheKey& other) { return add_all(other.halves_); }

  bool operator==(const CacheKey&) const = default;

 private:
  std::array<std::uint64_t, 2> halves_ = {1, 2};
};

// Keeps the values that were used most recently. It may be used from several threads.
template <class Value>
class RecentValues {
 public:
  using Pointer = std::shared_ptr<const Value>;

  // The values that are kept take at most `most_bytes`, as `bytes_of` judges them at each get().
  RecentValues(std::size_t most_bytes, std::function<std::size_t(const Value&)> bytes_of)
      : most_bytes_(most_bytes), bytes_of_(std::move(bytes_of)) {}

  // The value with this key. If there is none, `make` is called, with no lock held.
  Pointer get(const CacheKey& key, const std::function<Pointer()>& make) {
    std::unique_lock lock(mutex_);
    if (const auto found = std::ranges::find(entries_, key, &Entry::key); found != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, found);
    } else {
      lock.unlock();
      Pointer made = make();
      lock.lock();
      entries_.push_front({key, std::move(made)});
    }
    Pointer value = entries_.front().value;
    drop_excess();
    return value;
  }

  std::size_t bytes() const {
    const std::lock_guard lock(mutex_);
    std::size_t total = 0;
    for (const Entry& entry : entries_) total += bytes_of_(*entry.value);
    return total;
  }

 private:
  static constexpr std::size_t most_entries = 64;
  struct Entry {
    CacheKey key;
    Pointer value;
  };

  void drop_excess() {
    std::size_t count = 0, bytes = 0;
    for (auto entry = entries_.begin(); entry != entries_.end();) {
      const std::size_t own = bytes_of_(*entry->value);
      const bool fits = count < most_entries && bytes + own <= most_bytes_;
      if (fits) ++count, bytes += own;
      entry = fits ? std::next(entry) : entries_.erase(entry);
    }
  }

  std::size_t most_bytes_;
  std::function<std::size_t(const Value&)> bytes_of_;
  mutable std::mutex mutex_;
  std::list<Entry> entries_;  // The latest to be used comes first.
};

}  // namespace shoal
