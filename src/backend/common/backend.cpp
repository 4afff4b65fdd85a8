// The methods of History, Population and Backend that a backend need not write for itself.

#include <algorithm>
#include <cmath>
#include <shoal/backend/common/backend.hpp>
#include <shoal/support/archive.hpp>

#include "backend/common/checks.hpp"

namespace shoal {
namespace {

std::vector<double> each_repeated(std::span<const double> values, std::size_t times) {
  std::vector<double> all;
  all.reserve(values.size() * times);
  for (const double value : values) all.insert(all.end(), times, value);
  return all;
}

}  // namespace

double Tally::log_z() const { return collapsed_at ? -INFINITY : log_z_parts[2] + log_z_parts[1] + log_z_parts[0]; }

std::vector<double> History::read_slots(std::size_t column, std::size_t count) const {
  std::vector<double> all;
  for (std::size_t slot = 0; slot < count; ++slot) {
    const std::vector<double> values = read(column, slot);
    all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

void History::fill(std::size_t column, std::size_t slot, std::span<const double> values) {
  write(column, slot, each_repeated(values, shape.particles));
}

void History::transfer(Archive& archive, std::size_t column, std::size_t slot) {
  std::vector<double> values =
      archive.reading() ? std::vector<double>(shape.filters * shape.particles) : read(column, slot);
  archive.bulk(values);
  if (archive.reading()) write(column, slot, values);
}

std::vector<double> Population::read(std::size_t column, std::size_t filter) const {
  const FilterRange range = check_access(shape, column, filter);
  std::vector<double> values(range.count * shape.particles);
  read_at(column, range.first * shape.particles, values);
  return values;
}

void Population::write(std::size_t column, std::span<const double> values, std::size_t filter) {
  write_at(column, check_access(shape, column, filter, values).first * shape.particles, values);
}

void Population::fill(std::size_t column, std::span<const double> values, std::size_t filter) {
  write(column, each_repeated(values, shape.particles), filter);
}

void Population::run_kernel(const KernelCode& code, std::uint32_t, const Script&) {
  throw InputError("the step " + code.name + " is an OpenCL kernel, so it needs an OpenCL device");
}

std::vector<double> Population::head(std::size_t count) const {
  count = std::min(count, shape.particles);
  std::vector<double> values(shape.columns * count);
  for (std::size_t k = 0; k < shape.columns; ++k) read_at(k, 0, std::span(values).subspan(k * count, count));
  return values;
}

void Population::transfer(Archive& archive, std::size_t column) {
  const std::size_t total = shape.filters * shape.particles;
  std::vector<double> piece;
  for (std::size_t first = 0; first < total; first += piece.size()) {
    piece.resize(std::min(Archive::piece_size, total - first));
    if (!archive.reading()) read_at(column, first, piece);
    archive.bulk(piece);
    if (archive.reading()) write_at(column, first, piece);
  }
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the overrides keep the slice
std::unique_ptr<Population> Backend::slice(std::shared_ptr<Slice>) const {
  throw InputError("a filter cannot be split among ranks on " + name());
}

}  // namespace shoal
