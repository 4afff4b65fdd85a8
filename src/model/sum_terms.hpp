#pragma once
// The static analysis behind missing_values.hpp. It finds which of a method's values may depend on an observation, and
// which of those are terms of a sum that becomes a factor.

#include "model/missing_values.hpp"

namespace shoal {

struct SumTerms {
  // The kinds of summand in a value that reads no observation, as bits. A whole log_density() has none of them.
  enum Part : unsigned char { logarithm = 1, minus_logarithm = 2, other = 4 };

  SumTerms(const TapeSegment& segment, const RowSlots& row);

  bool is_exposed(Slot slot) const { return slot != none && exposed[slot]; }
  // Whether the instruction is missing(), or isnan() of a number of the row. Its result is never itself missing.
  bool tests_missing(const Instruction& at) const;
  // If the instruction multiplies or divides an operand by a value that reads no observation, that operand. Otherwise
  // `none`.
  Slot scaled_by(const Instruction& at) const;
  // The Part bits of an instruction's result, given that its operands read no observation.
  unsigned parts_of(const Instruction& at) const;

  SlotSet observed, previous;        // The observations of this row and of the previous one, and plain copies of them.
  SlotSet varying;                   // May differ between particles, or with the parameters.
  SlotSet exposed;                   // May depend on an observation.
  SlotSet summed;                    // Is exposed, and reaches a factor only through sums, scalings and choices.
  std::vector<unsigned char> parts;  // The Part bits of each value that reads no observation.
};

}  // namespace shoal
