#pragma once
// A stretch of the current tape, taken off it and made a tape of its own.

#include "trace/recorder.hpp"

namespace shoal {

// On the new tape, a variable from before the stretch is the column `outer_variable | slot`.
inline constexpr std::uint32_t outer_variable = 1U << 31;

class TapeExtractor {
 public:
  // The stretch starts here.
  explicit TapeExtractor(Recorder& recorder);

  // It ends here. The new tape's outputs are `results`, from column 0, and the outer variables that it changes.
  Tape cut(const std::vector<Slot>& results, SourceLine where);

 private:
  Recorder& recorder_;
  std::size_t first_instruction_, first_array_;
  Slot first_slot_;
};

}  // namespace shoal
