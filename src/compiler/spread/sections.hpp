#pragma once
// Cuts a tape into sections at the loops whose passes can run side by side, and finds which variables each section must
// hand on to later ones.

#include <set>

#include "compiler/spread/tape_survey.hpp"

namespace shoal {

struct Section {
  enum class Kind {
    Serial,    // Instructions that one thread runs for each particle.
    Parallel,  // A loop whose passes are independent.
    Enclosing  // A branch or loop, such as that of substeps, that holds parallel loops and depends only on the row.
  };

  Kind kind = Kind::Serial;
  std::size_t first = 0, last = 0;  // Its instructions. Those of a branch or loop include its Begin and End.
  std::vector<Section> inner;       // The sections of an enclosing branch or loop.

  // These name only variables that depend on the particle: see TapeSurvey::variable_of().
  std::set<Slot> read;      // It may read a value that the variable had before.
  std::set<Slot> written;   // It may change the variable.
  std::set<Slot> replaced;  // It always sets every element.
  std::set<Slot> kept;      // It may change the variable, and a later section may read the new value.
};

// The sections of the whole tape, of which the first and last are serial. There are none unless some loop of `passes`
// independent passes has enough work in each pass to repay handing its variables on.
std::vector<Section> find_sections(const Tape& tape, const TapeSurvey& survey, std::size_t passes);

}  // namespace shoal
