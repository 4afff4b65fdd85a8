#pragma once
// One buffer carries a script to the device and its outcome back, so that a run costs one write and one read.

#include <shoal/opencl/kernel.hpp>

#include "backend/common/fault.hpp"

namespace shoal::opencl {

namespace layout {
#include "backend/opencl/kernels/layout.inl"
}

class ScriptBuffer {
 public:
  ScriptBuffer(Queue queue, Precision precision, const Shape& shape)
      : queue_(std::move(queue)), precision_(precision), shape_(shape) {}

  // Packs a script and starts writing it to the device. `weighs` says which stages change the weights.
  void send(const Script& script, const BoundScript& bound, const std::vector<bool>& weighs, std::size_t monitors,
            const std::vector<Tally>& tallies);

  // Sets a kernel's SCRIPT_ARGUMENTS, which start at argument `first`, and returns the index of the next argument.
  std::size_t bind(Kernel& kernel, std::size_t first) const;

  // Waits for the kernels, and reads their outcome back.
  void receive();
  void receive_statuses(Blocking blocking);

  // The methods below read the host's copy of the outcome, so receive() must come first.
  void update(std::vector<Tally>& tallies, const Script& script) const;
  void fill(Records& records, const CompiledPlan& program, const Script& script) const;
  std::optional<Fault> fault() const;  // the earliest failed check, without the particle's columns or log weight
  bool resampled_last(std::size_t filter) const { return status(filter, layout::STATUS_RESAMPLES) != 0; }
  bool faulted(std::size_t filter) const { return status(filter, layout::STATUS_FAULT_PARTICLE) != UINT32_MAX; }
  double shift(std::size_t filter) const;

  const ByteBuffer& buffer() const { return buffer_; }
  std::uint64_t moments_at(std::size_t tick) const;

 private:
  template <class T>
  T* section(std::size_t which) {
    return reinterpret_cast<T*>(bytes_.data() + sections_[which]);
  }
  const std::byte* section(std::size_t which) const { return bytes_.data() + sections_[which]; }
  std::uint32_t status(std::size_t filter, std::size_t field) const;
  void lay_out(const Script& script, const BoundScript& bound);

  Queue queue_;
  Precision precision_;
  Shape shape_;
  ByteBuffer buffer_;
  std::vector<std::byte> bytes_;
  std::array<std::uint64_t, 8> sections_ = {};
  std::uint64_t inputs_end_ = 0, moments_start_ = 0, end_ = 0;
  std::size_t ticks_ = 0, monitors_ = 0;
};

}  // namespace shoal::opencl
