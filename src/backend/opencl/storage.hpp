#pragma once
// Buffers of reals on a device, in its working precision, which the host reads and writes as doubles.

#include <shoal/backend/common/backend.hpp>
#include <shoal/opencl/queue.hpp>

namespace shoal::opencl {

// Converts a count to the 32-bit integer that kernels take.
inline std::uint32_t narrowed(std::size_t count) { return static_cast<std::uint32_t>(count); }

void store_reals(std::span<const double> values, Precision precision, void* to);
double load_real(const void* from, std::size_t index, Precision precision);

// The padded length of a history's row. For few particles it is a power of two and not a whole block, which saves
// memory and still keeps vector stores aligned.
std::size_t compact_stride(std::size_t particles);

// Rows of one value for each particle, each padded to whole blocks or, if `compact`, to compact_stride().
class DeviceRows {
 public:
  DeviceRows() = default;
  DeviceRows(const Device& device, Precision precision, std::size_t rows, std::size_t particles, bool compact = false);

  std::vector<double> read(const Queue& queue, std::size_t first, std::size_t count) const;
  // These read or write consecutive values of [row][particle], from index `first`. Indices do not count the padding.
  void read_at(const Queue& queue, std::size_t first, std::span<double> values) const;
  void write_at(const Queue& queue, std::size_t first, std::span<const double> values) const;

  ByteBuffer buffer;
  std::size_t stride = 0;  // the distance between rows, in reals

 private:
  std::size_t offset_of(std::size_t place) const;
  template <class Value, class Visit>
  void for_pieces(std::size_t first, std::span<Value> values, const Visit& visit) const;

  Precision precision_ = Precision::Double;
  std::size_t particles_ = 0;
};

class DeviceHistory : public History {
 public:
  DeviceHistory(const Device& device, Precision precision, const Shape& shape, std::size_t slots);

  std::vector<double> read(std::size_t column, std::size_t slot) const override;
  std::vector<double> read_slots(std::size_t column, std::size_t count) const override;
  void write(std::size_t column, std::size_t slot, std::span<const double> values) override;

  const Queue queue;
  const Precision precision;
  const DeviceRows rows;
};

// Refuses a job unless its buffers fit: `total` values a particle, of which `largest` are in one buffer.
void check_room(const Device& device, Precision precision, const std::string& what, const Shape& shape, double total,
                double largest, bool compact = false);

}  // namespace shoal::opencl
