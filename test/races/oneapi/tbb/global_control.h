#pragma once
// A stand-in for TBB's header: see task_arena.h.

#include <cstddef>

namespace tbb {

struct global_control {
  enum parameter { max_allowed_parallelism };
  static std::size_t active_value(parameter) { return 64; }
};

}  // namespace tbb
