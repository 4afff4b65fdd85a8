#pragma once
// Weighing a filter's lines of descent where its particles are. The sums are exact, so the runs' lengths do not matter.

#include "backend/common/sifting.hpp"

namespace shoal {

// A filter's particles from the first on.
struct Strands {
  void append(const sifting::Strand& run);

  sifting::Strand joined = {};
};

}  // namespace shoal
