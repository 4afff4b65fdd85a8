// The statements that read the time, or a covariate at some time.

#include <fmt/core.h>

#include <algorithm>
#include <shoal/trace/control.hpp>

#include "model/covariate_times.hpp"
#include "model/tracer_frame.hpp"

namespace shoal::detail {

Real Tracer::after(const Place& place, const Real& elapsed, SourceLine where) {
  if (!moves(frame_->call.method)) {
    refuse(fmt::format("calls {}.after(), which has a meaning only during a move", name_of(place)), where.text());
  }
  uses(place)[0].interpolated = true;
  uses(place)[0].read = true;
  if (rows_ == nullptr) return load(values_, place) + elapsed;

  const std::size_t input = index_of(place);
  const Real whole = gap(), slack = 1e-3 * whole;  // The slack allows for rounding in a sum of substeps.
  const Bool within = elapsed >= -slack && elapsed <= whole + slack;
  return checked(rows_->interpolate(input, row_, elapsed), within,
                 fmt::format("{}.after: the elapsed time must be from 0 to dt()", name_of(place)), elapsed, where);
}

Real Tracer::time() {
  check_row("time()");
  const Method method = frame_->call.method;
  frame_->call.reads_time = true;
  return tagged(row(starts(method) || moves(method) ? RowLayout::from : RowLayout::to), Tag::RowTime);
}

Real Tracer::gap() {
  check_row("dt()");
  frame_->call.reads_gap = true;
  return row(RowLayout::to) - row(RowLayout::from);
}

// Reads a covariate. One with times of its own is interpolated: to the start time in initial(), and to the current time
// in a substep. Elsewhere it has its value at the row.
Real Tracer::read_input(const Place& place) {
  const Call& call = frame_->call;
  const bool in_steps = moves(call.method) && SubstepScope::current() != frame_->substep;
  for (Use& use : uses(place)) use.read_in_steps |= in_steps;
  const std::size_t first = index_of(place), count = uses(place).size();
  bool follows_time = false;
  for (std::size_t i = first; i < first + count; ++i) follows_time |= rows_ != nullptr && rows_->follows_time(i);
  if (!follows_time && call.rules != Rules::CovariateTimes) return load(values_, place);
  if (starts(call.method)) return interpolate(place, 0);
  if (!moves(call.method)) return load(values_, place);

  Bool steady = Bool(!follows_time);
  for (std::size_t i = first; call.rules == Rules::CovariateTimes && i < first + count; ++i)
    steady = steady && interpolated[i] == 0;
  if (in_steps) {
    const Real from = row(RowLayout::from);
    const TimeInMove substep = time_in_move(*SubstepScope::current(), frame_->substep, from, row(RowLayout::to) - from);
    check_rule(Tag::RowRule, steady || substep.known,
               fmt::format("{0} reads the covariate {1} in steps that do not span dt(), so their times are not known: "
                           "give them a start such as time() + offset, or write {1}.after(elapsed)",
                           detail::name_of(call.method), name_of(place)));
    return follows_time ? interpolate(place, substep.elapsed) : load(values_, place);
  }
  if (call.rules == Rules::CovariateTimes && !outermost()) {
    check_rule(Tag::InLoop, steady,
               fmt::format("{0} reads the covariate {1} in a loop whose times are not known: use substeps(), write "
                           "{1}.after(elapsed), or read it before the loop for its value at the row",
                           detail::name_of(call.method), name_of(place)));
  }
  return load(values_, place);
}

Real Tracer::interpolate(const Place& place, const Real& elapsed) const {
  const Vector& own = values_[place.declaration];
  const auto element = [&](std::size_t k) {
    const std::size_t input = declared(place).first + k;
    return rows_->follows_time(input) ? rows_->interpolate(input, row_, elapsed) : own[static_cast<std::ptrdiff_t>(k)];
  };
  if (place.position == nullptr) return element(place.element);
  const std::size_t first = declared(place).first;
  if (const std::optional<Real> value = rows_->interpolate(first, own.size(), *place.position, row_, elapsed)) {
    std::vector<double> follows(own.size());
    for (std::size_t k = 0; k < own.size(); ++k) follows[k] = rows_->follows_time(first + k);
    if (std::ranges::count(follows, 0) == 0) return *value;
    return select(Table(std::move(follows))[checked_position(*place.position, own.size())] != 0, *value,
                  own[*place.position]);
  }
  // Inputs that are known at different times each need a search of their own.
  Vector all(own.size());
  for (std::size_t k = 0; k < all.size(); ++k) all[k] = element(k);
  return std::as_const(all)[*place.position];
}

void Tracer::check_rule(Tag tag, const Bool& valid, const std::string& message) const {
  Recorder& recorder = *Recorder::active();
  recorder.statement({.op = Op::Check,
                      .in = {recorder.read(valid), none, none},
                      .index = recorder.message(message, nowhere),
                      .value = value_of(tag)});
}

}  // namespace shoal::detail
