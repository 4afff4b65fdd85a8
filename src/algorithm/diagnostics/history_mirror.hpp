#pragma once
// A copy on the CPU of a device's history, so that validate() can compare the values that a tick keeps there.

#include <shoal/backend/common/backend.hpp>

namespace shoal {

// A history's values: [column][slot][filter][particle].
using HistoryValues = std::vector<std::vector<double>>;

inline HistoryValues read_history(const History* history) {
  HistoryValues values;
  for (std::size_t column = 0; history != nullptr && column < history->shape.columns; ++column) {
    values.push_back(history->read_slots(column, history->slots));
  }
  return values;
}

// Makes a history hold `values`, by writing only the slots in which they differ from `held`.
inline void write_history(History* history, const HistoryValues& values, const HistoryValues& held = {}) {
  for (std::size_t column = 0; column < values.size(); ++column) {
    const std::size_t size = history->shape.filters * history->shape.particles;
    for (std::size_t slot = 0; slot < history->slots; ++slot) {
      const std::span own = std::span(values[column]).subspan(slot * size, size);
      if (held.empty() || !std::equal(own.begin(), own.end(), &held[column][slot * size])) {
        history->write(column, slot, own);
      }
    }
  }
}

}  // namespace shoal
