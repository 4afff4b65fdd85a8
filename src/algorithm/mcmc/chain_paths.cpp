// Tracing one path back through each filter, on the backend that holds its history.

#include "algorithm/mcmc/chain_paths.hpp"

#include <algorithm>
#include <shoal/trace/control.hpp>
#include "algorithm/common/input_checks.hpp"
#include "algorithm/integrated/integrated_paths.hpp"

namespace shoal::fit {
namespace {

std::vector<std::string> tracer_columns(const Genealogy& genealogy) {
  std::vector<std::string> columns = {"(place)"};
  if (genealogy.integrated) columns.insert(columns.end(), genealogy.integrated->hindsight_width(true), "(hindsight)");
  return columns;
}

// Takes a path of an exact or a marginal filter back from its slot, and gives its values there. The parameters follow
// the first filter input, and the row follows the first row input.
Vector draw_along_line(const BoundModel& bound, const Genealogy& genealogy, std::size_t slots, Particle& path) {
  Trace& trace = path.trace();
  ModelTrace model(bound, path.filter_inputs(1, bound.outline().parameters.size()));
  model.read_row(trace, 1);
  const Real slot = trace.row_input(0);
  LineOfDescent line = {genealogy, trace, slot, path[0], path.get(1, genealogy.integrated->hindsight_width(true))};
  branch(slot == static_cast<double>(slots - 1), [&] { line.start(); });
  Vector values = line.values(model);
  branch(slot > 0, [&] { line.go_back(model, slot - 1); });
  path[0] = line.place;
  path.set(1, line.hindsight);
  return values;
}

}  // namespace

ChainPaths::ChainPaths(const BoundModel& model, const Genealogy& genealogy, const Sampler& filters, std::size_t slots,
                       const FindParent& find_parent)
    : names_(genealogy.names.size()),
      tracer_(options_beside(filters, 1, tracer_columns(genealogy))),
      slots_(options_beside(filters, slots, std::vector<std::string>(names_ + 1))) {
  const Sampler::Step start = tracer_.add_step([&](Particle& path) {
    Trace& trace = path.trace();
    path[0] = trace.recall(genealogy.parent, trace.row_input(0), random_place(trace.filter_input(0)));
  });
  const Sampler::Step back = tracer_.add_step([&](Particle& path) {
    Trace& trace = path.trace();
    const Real slot = trace.row_input(0);
    const Vector values = genealogy.integrated ? draw_along_line(model, genealogy, slots, path)
                                               : recall_all(trace, names_ + 1, slot, path[0]);
    for (std::size_t k = 0; k < values.size(); ++k) trace.keep(k, slot + 1, values[k]);
    if (!genealogy.integrated) path[0] = find_parent ? find_parent(trace, slot, values[names_]) : values[names_];
  });
  for (std::size_t slot = slots + 1; slot-- > 0;) {
    backward_ticks_.ticks.push_back({.stage = slot == slots ? start : back,
                                     .step = static_cast<std::uint32_t>(slot),
                                     .substream = Genealogy::path_substream});
    backward_ticks_.rows.push_back(static_cast<double>(slot));
    if (genealogy.integrated)
      std::ranges::copy(model.rows().row(std::min(slot, slots - 1)), back_inserter(backward_ticks_.rows));
  }
  backward_ticks_.row_inputs = backward_ticks_.rows.size() / backward_ticks_.ticks.size();
  slots_.add_step(
      [&](Particle& slot) { slot.set(0, recall_all(slot.trace(), names_ + 1, slot.trace().particle() + 1, 0)); });
}

void ChainPaths::draw(const Sampler& filters, const Flags& wanted, std::vector<double>& paths) {
  if (std::ranges::count(wanted, 1) == 0) return;
  const std::size_t particles = filters.options().particles, slots = slots_.options().particles;
  if (filters.options().run.precision == Precision::Single) {
    check_range("the number of particles behind a path, in single precision,", particles, 1, 1 << 24);
  }
  Flags unwanted(wanted.size());
  std::ranges::transform(wanted, unwanted.begin(), std::logical_not());
  for (Sampler* sampler : {&tracer_, &slots_}) {
    sampler->borrow_history(filters);
    sampler->set_streams(filters.streams());
    sampler->reset();
    pass_by(*sampler, unwanted);
  }
  std::vector<double> inputs;
  for (std::size_t f = 0, width = filters.filter_inputs().size() / wanted.size(); f < wanted.size(); ++f) {
    inputs.push_back(static_cast<double>(particles));
    std::copy_n(filters.filter_inputs().data() + f * width, width, std::back_inserter(inputs));
  }
  tracer_.set_filter_inputs(inputs);
  tracer_.run(backward_ticks_);
  slots_.run({.ticks = {{}}, .record = false});
  paths.resize(wanted.size() * slots * names_);
  for (std::size_t k = 0; k < names_; ++k) {
    const std::vector<double> values = slots_.population().read(k);
    for (std::size_t f = 0; f < wanted.size(); ++f) {
      for (std::size_t at = f * slots; wanted[f] != 0 && at < (f + 1) * slots; ++at)
        paths[at * names_ + k] = values[at];
    }
  }
}

}  // namespace shoal::fit
