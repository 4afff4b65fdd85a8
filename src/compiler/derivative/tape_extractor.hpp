#pragma once
// Removes the latest instructions from the current tape, and makes them a tape of their own.

#include "trace/recorder.hpp"

namespace shoal {

// The new tape reads and writes a variable that was declared earlier as a column, whose number is the variable's with
// this bit set.
inline constexpr std::uint32_t outer_variable = 1U << 31;

class TapeExtractor {
 public:
  // The part to extract starts at the present end of the tape.
  explicit TapeExtractor(Recorder& recorder);

  // Extracts everything recorded since the constructor ran. The new tape's outputs are `results`, from column 0, and
  // the earlier variables that it changes.
  Tape cut(const std::vector<Slot>& results, SourceLine where);

 private:
  Recorder& recorder_;
  std::size_t first_instruction_, first_array_;
  Slot first_slot_;
};

}  // namespace shoal
