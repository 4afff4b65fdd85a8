#pragma once
/// \file
/// \ingroup opencl
/// An in-order command queue, and the transfers that go through it.

#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "shoal/opencl/buffer.hpp"
#include "shoal/opencl/profile.hpp"

namespace shoal::opencl {

/// Whether a queue times its kernels.
enum class Profiling {
  AsProcess,  ///< As set_process_profiling() says; the times also go to process_profile().
  On,         ///< It does, for take_profile() alone.
  Off         ///< It does not.
};

/// Whether a transfer returns only when it is done.
enum class Blocking {
  Yes,  ///< The host's memory is free for other use on return.
  No    ///< The host's memory must be left alone until finish(), a blocking transfer or a later Marker's wait().
};

/// A point in a queue's commands, which the host can wait for.
class Marker {
 public:
  /// Returns when every command before the marker is done; at once for a default-constructed marker.
  void wait() const;

 private:
  friend class Queue;
  std::shared_ptr<_cl_event> event_;
};

/// Runs commands on one device, in order. Copies share the queue, and the last to be destroyed waits for its commands.
/// A range that lies outside its buffer is an InputError.
class Queue {
 public:
  /// A new queue.
  explicit Queue(const Device& device, Profiling profiling = Profiling::AsProcess);

  /// The device that it feeds.
  const Device& device() const;
  /// The `cl_command_queue`.
  RawQueue raw() const;

  /// Copies `bytes` from the host to `offset` bytes into a buffer.
  void write_bytes(const ByteBuffer& to, std::uint64_t offset, const void* from, std::uint64_t bytes,
                   Blocking blocking = Blocking::Yes) const;
  /// Copies `bytes` from `offset` bytes into a buffer to the host.
  void read_bytes(const ByteBuffer& from, std::uint64_t offset, void* to, std::uint64_t bytes,
                  Blocking blocking = Blocking::Yes) const;
  /// Repeats a pattern of 1, 2, 4... 128 bytes over a range, without waiting. Offset and length are whole patterns.
  void fill_bytes(const ByteBuffer& to, std::uint64_t offset, std::uint64_t bytes, const void* pattern,
                  std::size_t pattern_bytes) const;
  /// Copies between ranges that do not overlap, without waiting.
  void copy_bytes(const ByteBuffer& from, std::uint64_t from_offset, const ByteBuffer& to, std::uint64_t to_offset,
                  std::uint64_t bytes) const;
  /// Sets every byte to zero, without waiting.
  void clear(const ByteBuffer& buffer) const;

  /// A new buffer that holds `values`.
  template <class T>
  Buffer<T> upload(const std::vector<T>& values) const {
    Buffer<T> buffer(device(), values.size());
    write(buffer, values);
    return buffer;
  }
  /// Writes `values` to the elements from `first` on.
  template <class T>
  void write(const Buffer<T>& to, std::span<const std::type_identity_t<T>> values, std::uint64_t first = 0,
             Blocking blocking = Blocking::Yes) const {
    write_bytes(to, bytes_in<T>(first), values.data(), values.size_bytes(), blocking);
  }
  /// Fills `values` with the elements from `first` on.
  template <class T>
  void read(const Buffer<T>& from, std::span<std::type_identity_t<T>> values, std::uint64_t first = 0,
            Blocking blocking = Blocking::Yes) const {
    read_bytes(from, bytes_in<T>(first), values.data(), values.size_bytes(), blocking);
  }
  /// All of a buffer's elements.
  template <class T>
  std::vector<T> read(const Buffer<T>& from) const {
    std::vector<T> values(from.size());
    read(from, values);
    return values;
  }
  /// Sets `count` elements from `first` on, without waiting.
  template <class T>
  void fill(const Buffer<T>& to, const std::type_identity_t<T>& value, std::uint64_t first, std::uint64_t count) const {
    fill_bytes(to, bytes_in<T>(first), bytes_in<T>(count), &value, sizeof(T));
  }
  /// Sets every element, without waiting.
  template <class T>
  void fill(const Buffer<T>& to, const std::type_identity_t<T>& value) const {
    fill(to, value, 0, to.size());
  }
  /// Copies `count` elements, without waiting.
  template <class T>
  void copy(const Buffer<T>& from, std::uint64_t from_first, const Buffer<T>& to, std::uint64_t to_first,
            std::uint64_t count) const {
    copy_bytes(from, bytes_in<T>(from_first), to, bytes_in<T>(to_first), bytes_in<T>(count));
  }
  /// Copies all of `from` to the start of `to`, without waiting.
  void copy(const ByteBuffer& from, const ByteBuffer& to) const { copy_bytes(from, 0, to, 0, from.bytes()); }

  /// Marks the end of the commands so far, so that the host can wait for them while later ones keep the device busy.
  Marker mark() const;
  /// Sends the commands so far to the device.
  void flush() const;
  /// Waits for every command.
  void finish() const;

  /// Waits for every command, and returns the time of each kernel since the last call. Empty unless it profiles.
  Profile take_profile() const;

 private:
  struct State;
  friend class Kernel;

  // Saturates, so that an overflow is reported as a range outside the buffer.
  template <class T>
  static std::uint64_t bytes_in(std::uint64_t count) {
    return count > UINT64_MAX / sizeof(T) ? UINT64_MAX : count * sizeof(T);
  }
  bool profiles() const;
  void record(const std::string& kernel, RawEvent event) const;

  std::shared_ptr<State> state_;
};

}  // namespace shoal::opencl
