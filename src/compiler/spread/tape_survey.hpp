#pragma once
// What split_tape() needs to know about a finished tape: which instructions matter, which values any part of the tape
// can compute again for itself, and which loops have passes that do not depend on each other.

#include <optional>

#include "trace/tape.hpp"

namespace shoal {

class TapeSurvey {
 public:
  // What a tape variable's value depends on. A value that depends on the particle cannot be computed again.
  enum class Source : std::uint8_t { Row, Filter, Particle };

  explicit TapeSurvey(const Tape& tape);

  // Whether a result or a check of the stage depends on the instruction. Every Begin and End is needed.
  bool is_needed(std::size_t at) const { return needed_[at]; }
  // What a value depends on. The number of a counted loop's pass counts as depending on the row.
  Source source(Slot slot) const { return sources_[slot]; }

  // The variable that a tape's number (a Slot) belongs to. An array that is indexed at run time counts as one variable,
  // and is identified by its first element.
  Slot variable_of(Slot slot) const { return arrays_[slot] == none ? slot : tape_.arrays[arrays_[slot]][0]; }
  // The elements of a variable: itself, unless it is an array.
  std::vector<Slot> elements(Slot variable) const;
  std::size_t size_of(Slot variable) const {
    return arrays_[variable] == none ? 1 : tape_.arrays[arrays_[variable]].size();
  }
  // Whether a variable is a WorkArray, whose elements have no numbers on the tape.
  bool is_work_array(Slot variable) const { return work_arrays_[variable]; }

  // Whether the region at `begin` is a loop of `count` passes that can run in any order. Each pass may change only its
  // own element of arrays of that length, and may not read the other elements of those arrays.
  bool has_independent_passes(std::size_t begin, std::size_t count) const;
  // Whether each of `positions` equals the number of the pass, in each of the `count` passes of the loop at `begin`.
  bool all_equal_pass(std::size_t begin, std::size_t count, const std::vector<Slot>& positions) const;

  // The filter input that each element of an array is, as in an array of parameters. It is empty for any other array.
  const std::vector<std::uint32_t>& filter_inputs_in(std::size_t array) const { return filter_inputs_[array]; }
  // Counts as depending on the particle each array of `size` elements that is computed from the filter's inputs. It is
  // then handed on, since otherwise each of the `size` passes of a loop would compute all of it again.
  void store_computed_arrays(std::size_t size);

 private:
  void find_needed();
  void find_sources();
  void find_constants();
  std::optional<double> value_of(const Instruction& at, const std::vector<double>& values) const;
  void find_filter_inputs();

  const Tape& tape_;
  std::vector<bool> needed_, work_arrays_;
  std::vector<Source> sources_;
  // For each tape variable, the array that it is an element of, if that is indexed.
  std::vector<std::uint32_t> arrays_;
  std::vector<std::uint32_t> writers_;  // For each tape variable, the number of instructions that may write it.
  // For each tape variable, its value if that is always the same, and otherwise NaN.
  std::vector<double> constants_;
  std::vector<std::vector<std::uint32_t>> filter_inputs_;  // See filter_inputs_in().
};

// Whether an instruction reads or writes the array `index`.
inline bool uses_array(const Instruction& at) { return at.op == Op::Load || writes_array(at.op); }

}  // namespace shoal
