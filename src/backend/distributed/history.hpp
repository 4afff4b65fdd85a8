#pragma once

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
    return layout.gather(Population::all_filters, reader(column, slot));
  }

  void write(std::size_t column, std::size_t slot, std::span<const double> values) override {
    check_slot(*this, column, slot);
    check_access(shape, column, Population::all_filters, values);
    layout.scatter(Population::all_filters, values, writer(column, slot));
  }

  void fill(std::size_t column, std::size_t slot, std::span<const double> values) override {
    check_slot(*this, column, slot);
    check_fill(shape, column, Population::all_filters, values);
    layout.scatter_by_filter(Population::all_filters, values,
                             [&](std::size_t part, std::size_t, auto own) { parts[part]->fill(column, slot, own); });
  }

  void transfer(Archive& archive, std::size_t column, std::size_t slot) override {
    layout.transfer(archive, reader(column, slot), writer(column, slot));
  }

  const Layout layout;
  std::vector<std::unique_ptr<History>> parts;

 private:
  Layout::Write writer(std::size_t column, std::size_t slot) {
    return [=, this](std::size_t part, std::size_t, std::span<const double> values) {
      parts[part]->write(column, slot, values);
    };
  }

  Layout::Read reader(std::size_t column, std::size_t slot) const {
    return [=, this](std::size_t part, std::size_t) { return parts[part]->read(column, slot); };
  }
};

}  // namespace shoal::distributed
