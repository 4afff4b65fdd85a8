#include "algorithm/integrated/integrated_paths.hpp"

#include <shoal/trace/control.hpp>

#include "algorithm/integrated/kalman_states.hpp"
#include "model/structure/method_graph.hpp"
#include "trace/vector_parts.hpp"

namespace shoal {
namespace {

// The log density of moving to the states `next`, as in backward_density(). That function skips the observations after
// an impossible move. This one cannot, because the Kalman filter needs an expression with no test on the states.
KalmanStates::LogFactor density_of(const Outline& outline, const Vector& next) {
  return [&](ModelTrace& model) {
    const Real moved = model.move_density(next);
    return outline.observes_previous_states ? moved + model.observe() : moved;
  };
}

Vector kept_summary(const Genealogy& genealogy, Trace& trace, const Real& slot, const Real& place) {
  return recall_all(trace, genealogy.integrated->smoothing_width(), slot, place);
}

// Takes a path one row back along its particle's ancestors. The path keeps its hindsight in the first of its own
// columns.
void follow_line(const Genealogy& genealogy, PathStep& step) {
  LineOfDescent line = {genealogy, step.path.trace(), step.slot, step.place,
                        step.path.get(step.own_columns, genealogy.integrated->hindsight_width(true))};
  branch(step.is_last, [&] { line.start(); });
  step.path.set(0, line.values(step.model));
  branch(step.slot > 0, [&] { line.go_back(step.model, step.slot - 1); });
  step.path.set(step.own_columns, line.hindsight);
  step.ancestor = line.place;
}

// Takes a path one row back by backward simulation. The path's own columns hold its states at the present row, which
// the previous step drew when it chose their particle.
void simulate_backward(const BoundModel& bound, const Genealogy& genealogy, std::size_t moves, PathStep& step) {
  const auto& kalman = dynamic_cast<const KalmanStates&>(*genealogy.integrated);
  Trace& trace = step.path.trace();
  ModelTrace& model = step.model;
  Vector states = step.path.get(step.own_columns, bound.outline().states.size());
  branch(step.is_last, [&] {
    kalman.draw(model, recall_all(trace, kalman.width(), step.slot, step.place));
    states = model.states();
  });
  Vector earlier = states, summary(kalman.width());
  const auto condition_on_states = [&](const Real& ancestor) {
    summary = recall_all(trace, kalman.width(), step.slot - 1, ancestor);
    return kalman.weigh(model, summary, density_of(bound.outline(), states));
  };
  branch(step.slot > 0, [&] {
    step.ancestor = simulate_ancestor(step, genealogy, moves, condition_on_states);
    condition_on_states(step.ancestor);
    kalman.draw(model, summary);
    earlier = model.states();
  });
  set_model_variables(model, joined(states, earlier));
  step.path.set(0, joined(states, model.derive()));
  step.path.set(step.own_columns, earlier);
}

}  // namespace

void LineOfDescent::start() {
  const IntegratedStates& states = *genealogy.integrated;
  hindsight = states.draw_hindsight(states.last_hindsight(kept_summary(genealogy, trace, slot, place)));
}

Vector LineOfDescent::values(ModelTrace& model) const {
  const IntegratedStates& states = *genealogy.integrated;
  states.set_typical(model, states.smoothed(kept_summary(genealogy, trace, slot, place), hindsight));
  return joined(model.states(), model.derive());
}

void LineOfDescent::go_back(ModelTrace& model, const Real& earlier_slot) {
  const IntegratedStates& states = *genealogy.integrated;
  const Real parent = trace.recall(genealogy.parent, slot, place);
  hindsight =
      states.draw_hindsight(states.earlier_hindsight(model, kept_summary(genealogy, trace, slot, place),
                                                     kept_summary(genealogy, trace, earlier_slot, parent), hindsight));
  slot = earlier_slot, place = parent;
}

bool can_simulate_backward(const BoundModel& model, const IntegratedStates& states) {
  bool can = false;
  with_unknown_model(model, [&](ModelTrace& traced) {
    const Vector next = traced.states();
    can = dynamic_cast<const KalmanStates&>(states).can_weigh(traced, density_of(model.outline(), next));
  });
  return can;
}

PathSampler marginal_paths(const BoundModel& model, const Genealogy& genealogy, const Sampler& filter,
                           std::size_t moves) {
  const std::size_t own = moves > 0 ? model.outline().states.size() : genealogy.integrated->hindsight_width(true);
  const auto step_back = [&](PathStep& step) {
    moves > 0 ? simulate_backward(model, genealogy, moves, step) : follow_line(genealogy, step);
  };
  return {model, genealogy, filter, filter.options().particles, own, step_back};
}

PathSampler exact_paths(const BoundModel& model, const Genealogy& genealogy, const Sampler& filter, std::size_t count,
                        const FormulaEstimates& estimates, const Angles& angles) {
  const IntegratedStates& states = *genealogy.integrated;
  const std::size_t drawn = states.hindsight_width(true), whole = states.hindsight_width(false);
  const auto step_back = [&](PathStep& step) {
    step.place = 0;
    follow_line(genealogy, step);
    angles.record(step.path, genealogy.names, step.path.get(0, genealogy.names.size()));

    Trace& trace = step.path.trace();
    const Vector summary = kept_summary(genealogy, trace, step.slot, 0);
    Vector hindsight = step.path.get(step.own_columns + drawn, whole);
    branch(step.is_last, [&] { hindsight = states.last_hindsight(summary); });
    for (const Real& value : estimates.values(states, step.model, states.smoothed(summary, hindsight))) {
      step.path.record(value);
    }
    branch(step.slot > 0, [&] {
      hindsight =
          states.earlier_hindsight(step.model, summary, kept_summary(genealogy, trace, step.slot - 1, 0), hindsight);
    });
    step.path.set(step.own_columns + drawn, hindsight);
  };
  return {model, genealogy, filter, count, drawn + whole, step_back};
}

}  // namespace shoal
