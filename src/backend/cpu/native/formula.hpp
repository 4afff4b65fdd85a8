#pragma once
// A chain in the form that machine code is made from: values in single assignment for one vector of particles, with
// each comparison folded into the selection or check that reads it. Nothing here depends on an instruction set.

#include <functional>
#include <span>

#include "backend/cpu/code.hpp"

namespace shoal::cpu {

using Term = std::uint32_t;  // a value of one chain

struct Comparison {
  Act act;  // Less, LessEqual, Equal or NotEqual
  Term a, b;
  bool negated = false;
};

// A condition: the conjunction of some comparisons, or its negation.
struct Test {
  std::vector<Comparison> all;
  bool negated = false;
};

struct Formula {
  // The operation. Besides arithmetic, it may be Store (to the address `place`), Output (to the column `place`), Weigh,
  // or RequireEqual, which requires `test` to hold unless the scalar at `place` is 0. Select gives in[0] where `test`
  // holds.
  Act act;
  Term out = none;
  std::array<Term, 3> in = {none, none, none};
  Test test;
  std::uint32_t place = 0;

  template <class Visit>
  void for_reads(const Visit& visit) const {
    for (const Comparison& comparison : test.all) visit(comparison.a), visit(comparison.b);
    for (const Term term : in) {
      if (term != none) visit(term);
    }
  }
};

struct Formulas {
  struct Source {
    std::uint32_t address = none;  // the offset in Tile::memory of a value that is an input of the chain
    bool scalar = false;
    bool never_nan = false;
  };

  std::vector<Source> terms;
  std::vector<Formula> list;
};

// Converts a chain's operations to Formulas. `address_of` gives a value's offset in Tile::memory, or `none` if nothing
// outside the chain reads it.
Formulas formulas_of(std::span<const TileOp> links, const Listing& listing,
                     const std::function<std::uint32_t(std::uint32_t)>& address_of);

}  // namespace shoal::cpu
