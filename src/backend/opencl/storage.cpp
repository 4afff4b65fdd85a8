#include "backend/opencl/storage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "backend/common/compiled_plan.hpp"

namespace shoal::opencl {

void store_reals(std::span<const double> values, Precision precision, void* to) {
  if (precision == Precision::Double) {
    std::ranges::copy(values, static_cast<double*>(to));
  } else {
    std::ranges::transform(values, static_cast<float*>(to), [](double x) { return static_cast<float>(x); });
  }
}

double load_real(const void* from, std::size_t index, Precision precision) {
  const auto load = [&](auto value) {
    std::memcpy(&value, static_cast<const std::byte*>(from) + index * sizeof value, sizeof value);
    return static_cast<double>(value);
  };
  return precision == Precision::Double ? load(0.0) : load(0.0F);
}

std::size_t compact_stride(std::size_t particles) { return std::min(std::bit_ceil(particles), padded(particles)); }

DeviceRows::DeviceRows(const Device& device, Precision precision, std::size_t rows, std::size_t particles, bool compact)
    : stride(compact ? compact_stride(particles) : padded(particles)), precision_(precision), particles_(particles) {
  if (rows > 0) buffer = ByteBuffer(device, rows * stride, bytes_of(precision));
}

std::size_t DeviceRows::offset_of(std::size_t place) const {
  return (place / particles_ * stride + place % particles_) * bytes_of(precision_);
}

// Divides a transfer into pieces, and calls visit(first, values, bytes on the device) for each. The host may have no
// room to convert a large population all at once.
template <class Value, class Visit>
void DeviceRows::for_pieces(std::size_t first, std::span<Value> values, const Visit& visit) const {
  const std::size_t most = (std::size_t{1} << 20) * particles_ / stride;
  for (std::size_t done = 0; done < values.size(); done += most) {
    const std::size_t start = first + done, count = std::min(most, values.size() - done);
    visit(start, values.subspan(done, count), offset_of(start + count - 1) + bytes_of(precision_) - offset_of(start));
  }
}

void DeviceRows::read_at(const Queue& queue, std::size_t first, std::span<double> values) const {
  std::vector<std::byte> bytes;
  for_pieces(first, values, [&](std::size_t start, std::span<double> piece, std::size_t size) {
    const std::size_t offset = offset_of(start);
    if (precision_ == Precision::Double && size == piece.size_bytes()) {
      return queue.read_bytes(buffer, offset, piece.data(), size);
    }
    bytes.resize(size);
    queue.read_bytes(buffer, offset, bytes.data(), size);
    for_rows(particles_, start, piece, [&](std::size_t row, std::size_t place, std::span<double> own) {
      const std::byte* from = &bytes[offset_of(row * particles_ + place) - offset];
      for (std::size_t i = 0; i < own.size(); ++i) own[i] = load_real(from, i, precision_);
    });
  });
}

void DeviceRows::write_at(const Queue& queue, std::size_t first, std::span<const double> values) const {
  std::vector<std::byte> bytes;
  for_pieces(first, values, [&](std::size_t start, std::span<const double> piece, std::size_t size) {
    const std::size_t offset = offset_of(start);
    if (precision_ == Precision::Double && size == piece.size_bytes()) {
      return queue.write_bytes(buffer, offset, piece.data(), size);
    }
    bytes.resize(size);
    std::memset(bytes.data(), 0, size);
    for_rows(particles_, start, piece, [&](std::size_t row, std::size_t place, std::span<const double> own) {
      store_reals(own, precision_, &bytes[offset_of(row * particles_ + place) - offset]);
    });
    queue.write_bytes(buffer, offset, bytes.data(), size);
  });
}

std::vector<double> DeviceRows::read(const Queue& queue, std::size_t first, std::size_t count) const {
  std::vector<double> values(count * particles_);
  read_at(queue, first * particles_, values);
  return values;
}

DeviceHistory::DeviceHistory(const Device& device, Precision precision, const Shape& shape, std::size_t slots)
    : History(shape, slots),
      queue(device),
      precision(precision),
      rows(device, precision, shape.columns * slots * shape.filters, shape.particles, true) {}

std::vector<double> DeviceHistory::read(std::size_t column, std::size_t slot) const {
  check_slot(*this, column, slot);
  return rows.read(queue, (column * slots + slot) * shape.filters, shape.filters);
}

std::vector<double> DeviceHistory::read_slots(std::size_t column, std::size_t count) const {
  if (count > 0) check_slot(*this, column, count - 1);
  return rows.read(queue, column * slots * shape.filters, count * shape.filters);
}

void DeviceHistory::write(std::size_t column, std::size_t slot, std::span<const double> values) {
  check_slot(*this, column, slot);
  check_access(shape, column, Population::all_filters, values);
  rows.write_at(queue, (column * slots + slot) * values.size(), values);
}

void check_room(const Device& device, Precision precision, const std::string& what, const Shape& shape, double total,
                double largest, bool compact) {
  check_shape(shape);
  const double row =
      static_cast<double>(shape.filters) *
      static_cast<double>((compact ? compact_stride(shape.particles) : padded(shape.particles)) * bytes_of(precision));
  check_memory(what, shape, total * row, static_cast<double>(device.global_memory()), device.name());
  check_memory(what, shape, largest * row, static_cast<double>(device.max_allocation()),
               fmt::format("a single buffer on {}", device.name()));
}

}  // namespace shoal::opencl
