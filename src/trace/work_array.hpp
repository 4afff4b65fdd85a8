#pragma once
// Scratch arrays and loops for the library's own matrix computations. Indices and counts are not checked.

#include <functional>
#include <optional>

#include "trace/recorder.hpp"

namespace shoal {

// An array in each particle's memory, whose contents start undefined. Unlike a Vector, it takes the same room on the
// tape whatever its size: one tape variable stands for all of it, and each Load and Store has the size as its `value`.
// Copies of a WorkArray refer to the same memory.
class WorkArray {
 public:
  explicit WorkArray(std::size_t size);
  // An array that starts with these values.
  explicit WorkArray(const Vector& values);

  Real operator[](const Real& position) const;
  void set(const Real& position, const Real& value) const;
  // The present value of every element.
  Vector values() const;

 private:
  std::uint32_t index() const;

  std::size_t size_;
  std::shared_ptr<const std::vector<Real>> name_;  // One Real, which identifies the array on the tape.
  std::optional<std::size_t> derivative_;  // The start of the differentiated function in which it was made, if any.
};

// The size of a work array that the instruction reads or writes, or else 0.
inline std::uint32_t work_array_size(const Instruction& at) {
  return at.op == Op::Load || at.op == Op::Store ? static_cast<std::uint32_t>(at.value) : 0;
}

// As repeat(), for a count that is known to be valid and a body that draws nothing.
void for_each_index(const Real& count, const std::function<void(const Real&)>& body);

}  // namespace shoal
