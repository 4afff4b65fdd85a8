#pragma once
// Lists of consecutive whole numbers, such as the columns that a step monitors.

#include <algorithm>
#include <numeric>
#include <vector>

namespace shoal {

// `count` numbers: `first`, `first` + 1, and so on.
template <class Index = std::size_t>
std::vector<Index> consecutive(std::size_t count, Index first = 0) {
  std::vector<Index> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

// The indices of `values`, from that of the largest to that of the smallest. Ties keep their order.
inline std::vector<std::size_t> descending_order(const std::vector<double>& values) {
  std::vector<std::size_t> order = consecutive(values.size());
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return values[i]; });
  return order;
}

}  // namespace shoal
