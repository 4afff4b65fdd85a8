#include "algorithm/smooth/look_back.hpp"

#include <cmath>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "algorithm/common/indices.hpp"

namespace shoal {

LookBack::LookBack(const Outline& outline, std::size_t slots)
    : genealogy_(outline, false),
      states_(outline.states.size()),
      slots_(slots),
      leap_(static_cast<std::size_t>(std::sqrt(static_cast<double>(slots)))) {}

// Goes `count` times from a particle to its ancestor in `column` of the history, which is `rows` rows earlier.
void LookBack::go_back(Trace& trace, Real& slot, Real& place, const Real& count, std::size_t column,
                       std::size_t rows) const {
  repeat(count, [&] {
    place = trace.recall(column, slot, place);
    slot = earlier(slot, rows);
  });
}

Real LookBack::earlier(const Real& slot, std::size_t rows) const {
  const Real other = slot - static_cast<double>(rows);
  return select(other < 0, other + static_cast<double>(slots_), other);
}

void LookBack::extend(FilterDesign& design, const Outline& outline) const {
  design.extra_columns.assign(genealogy_.names.size() + 1, "(lagged)");
  genealogy_.keep_rows(design, outline, slots_);
  design.after = [this, keep_row = design.after](FilterTick& tick) {
    keep_row(tick);
    if (!tick.observes) return;
    Trace& trace = tick.particle.trace();
    const Real row = tick.model.row(RowLayout::index), own = row % static_cast<double>(slots_);
    Real slot = earlier(own, 1), place = trace.parent();
    go_back(trace, slot, place, min(row, static_cast<double>(leap_ - 1)), genealogy_.parent, 1);
    trace.keep(genealogy_.columns, own, place);
  };
}

Sampler::Step LookBack::prepare(Sampler& filter) const {
  const std::size_t names = genealogy_.names.size();
  filter.reserve_history(genealogy_.columns + 1, slots_);
  const auto look = [&](Particle& particle) {
    Trace& trace = particle.trace();
    Real slot = trace.row_input(0), place = trace.particle();
    go_back(trace, slot, place, trace.row_input(1), genealogy_.columns, leap_);
    go_back(trace, slot, place, trace.row_input(2), genealogy_.parent, 1);
    for (std::size_t k = 0; k < names; ++k) particle[states_ + k] = trace.recall(k, slot, place);
    particle[states_ + names] = place;
  };
  return filter.add_step(look, consecutive(names, states_));
}

Records LookBack::run(Sampler& filter, Sampler::Step step, std::size_t row) const {
  const std::uint32_t last = filter.next_step() - 1;
  const std::size_t leaps = (last - row) / leap_, rest = (last - row) % leap_;
  return filter.run(
      {.ticks = {{.stage = step, .step = last, .substream = Genealogy::path_substream}},
       .row_inputs = 3,
       .rows = {static_cast<double>(last % slots_), static_cast<double>(leaps), static_cast<double>(rest)}});
}

}  // namespace shoal
