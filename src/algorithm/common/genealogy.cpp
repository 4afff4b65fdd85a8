#include "algorithm/common/genealogy.hpp"

#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>
#include "algorithm/common/indices.hpp"
#include "algorithm/integrated/integrated_states.hpp"
#include "trace/vector_parts.hpp"

namespace shoal {
namespace {

enum RowInput { slot_input, is_last_input, row_input };
enum FilterInput { particles_input, parameters_input };

std::vector<std::string> path_columns(std::vector<std::string> names, std::size_t own_columns) {
  names.insert(names.end(), {"(place)", "(ancestor)"});
  names.insert(names.end(), own_columns, "(hindsight)");
  return names;
}

void step_back_to_particle(const Outline& outline, std::size_t moves, PathStep& step) {
  const Genealogy genealogy(outline);
  Trace& trace = step.path.trace();
  const std::size_t count = outline.states.size();
  const Vector values = recall_all(trace, moves > 0 ? count : genealogy.names.size(), step.slot, step.place);
  step.path.set(0, values);
  if (moves == 0) return;
  const auto log_density = [&](const Real& ancestor) {
    step.model.set_states(recall_all(trace, count, step.slot - 1, ancestor));
    return backward_density(step.model, outline, values);
  };
  branch(step.slot > 0, [&] { step.ancestor = simulate_ancestor(step, genealogy, moves, log_density); });
  // A derived quantity may read previous(), so it must be computed again for a path whose ancestor has changed.
  step.model.set_states(values);
  step.model.set_previous_states(recall_all(trace, count, max(step.slot - 1, 0), step.ancestor));
  step.path.set(count, step.model.derive());
}

}  // namespace

// The filter's own ancestor is already a draw from the backward kernel, so the moves need only leave that kernel
// invariant. Each proposes the parent of a uniformly chosen particle of this row, which resampling drew by the previous
// row's weights.
Real simulate_ancestor(PathStep& step, const Genealogy& genealogy, std::size_t moves,
                       const std::function<Real(const Real& ancestor)>& log_density) {
  Trace& trace = step.path.trace();
  const auto log_target = [&](const Real& child) {
    const Real density = log_density(trace.recall(genealogy.parent, step.slot, child));
    return trace.recall(genealogy.weight, step.slot, child) + density;
  };
  Real child = step.place, current = log_target(child);
  repeat(static_cast<double>(moves), [&] {
    const Real other = random_place(trace.filter_input(particles_input)), proposed = log_target(other);
    const Bool accepted = log(standard_uniform()) < proposed - current;
    child = select(accepted, other, child);
    current = select(accepted, proposed, current);
  });
  return trace.recall(genealogy.parent, step.slot, child);
}

Genealogy::Genealogy(const Outline& outline, bool weighted, std::shared_ptr<const IntegratedStates> integrated)
    : integrated(std::move(integrated)),
      names(outline.states),
      parent(
          std::max(names.size() + outline.derived.size(), this->integrated ? this->integrated->smoothing_width() : 0)),
      weight(parent + 1),
      columns(weight + (weighted ? 1 : 0)) {
  names.insert(names.end(), outline.derived.begin(), outline.derived.end());
}

void Genealogy::keep_rows(FilterDesign& design, const Outline& outline, std::size_t slots) const {
  const bool looks_ahead =
      design.method == FilterMethod::Twisted ||
      (outline.has_look_ahead && (design.method == FilterMethod::Auto || design.method == FilterMethod::Auxiliary));
  const std::size_t first_extra = outline.states.size(), extras = design.extra_columns.size();
  design.smooths = integrated != nullptr;
  design.after = [=, smooths = design.smooths, parent = parent, weight = weight, columns = columns](FilterTick& tick) {
    tick.particle.discard(first_extra, extras);
    if (!tick.observes) return;
    Trace& trace = tick.particle.trace();
    const Real slot = tick.model.row(RowLayout::index) % static_cast<double>(slots);
    std::size_t column = 0;
    const Vector states = tick.model.states();
    for (const Real& value : smooths ? tick.summary : joined(states, tick.model.derive()))
      trace.keep(column++, slot, value);
    trace.keep(parent, slot, trace.parent());
    if (weight == columns) return;
    // In an auxiliary filter, the column after the extra ones holds the look-ahead. That is subtracted, since it is no
    // part of the filtered weight.
    trace.keep(weight, slot,
               trace.log_weight() - (looks_ahead && !tick.starts ? tick.particle[first_extra + extras] : 0));
  };
}

Sampler::Step Genealogy::prepare(Sampler& filters, std::size_t slots) const {
  filters.reserve_history(columns, slots + 1);
  return filters.add_step([&](Particle& particle) {
    particle.trace().keep(parent, static_cast<double>(slots), particle.trace().parent());
  });
}

void Genealogy::close(Sampler& filters, Sampler::Step closing) {
  const Tick tick = {
      .stage = closing, .step = filters.next_step(), .substream = closing_substream, .threshold = resample_always};
  filters.run({.ticks = {tick}, .record = false});
}

SamplerOptions options_beside(const Sampler& filters, std::size_t particles, std::vector<std::string> columns) {
  SamplerOptions options = {particles, std::move(columns), filters.options().filters};
  options.run = filters.options().run;
  options.run.backend = filters.backend();
  return options;
}

Vector recall_all(Trace& trace, std::size_t columns, const Real& slot, const Real& place) {
  Vector values(columns);
  for (std::size_t k = 0; k < columns; ++k) values[k] = trace.recall(k, slot, place);
  return values;
}

Real random_place(const Real& count) { return min(floor(standard_uniform() * count), count - 1); }

Real backward_density(ModelTrace& model, const Outline& outline, const Vector& next) {
  const Real moved = model.move_density(next);
  return outline.observes_previous_states ? select(moved > -INFINITY, moved + model.observe(), moved) : moved;
}

PathSampler::PathSampler(const BoundModel& model, const Sampler& filter, std::size_t moves)
    : PathSampler(model, Genealogy(model.outline()), filter, filter.options().particles, 0,
                  [&](PathStep& step) { step_back_to_particle(model.outline(), moves, step); }) {}

PathSampler::PathSampler(const BoundModel& model, const Genealogy& genealogy, const Sampler& filter, std::size_t count,
                         std::size_t own_columns, const std::function<void(PathStep&)>& step_back)
    : model_(model), sampler_(options_beside(filter, count, path_columns(genealogy.names, own_columns))) {
  const std::size_t names = genealogy.names.size();
  const auto whole = [&](Particle& path) {
    Trace& trace = path.trace();
    ModelTrace traced(model, path.filter_inputs(parameters_input, model.outline().parameters.size()));
    traced.read_row(trace, row_input);
    PathStep step = {path, traced,   trace.row_input(slot_input), trace.row_input(is_last_input) > 0, path[names + 1],
                     0,    names + 2};
    branch(step.is_last, [&] {
      step.place = trace.recall(genealogy.parent, step.slot + 1, random_place(trace.filter_input(particles_input)));
    });
    step.ancestor = trace.recall(genealogy.parent, step.slot, step.place);
    step_back(step);
    path.set(names, Vector{step.place, step.ancestor});
  };
  sampler_.add_step(whole, consecutive(names));
  std::vector<double> inputs = {static_cast<double>(filter.options().particles)};
  inputs.insert(inputs.end(), filter.filter_inputs().begin(), filter.filter_inputs().end());
  sampler_.set_filter_inputs(inputs);
  sampler_.set_streams(filter.streams());
  sampler_.borrow_history(filter);
}

Records PathSampler::retreat(std::size_t slot) {
  const Rows& rows = model_.rows();
  std::vector<double> inputs = {static_cast<double>(slot), slot + 1 == rows.count ? 1.0 : 0.0};
  inputs.insert(inputs.end(), rows.row(slot).begin(), rows.row(slot).end());
  const Tick tick = {.step = static_cast<std::uint32_t>(slot), .substream = Genealogy::path_substream};
  return sampler_.run({.ticks = {tick}, .row_inputs = inputs.size(), .rows = inputs});
}

}  // namespace shoal
