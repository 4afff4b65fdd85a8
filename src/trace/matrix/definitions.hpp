#pragma once
// Reaching definitions: for each variable of the current tape, the instruction that gave it its present value.

#include "trace/recorder.hpp"

namespace shoal {

class Definitions {
 public:
  // What one instruction wrote.
  struct Definition {
    double constant = 0;
    std::array<std::uint32_t, 3> operands = {none, none, none};  // The instructions that wrote its operands.
    std::uint8_t uses = 0;                                       // How many instructions read it, up to 255.
    bool is_constant = false;
    bool is_formula = false;  // It is plain arithmetic or a copy, and is certain to have run.
    bool varies = false;      // It may differ between the particles of a filter.
  };

  explicit Definitions(const Tape& tape);

  // The index of the instruction that last wrote a variable.
  std::uint32_t of(Slot slot) const { return latest_[slot]; }
  const Definition& operator[](std::uint32_t place) const { return all_[place]; }

  // Whether the instruction at `use` is certain to see the value written at `definition`. It is not if a loop that is
  // still open starts between them, since a later pass may see another value. Nor is it if a differentiated function
  // starts between them, since following the formula out of the function would bypass its argument.
  bool reaches(std::size_t definition, std::size_t use) const;
  // The index of the first unfinished loop after `definition`, if only such loops stop reaches() from holding at the
  // end of the tape.
  std::optional<std::size_t> loop_after(std::size_t definition) const;

 private:
  Definition define(const Instruction& instruction, std::size_t at, bool certain);

  const Tape& tape_;
  std::vector<Definition> all_;        // Indexed by instruction.
  std::vector<std::uint32_t> latest_;  // The instruction that last wrote each variable.
  std::vector<std::size_t> open_loops_;
  std::size_t derivative_;  // The first instruction of the function being differentiated, or 0.
};

}  // namespace shoal
