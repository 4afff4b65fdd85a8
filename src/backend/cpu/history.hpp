#pragma once
// The values that stages keep from tick to tick. A slot usually holds one step.
//
// Each filter's values are [column][slot][particle]. Filters with very few particles are instead held in groups, as
// [slot][column][filter][particle]. A pack then reads whole vectors from one stream of memory, and threads that run
// different groups share no cache line.

#include <algorithm>

#include "backend/common/compiled_plan.hpp"
#include "backend/cpu/host.hpp"
#include "backend/cpu/kernels.hpp"
#include "backend/cpu/team.hpp"

namespace shoal::cpu {

template <class real>
class CpuHistory final : public History {
 public:
  static double bytes_for(const Shape& shape, std::size_t slots) {
    return static_cast<double>(sizeof(real)) * shape.columns * slots * shape.filters * shape.particles;
  }

  // The particles of all the filters in a group, at most.
  static constexpr std::size_t group_particles = cache_line / sizeof(real);

  CpuHistory(const Shape& shape, std::size_t slots, const Threads& threads)
      : History(shape, slots),
        group_(std::clamp<std::size_t>(group_particles / shape.particles, 1, shape.filters)),
        column_stride_(group_ > 1 ? group_ * shape.particles : slots * shape.particles),
        slot_stride_(group_ > 1 ? shape.columns * column_stride_ : shape.particles) {
    const std::size_t size = start_of((shape.filters + group_ - 1) / group_ * group_) + granule;
    values_ = allocate<real>(size);
    threads.clear(values_.get(), size * sizeof(real));
  }

  std::vector<double> read(std::size_t column, std::size_t slot) const override {
    check_slot(*this, column, slot);
    std::vector<double> values(shape.filters * shape.particles);
    for (std::size_t filter = 0; filter < shape.filters; ++filter)
      std::copy_n(at(column, slot, filter), shape.particles, &values[filter * shape.particles]);
    return values;
  }

  void write(std::size_t column, std::size_t slot, std::span<const double> values) override {
    check_slot(*this, column, slot);
    check_access(shape, column, Population::all_filters, values);
    for (std::size_t filter = 0; filter < shape.filters; ++filter)
      std::copy_n(&values[filter * shape.particles], shape.particles, at(column, slot, filter));
  }

  real* at(std::size_t column, std::size_t slot, std::size_t filter) const {
    return values_.get() + column * column_stride_ + slot * slot_stride_ + start_of(filter);
  }
  // How far a filter's values lie after the first filter's, in any column and slot.
  std::size_t start_of(std::size_t filter) const {
    return (filter / group_ * group_ * shape.columns * slots + filter % group_) * shape.particles;
  }
  std::size_t slot_stride() const { return slot_stride_; }

 private:
  std::size_t group_, column_stride_, slot_stride_;
  Memory<real> values_;
};

}  // namespace shoal::cpu
