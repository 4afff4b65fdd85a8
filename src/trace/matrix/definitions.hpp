#pragma once
// How each variable on the current tape came by the value that it has now.

#include "trace/recorder.hpp"

namespace shoal {

class Definitions {
 public:
  // What one instruction wrote.
  struct Definition {
    double constant = 0;
    std::array<std::uint32_t, 3> operands = {none, none, none};  // the places of their definitions
    std::uint8_t uses = 0;                                       // it stops counting at 255
    bool is_constant = false;
    bool is_formula = false;  // plain arithmetic, or a copy, that is certain to have run
    bool varies = false;      // between the particles of a filter
  };

  explicit Definitions(const Tape& tape);

  // The place of the instruction that last wrote a slot.
  std::uint32_t of(Slot slot) const { return latest_[slot]; }
  const Definition& operator[](std::uint32_t place) const { return all_[place]; }

  // Whether an instruction at `use` is certain to see what the one at `definition` wrote. It is not if a loop that is
  // still open starts between them, since a later pass may see something else. Nor may a formula be followed out of a
  // differentiated function, whose argument would be lost.
  bool reaches(std::size_t definition, std::size_t use) const;
  // Where the first open loop after `definition` starts, if only loops keep it from reaching the end of the tape.
  std::optional<std::size_t> loop_after(std::size_t definition) const;

 private:
  Definition define(const Instruction& instruction, std::size_t at, bool certain);

  const Tape& tape_;
  std::vector<Definition> all_;        // by instruction
  std::vector<std::uint32_t> latest_;  // by slot
  std::vector<std::size_t> open_loops_;
  std::size_t derivative_;  // where a differentiated function starts, or 0
};

}  // namespace shoal
