#include "algorithm/common/genealogy.hpp"

#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>
#include "algorithm/common/indices.hpp"

namespace shoal {
namespace {

enum RowInput { slot_input, is_last_input, row_input };
enum FilterInput { particles_input, parameters_input };

std::vector<std::string> path_columns(const Outline& outline) {
  std::vector<std::string> columns = Genealogy(outline).names;
  columns.insert(columns.end(), {"(place)", "(ancestor)"});
  return columns;
}

// Updates `child`, the particle whose parent becomes the path's ancestor, by independent Metropolis moves. The filter's
// own ancestor is already a draw from the backward kernel, so the moves need only leave that kernel invariant. Each
// proposes the parent of a uniformly chosen particle of this row, which resampling drew by the previous row's weights.
void update_ancestor(Real& child, const Vector& states, Particle& path, const BoundModel& bound, std::size_t moves) {
  const Outline& outline = bound.outline();
  const Genealogy genealogy(outline);
  Trace& trace = path.trace();
  const Real slot = trace.row_input(slot_input);
  ModelTrace model(bound, path.filter_inputs(parameters_input, outline.parameters.size()));
  model.read_row(trace, row_input);
  const auto log_density_of = [&](const Real& place) {
    model.set_states(recall_all(trace, states.size(), slot - 1, trace.recall(genealogy.parent, slot, place)));
    return trace.recall(genealogy.weight, slot, place) + backward_density(model, outline, states);
  };
  Real current = log_density_of(child);
  repeat(static_cast<double>(moves), [&] {
    const Real other = random_place(trace.filter_input(particles_input)), proposed = log_density_of(other);
    const Bool accepted = log(standard_uniform()) < proposed - current;
    child = select(accepted, other, child);
    current = select(accepted, proposed, current);
  });
}

// A derived quantity may read previous(), so it must be computed again for a path whose ancestor has changed.
Vector derive_anew(const Vector& states, const Real& ancestor, Particle& path, const BoundModel& bound) {
  Trace& trace = path.trace();
  ModelTrace model(bound, path.filter_inputs(parameters_input, bound.outline().parameters.size()));
  model.read_row(trace, row_input);
  model.set_states(states);
  model.set_previous_states(recall_all(trace, states.size(), max(trace.row_input(slot_input) - 1, 0), ancestor));
  return model.derive();
}

}  // namespace

Genealogy::Genealogy(const Outline& outline, bool weighted)
    : names(outline.states),
      parent(names.size() + outline.derived.size()),
      weight(parent + 1),
      columns(weight + (weighted ? 1 : 0)) {
  names.insert(names.end(), outline.derived.begin(), outline.derived.end());
}

void Genealogy::keep_rows(FilterDesign& design, const Outline& outline, std::size_t slots) const {
  const bool looks_ahead =
      design.method == FilterMethod::Twisted ||
      (outline.has_look_ahead && (design.method == FilterMethod::Auto || design.method == FilterMethod::Auxiliary));
  const std::size_t first_extra = outline.states.size(), extras = design.extra_columns.size();
  design.after = [=, parent = parent, weight = weight, columns = columns](FilterTick& tick) {
    tick.particle.discard(first_extra, extras);
    if (!tick.observes) return;
    Trace& trace = tick.particle.trace();
    const Real slot = tick.model.row(RowLayout::index) % static_cast<double>(slots);
    std::size_t column = 0;
    for (const Vector& values : {tick.model.states(), tick.model.derive()}) {
      for (const Real& value : values) trace.keep(column++, slot, value);
    }
    trace.keep(parent, slot, trace.parent());
    if (weight == columns) return;
    // The column after the extra ones has the look-ahead, which is no part of the filtered weight.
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
    : model_(model),
      sampler_(options_beside(filter, filter.options().particles, path_columns(model.outline()))),
      simulates_(moves > 0) {
  const Genealogy genealogy(model.outline());
  const std::size_t names = genealogy.names.size(), states = model.outline().states.size();
  const auto step_back = [&](Particle& path) {
    Trace& trace = path.trace();
    const Real slot = trace.row_input(slot_input);
    Real place = path[names + 1];
    branch(trace.row_input(is_last_input) > 0, [&] {
      place = trace.recall(genealogy.parent, slot + 1, random_place(trace.filter_input(particles_input)));
    });
    const Vector values = recall_all(trace, simulates_ ? states : names, slot, place);
    Real child = place;
    if (simulates_) branch(slot > 0, [&] { update_ancestor(child, values, path, model, moves); });
    const Real ancestor = trace.recall(genealogy.parent, slot, child);
    path.set(0, values);
    if (simulates_ && names > states) path.set(states, derive_anew(values, ancestor, path, model));
    path.set(names, Vector{place, ancestor});
  };
  sampler_.add_step(step_back, consecutive(names));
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
