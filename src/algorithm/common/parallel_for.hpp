#pragma once
// A parallel loop on the host, for summarising draws.

#include <cstddef>
#include <functional>

namespace shoal {

// Calls `work` with each number below `count`, on up to `threads` threads. With 0 threads it uses the caller's alone.
void parallel_for(std::size_t count, std::size_t threads, const std::function<void(std::size_t)>& work);

}  // namespace shoal
