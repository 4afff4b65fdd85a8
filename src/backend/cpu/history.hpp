#pragma once
// The values that stages keep from tick to tick, laid out as [column][slot][filter][particle]. A slot usually holds one
// step.

#include <algorithm>

#include "backend/common/compiled_plan.hpp"
#include "backend/cpu/host.hpp"
#include "backend/cpu/team.hpp"

namespace shoal::cpu {

template <class real>
class CpuHistory final : public History {
 public:
  static double bytes_for(const Shape& shape, std::size_t slots) {
    return static_cast<double>(sizeof(real)) * shape.columns * slots * shape.filters * shape.particles;
  }

  CpuHistory(const Shape& shape, std::size_t slots, const Threads& threads)
      : History(shape, slots), values_(allocate<real>(shape.columns * slots * slot_size())) {
    threads.clear(values_.get(), shape.columns * slots * slot_size() * sizeof(real));
  }

  std::vector<double> read(std::size_t column, std::size_t slot) const override {
    check_slot(*this, column, slot);
    return {at(column, slot, 0), at(column, slot, 0) + slot_size()};
  }

  void write(std::size_t column, std::size_t slot, std::span<const double> values) override {
    check_slot(*this, column, slot);
    check_access(shape, column, Population::all_filters, values);
    std::copy(values.begin(), values.end(), at(column, slot, 0));
  }

  real* at(std::size_t column, std::size_t slot, std::size_t filter) const {
    return values_.get() + (column * slots + slot) * slot_size() + filter * shape.particles;
  }

 private:
  std::size_t slot_size() const { return shape.filters * shape.particles; }

  Memory<real> values_;
};

}  // namespace shoal::cpu
