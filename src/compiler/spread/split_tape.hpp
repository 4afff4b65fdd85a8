#pragma once
// Splits a stage at its loops of independent passes, so that each pass of each particle can have a thread of its own.
//
// A batch with one filter for each pass runs the middle of the stage, one section in each tick. All those filters share
// a history, through which the sections hand on the variables that depend on the particle. Each section computes the
// other values again. The host runs the loops and branches around the sections, whose counts depend only on the row.
//
// No tick may recall what it keeps. So a variable that the middle changes has three copies in the history: the one that
// the first section keeps, and two that take turns. The first stays as it is, so that the middle can be run again.

#include <memory>
#include <optional>

#include "trace/tape.hpp"

namespace shoal {

struct SplitTape {
  // A variable that the middle of the stage changes.
  struct Variable {
    std::size_t first_slot, size;  // Its copies lie one after another in the history.
  };

  // One section of the middle or, if it has a `count`, a branch or loop around several.
  struct Item {
    std::size_t part = 0;               // The section's index in `parts`.
    std::vector<std::size_t> changes;   // The indices in `variables` of those that the section keeps.
    std::shared_ptr<const Tape> count;  // Sets column 0 to the number of times that `inner` runs.
    std::vector<Item> inner;
  };

  // `before` is the start of the stage, with its own inputs. The other tapes have more row inputs in front of the
  // stage's: see pass_input(), read_input() and write_input(). `after` is the end of the stage, and sets its results.
  std::shared_ptr<const Tape> before, after;
  std::vector<std::shared_ptr<const Tape>> parts;
  // The parts' filter inputs are the number of their pass, and then these. Each lists the stage's filter input that it
  // stands for in each pass, or only one if that is the same in all.
  std::vector<std::vector<std::uint32_t>> filter_inputs;
  std::vector<Item> items;
  std::vector<Variable> variables;
  std::size_t slots = 0;  // How many values it keeps in the history for each particle.

  // The row inputs that say where in the history to read a variable, and where to write it.
  static std::size_t read_input(std::size_t variable) { return 2 * variable; }
  static std::size_t write_input(std::size_t variable) { return 2 * variable + 1; }
  // The row input that gives the pass of the enclosing loop at a depth, counted from 0.
  std::size_t pass_input(std::size_t depth) const { return 2 * variables.size() + depth; }
  std::size_t added_inputs = 0;
};

// Splits a tape at its loops of `passes` independent passes, if that is possible and they have enough work to repay it.
// The tapes use the history's slots from `first_slot` on, in `column`.
std::optional<SplitTape> split_tape(const Tape& tape, std::size_t passes, std::size_t column, std::size_t first_slot);

}  // namespace shoal
