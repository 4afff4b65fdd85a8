#pragma once
// Works out the time within a move at which a substep or a solver reads a covariate.

#include "trace/substep_scope.hpp"
#include "trace/tape_segment.hpp"

namespace shoal::detail {

struct TimeInMove {
  Real elapsed;  // The time since the move began.
  Bool known;    // Whether that time could be worked out. If not, `elapsed` is meaningless.
};

// The time of `substep` within the move that starts at `from` and lasts `gap`. `outside` is the scope that was current
// when the move began. The time is known if the substep's interval spans the whole move or the whole enclosing substep,
// or if the interval was given a start that lies within the move.
TimeInMove time_in_move(const SubstepScope& substep, const SubstepScope* outside, const Real& from, const Real& gap);

// Replaces the code traced since `start` by the checks that say whether a covariate's time is known: those tagged
// RowRule, and those tagged InLoop that are inside a loop over time. It keeps only the checks that depend on the row
// alone. `row` and `times` are the tape variables that hold the row, and the move's start and end.
void keep_covariate_time_rules(TapePlace start, const std::vector<Slot>& row, const std::vector<Slot>& times);

}  // namespace shoal::detail
