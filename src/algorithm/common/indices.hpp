#pragma once
// Lists of consecutive whole numbers, such as the columns that a step monitors.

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

}  // namespace shoal
