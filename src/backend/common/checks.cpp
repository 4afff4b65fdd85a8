#include "backend/common/checks.hpp"

#include <fmt/core.h>

#include <cfloat>

namespace shoal {

void check_shape(const Shape& shape) {
  require_input(shape.particles > 0, "the number of particles must be at least 1");
  require_input(shape.filters > 0, "the number of filters must be at least 1");
  if (shape.particles > max_particles) {
    throw InputError(fmt::format("{} particles are past the limit of {} in a filter", shape.particles, max_particles));
  }
}

void check_memory(const std::string& what, const Shape& shape, double needed, double available,
                  const std::string& device) {
  if (needed <= available) return;
  throw InputError(fmt::format(
      "{} of {}{} particles with {} values each needs {:.0f} bytes ({:.3g} GiB), but {} has {:.0f} ({:.3g} GiB) "
      "available: use fewer particles{}, or single precision",
      what, shape.filters == 1 ? "" : fmt::format("{} filters of ", shape.filters), shape.particles, shape.columns,
      needed, needed / 0x1p30, device, available, available / 0x1p30,
      shape.filters == 1 ? "" : " or filters (replicates, chains, starts or draws)"));
}

FilterRange check_access(const Shape& shape, std::size_t column, std::size_t filter) {
  require_input(column < shape.columns || column == Population::log_weights, "there is no such column");
  require_input(filter < shape.filters || filter == Population::all_filters, "there is no such filter");
  return filter == Population::all_filters ? FilterRange{0, shape.filters} : FilterRange{filter, 1};
}

FilterRange check_access(const Shape& shape, std::size_t column, std::size_t filter, std::span<const double> values) {
  const FilterRange range = check_access(shape, column, filter);
  if (values.size() != range.count * shape.particles) {
    throw InputError(
        fmt::format("{} values were given for {} particles", values.size(), range.count * shape.particles));
  }
  check_written(shape, column, range.first * shape.particles, values);
  return range;
}

void check_places(const Shape& shape, std::size_t column, std::size_t first, std::size_t count) {
  const std::size_t total = check_access(shape, column, Population::all_filters).count * shape.particles;
  require_input(first <= total && count <= total - first, "there are no such particles");
}

void check_written(const Shape& shape, std::size_t column, std::size_t first, std::span<const double> values) {
  check_places(shape, column, first, values.size());
  for (std::size_t i = 0; column == Population::log_weights && i < values.size(); ++i) {
    if (values[i] <= FLT_MAX) continue;
    throw InputError(fmt::format("particle {}: a log weight must be a number below 3.4e38, but it is {}",
                                 (first + i) % shape.particles, values[i]));
  }
}

void check_fill(const Shape& shape, std::size_t column, std::size_t filter, std::span<const double> values) {
  check_access({shape.filters, 1, shape.columns}, column, filter, values);
}

void check_families(const Shape& shape, const Families& families) {
  require_input(shape.filters == 1 && families.starts.size() == (shape.particles + 31) / 32,
                "families need a batch of one filter, with the number of particles that they were founded on");
}

void check_slot(const History& history, std::size_t column, std::size_t slot) {
  require_input(column < history.shape.columns && slot < history.slots, "the history has no such column or slot");
}

std::vector<Population::Transfer> lasting_transfers(const Population& from, const Population& to,
                                                    std::span<const Population::Transfer> transfers) {
  require_input(&from != &to && typeid(from) == typeid(to) && from.shape.particles == to.shape.particles &&
                    from.shape.columns == to.shape.columns,
                "filters are copied between two populations of the same backend, particles and columns");
  std::vector<Population::Transfer> lasting(to.shape.filters, {SIZE_MAX, 0});
  for (const Population::Transfer& transfer : transfers) {
    require_input(transfer.from < from.shape.filters && transfer.to < to.shape.filters, "there is no such filter");
    lasting[transfer.to] = transfer;
  }
  std::erase_if(lasting, [](const Population::Transfer& transfer) { return transfer.from == SIZE_MAX; });
  return lasting;
}

}  // namespace shoal
