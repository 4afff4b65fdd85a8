#pragma once
// Buffers of reals on a device, in its working precision, which the host reads and writes as doubles.

#include <shoal/backend/common/backend.hpp>
#include <shoal/opencl/queue.hpp>

namespace shoal::opencl {

// A count as a kernel takes it.
inline std::uint32_t narrowed(std::size_t count) { return static_cast<std::uint32_t>(count); }

void store_reals(std::span<const double> values, Precision precision, void* to);
double load_real(const void* from, std::size_t index, Precision precision);

// A history's rows are shorter than a block where they can be: a power of two keeps a run's stores aligned.
std::size_t compact_stride(std::size_t particles);

// Rows of one value for each particle, each padded to whole blocks or, if `compact`, to compact_stride().
class DeviceRows {
 public:
  DeviceRows() = default;
  DeviceRows(const Device& device, Precision precision, std::size_t rows, std::size_t particles, bool compact = false);

  std::vector<double> read(const Queue& queue, std::size_t first, std::size_t count) const;
  // Read or write consecutive values from place `first` of [row][particle], counted without the padding.
  void read_at(const Queue& queue, std::size_t first, std::span<double> values) const;
  void write_at(const Queue& queue, std::size_t first, std::span<const double> values) const;

  ByteBuffer buffer;
  std::size_t stride = 0;  // from one row to the next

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
