#pragma once
// Checks of the arguments that every backend takes. Each throws an InputError that says what is wrong.

#include <shoal/backend/common/backend.hpp>

namespace shoal {

inline void require_input(bool condition, const char* message) {
  if (!condition) throw InputError(message);
}

// Refuses an empty batch, or a filter with too many particles.
void check_shape(const Shape& shape);
// Throws if `needed` bytes are more than `device` has `available`. `what` names the allocation in the message.
void check_memory(const std::string& what, const Shape& shape, double needed, double available,
                  const std::string& device);

struct FilterRange {
  std::size_t first, count;
};
// Checks the arguments of Population::read() and of write(), and gives the filters that they name.
FilterRange check_access(const Shape& shape, std::size_t column, std::size_t filter);
FilterRange check_access(const Shape& shape, std::size_t column, std::size_t filter, std::span<const double> values);
// These check the arguments of Population::read_at(), write_at(), fill() and squared_shares(), in that order.
void check_places(const Shape& shape, std::size_t column, std::size_t first, std::size_t count);
void check_written(const Shape& shape, std::size_t column, std::size_t first, std::span<const double> values);
void check_fill(const Shape& shape, std::size_t column, std::size_t filter, std::span<const double> values);
void check_families(const Shape& shape, const Families& families);

void check_slot(const History& history, std::size_t column, std::size_t slot);

// Checks the arguments of Population::copy_filters(). It returns only the last transfer into each filter, so that the
// copies can be made in any order.
std::vector<Population::Transfer> lasting_transfers(const Population& from, const Population& to,
                                                    std::span<const Population::Transfer> transfers);

}  // namespace shoal
