#pragma once
// A history that is shared among ranks, in the same layout as the population that writes it.

#include "backend/distributed/layout.hpp"

namespace shoal::distributed {

class DistributedHistory final : public History {
 public:
  DistributedHistory(const Backend& local, Layout layout, std::size_t slots)
      : History(layout.shape, slots), layout(std::move(layout)) {
    this->layout.ranks.run([&] {
      for (const Layout::Part& part : this->layout.parts)
        parts.push_back(local.history(this->layout.shape_of(part), slots));
    });
  }

  std::vector<double> read(std::size_t column, std::size_t slot) const override {
    check_slot(*this, column, slot);
    std::vector<double> values(shape.filters * shape.particles);
    layout.gather(0, values, reader(column, slot));
    return values;
  }

  void write(std::size_t column, std::size_t slot, std::span<const double> values) override {
    check_slot(*this, column, slot);
    check_access(shape, column, Population::all_filters, values);
    layout.for_held(layout.ranks.rank(), 0, values, writer(column, slot));
  }

  void fill(std::size_t column, std::size_t slot, std::span<const double> values) override {
    check_slot(*this, column, slot);
    check_fill(shape, column, Population::all_filters, values);
    for (std::size_t k = 0; k < parts.size(); ++k) {
      parts[k]->fill(column, slot, values.subspan(layout.parts[k].filters.first, layout.parts[k].filters.count));
    }
  }

  void transfer(Archive& archive, std::size_t column, std::size_t slot) override {
    if (archive.annex() == nullptr) return History::transfer(archive, column, slot);
    layout.transfer(archive, reader(column, slot), writer(column, slot));
  }

  const Layout layout;
  std::vector<std::unique_ptr<History>> parts;

 private:
  // Callbacks that write and read one column at one stored step. A history is always transferred a whole step at a
  // time, so they ignore the offset.
  Layout::Write writer(std::size_t column, std::size_t slot) {
    return [=, this](std::size_t part, std::size_t, auto values) { parts[part]->write(column, slot, values); };
  }

  Layout::Read reader(std::size_t column, std::size_t slot) const {
    return
        [=, this](std::size_t part, auto, auto to) { std::ranges::copy(parts[part]->read(column, slot), to.begin()); };
  }
};

}  // namespace shoal::distributed
