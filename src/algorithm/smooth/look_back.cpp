#include "algorithm/smooth/look_back.hpp"

#include <cmath>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "algorithm/common/indices.hpp"
#include "algorithm/integrated/integrated_paths.hpp"

namespace shoal {

LookBack::LookBack(const BoundModel& model, std::size_t slots, std::shared_ptr<const IntegratedStates> integrated)
    : model_(model),
      genealogy_(model.outline(), false, std::move(integrated)),
      states_(model.outline().states.size()),
      slots_(slots),
      leap_(genealogy_.integrated ? 1 : static_cast<std::size_t>(std::sqrt(static_cast<double>(slots)))) {}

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

void LookBack::look_at_particle(Particle& particle) const {
  Trace& trace = particle.trace();
  Real slot = trace.row_input(0), place = trace.particle();
  go_back(trace, slot, place, trace.row_input(1), genealogy_.columns, leap_);
  go_back(trace, slot, place, trace.row_input(2), genealogy_.parent, 1);
  particle.set(states_, recall_all(trace, genealogy_.names.size(), slot, place));
  particle[states_ + genealogy_.names.size()] = place;
}

// Looks back for a marginal filter, one row at a time. The model is given only the target row's data, since a Kalman
// smoother's backward steps read none.
void LookBack::look_along_line(Particle& particle) const {
  Trace& trace = particle.trace();
  ModelTrace model(model_, particle.filter_inputs(0, model_.outline().parameters.size()));
  model.read_row(trace, 3);
  LineOfDescent line = {genealogy_, trace, trace.row_input(0), trace.particle()};
  line.start();
  repeat(trace.row_input(1), [&] { line.go_back(model, earlier(line.slot, 1)); });
  particle.set(states_, line.values(model));
  particle[states_ + genealogy_.names.size()] = line.place;
}

Sampler::Step LookBack::prepare(Sampler& filter) const {
  filter.reserve_history(genealogy_.columns + 1, slots_);
  const auto look = [&](Particle& particle) {
    genealogy_.integrated ? look_along_line(particle) : look_at_particle(particle);
  };
  return filter.add_step(look, consecutive(genealogy_.names.size(), states_));
}

Records LookBack::run(Sampler& filter, Sampler::Step step, std::size_t row) const {
  const std::uint32_t last = filter.next_step() - 1;
  const std::size_t leaps = (last - row) / leap_, rest = (last - row) % leap_;
  std::vector inputs = {static_cast<double>(last % slots_), static_cast<double>(leaps), static_cast<double>(rest)};
  std::ranges::copy(model_.rows().row(row), std::back_inserter(inputs));
  // At the end of the data this runs for several rows with the same random numbers, since their draws need not be
  // independent of each other.
  return filter.run({.ticks = {{.stage = step, .step = last, .substream = Genealogy::path_substream}},
                     .row_inputs = inputs.size(),
                     .rows = inputs});
}

}  // namespace shoal
