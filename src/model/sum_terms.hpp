#pragma once
// What can be told of a method's values from its tape alone: which may depend on an observation, and which of those are
// added up to make a factor.

#include "model/missing_values.hpp"

namespace shoal {

struct SumTerms {
  // What a term that reads no observation holds, as a set of bits. A whole log_density() is none of these.
  enum Part : unsigned char { logarithm = 1, minus_logarithm = 2, other = 4 };

  SumTerms(const TapeSegment& segment, const RowSlots& row);

  bool is_exposed(Slot slot) const { return slot != none && exposed[slot]; }
  // Whether the instruction is missing(), or isnan() of a number of the row. Its result is never itself missing.
  bool tests_missing(const Instruction& at) const;
  // The operand that a product or quotient scales by something that reads no observation; otherwise `none`.
  Slot scaled_by(const Instruction& at) const;
  // Those of its result, if its operands read no observation.
  unsigned parts_of(const Instruction& at) const;

  SlotSet observed, previous;        // the observations of this row and of the last, and plain copies of them
  SlotSet varying;                   // may differ between particles, or with the parameters
  SlotSet exposed;                   // may depend on an observation
  SlotSet summed;                    // exposed, and reaches a factor by sums, scalings and choices alone
  std::vector<unsigned char> parts;  // by slot, for those that are not exposed
};

}  // namespace shoal
