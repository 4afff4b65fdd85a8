#pragma once
/// \file
/// \ingroup opencl
/// What a kernel takes, and what may be passed to it.

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include "shoal/opencl/buffer.hpp"
#include "shoal/support/precision.hpp"

namespace shoal::opencl {

/// OpenCL C's scalar types. `Other` stands for vectors, structs, typedef names and untyped buffers.
enum class ValueType : std::uint8_t {
  Char,    ///< `std::int8_t`
  UChar,   ///< `std::uint8_t`
  Short,   ///< `std::int16_t`
  UShort,  ///< `std::uint16_t`
  Int,     ///< `std::int32_t`
  UInt,    ///< `std::uint32_t`
  Long,    ///< `std::int64_t`
  ULong,   ///< `std::uint64_t`
  Float,   ///< `float`
  Double,  ///< `double`
  Other    ///< Anything else.
};

/// The type's name in OpenCL C.
const char* name_of(ValueType type);

/// The OpenCL C type that matches a host type.
template <class T>
constexpr ValueType value_type_of() {
  using enum ValueType;
  if constexpr (std::is_integral_v<T>) {
    if (std::is_signed_v<T>) return sizeof(T) == 1 ? Char : sizeof(T) == 2 ? Short : sizeof(T) == 4 ? Int : Long;
    return sizeof(T) == 1 ? UChar : sizeof(T) == 2 ? UShort : sizeof(T) == 4 ? UInt : ULong;
  }
  return std::is_same_v<T, float> ? Float : std::is_same_v<T, double> ? Double : Other;
}

/// How an argument reaches a kernel.
enum class Passing : std::uint8_t {
  Value,   ///< By value.
  Buffer,  ///< As a `global` or `constant` pointer.
  Local,   ///< As a `local` pointer.
  Unknown  ///< The driver does not say.
};

/// One argument, as the kernel declares it.
struct ArgumentInfo {
  std::string name;                    ///< Its name; empty if the driver does not say.
  std::string type_name;               ///< As declared, without qualifiers: "uint", "float*".
  Passing passing = Passing::Unknown;  ///< Value, buffer or local memory.
  ValueType type = ValueType::Other;   ///< The type of the value, or of what is pointed to.
};

/// Passed for a `local` pointer.
struct LocalMemory {
  std::size_t bytes;  ///< How much each work-group gets.
};

/// A number passed as `float` or as `double`, as chosen at run time.
struct RealValue {
  double value;         ///< The number.
  Precision precision;  ///< The type that the kernel takes it as.
};

/// Refers to whatever is passed to a kernel, for the length of that call.
class Argument {
 public:
  /// A number, vector or struct. It must have the kernel's own type: an `int` is not a `uint`.
  template <class T>
  requires(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !std::is_same_v<T, bool>)
      Argument(const T& value)
      : passing_(Passing::Value), type_(value_type_of<T>()), bytes_(sizeof(T)), value_(&value) {}
  /// A `float` or a `double`.
  Argument(const RealValue& real)
      : passing_(Passing::Value),
        type_(real.precision == Precision::Double ? ValueType::Double : ValueType::Float),
        bytes_(bytes_of(real.precision)),
        value_(real.precision == Precision::Double ? &real.value : nullptr),
        narrowed_(static_cast<float>(real.value)) {}
  /// A buffer for a pointer to `T`.
  template <class T>
  Argument(const Buffer<T>& buffer) : passing_(Passing::Buffer), type_(value_type_of<T>()), buffer_(&buffer) {}
  /// A buffer for a pointer to anything.
  Argument(const ByteBuffer& buffer) : passing_(Passing::Buffer), buffer_(&buffer) {}
  /// Local memory.
  Argument(const LocalMemory& memory) : passing_(Passing::Local), bytes_(memory.bytes) {}

 private:
  friend class Kernel;
  Passing passing_;
  ValueType type_ = ValueType::Other;
  std::size_t bytes_ = 0;
  const void* value_ = nullptr;
  const ByteBuffer* buffer_ = nullptr;
  float narrowed_ = 0;
};

}  // namespace shoal::opencl
