#pragma once
/// \file
/// \ingroup opencl
/// Memory on a device. A Queue reads and writes it.

#include <cstdint>
#include <memory>
#include <type_traits>

#include "shoal/opencl/device.hpp"

namespace shoal::opencl {

/// Untyped, uninitialised device memory, which fits a kernel's pointer of any type. Copies share the memory.
class ByteBuffer {
 public:
  /// An empty buffer, which a kernel sees as a null pointer.
  ByteBuffer() = default;
  /// Room for `count` elements of `element_bytes` each. More than the device allows is an InputError.
  ByteBuffer(const Device& device, std::uint64_t count, std::uint64_t element_bytes = 1);

  /// Its size.
  std::uint64_t bytes() const { return bytes_; }
  /// The `cl_mem`, null when the buffer is empty.
  RawBuffer raw() const { return memory_.get(); }
  /// The context that it belongs to, null when the buffer is empty.
  RawContext context() const { return context_; }

 private:
  std::shared_ptr<_cl_mem> memory_;
  RawContext context_ = nullptr;
  std::uint64_t bytes_ = 0;
};

/// An array of `T` on a device. Copies share the memory.
template <class T>
class Buffer : public ByteBuffer {
  static_assert(std::is_trivially_copyable_v<T>, "a Buffer's elements are copied as bytes");

 public:
  /// An empty buffer.
  Buffer() = default;
  /// Room for `size` elements, uninitialised.
  Buffer(const Device& device, std::uint64_t size) : ByteBuffer(device, size, sizeof(T)) {}

  /// The number of elements.
  std::uint64_t size() const { return bytes() / sizeof(T); }
};

}  // namespace shoal::opencl
