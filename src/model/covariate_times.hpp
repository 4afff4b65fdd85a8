#pragma once
// At which moment of a move a covariate is read.

#include "trace/substep_scope.hpp"
#include "trace/tape_segment.hpp"

namespace shoal::detail {

struct TimeInMove {
  Real elapsed;  // since the move began
  Bool known;    // otherwise `elapsed` means nothing
};

// Places `moment` in the move from `from` that lasts `gap`, which began when the moment was `outside`. A crossing can
// be placed if it spans the whole move or the whole substep around it, or if its start is a time within the move.
TimeInMove time_in_move(const SubstepScope& substep, const SubstepScope* outside, const Real& from, const Real& gap);

// Replaces the code since `start` by its checks marked RowRule, and by those marked InLoop whose loops step through
// time. Only those that depend on the slots of `row` alone are kept. `times` are the slots of the move's two ends.
void keep_covariate_time_rules(TapePlace start, const std::vector<Slot>& row, const std::vector<Slot>& times);

}  // namespace shoal::detail
