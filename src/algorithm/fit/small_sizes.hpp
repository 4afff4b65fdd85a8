#pragma once
// Specialising a loop for the small numbers of parameters that most models have.

#include <cstddef>
#include <type_traits>

namespace shoal::fit {

// Calls `work` with `size`, as a compile-time constant if it is from 1 to 4. A GPU waits while the host goes over
// thousands of chains, and the loops over their few parameters cost half as much once they are unrolled.
template <std::size_t tried = 1, class Work>
void with_size(std::size_t size, Work work) {
  if constexpr (tried > 4) {
    work(size);
  } else if (size == tried) {
    work(std::integral_constant<std::size_t, tried>());
  } else {
    with_size<tried + 1>(size, work);
  }
}

}  // namespace shoal::fit
