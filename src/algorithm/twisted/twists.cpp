#include "algorithm/twisted/twists.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <shoal/backend/choice.hpp>
#include <shoal/support/communicator.hpp>
#include <shoal/trace/math.hpp>

#include "algorithm/common/indices.hpp"
#include "algorithm/common/input_checks.hpp"
#include "model/structure/gaussian_move.hpp"
#include "trace/vector_parts.hpp"

namespace shoal::twisted {
namespace {

const BoundModel& accepted(const BoundModel& model, const FilterDesign& design, const RunOptions& run) {
  if (const auto reason = why_not_twisted(model)) {
    throw ModelError(fmt::format("the twisted filter cannot run {}: {}", model.outline().name, *reason));
  }
  if (design.moments) refuse_twisted(design.method, "an estimate of the filtered states");
  if (design.predicted) refuse_twisted(design.method, "an estimate of the predicted states");
  if (design.before) refuse_twisted(design.method, "a filter whose particles have parameters of their own");
  if (model.rows().count == 0) refuse_twisted(design.method, "a filter of rows as they arrive");
  if (run.precision == Precision::Single) {
    check_range("the number of rows of a twisted filter in single precision", model.rows().count, 1, (1 << 24) - 1);
  }
  return model;
}

}  // namespace

Twists::Twists(const BoundModel& model, const FilterDesign& design, const RunOptions& run)
    : model_(accepted(model, design, run)),
      in_rows_(design.after || (!run.backend && design.filters < Communicator::current().size())) {}

Twists::Twists(const Twists& other)
    : model_(other.model_),
      in_rows_(other.in_rows_),
      fit_(std::in_place, *other.fit_, other.fit_->sampler().options().filters) {}

Twist Twists::twist_of(const FilterTick& tick) const {
  Trace& trace = tick.particle.trace();
  if (in_rows_) {
    // Arithmetic on row inputs alone would move to the host and round differently, so these are tied to the particle.
    const Bool always = trace.particle() >= 0;
    const std::size_t first = model_.bound().rows().layout.width;
    return model_.twist([&](std::size_t k) { return select(always, trace.row_input(first + k), 0); });
  }
  const auto first_row = static_cast<double>(model_.slot_of(0));
  const Real slot = tick.starts ? Real(0) : max(tick.model.row(RowLayout::index), 0) + first_row;
  return model_.twist([&](std::size_t k) { return trace.recall(k, slot, 0); });
}

void Twists::move(FilterTick& tick, const Real& held) const {
  const Twist twist = twist_of(tick);
  const Vector last = tick.starts ? Vector(tick.model.states().size()) : tick.model.states();
  const GaussianMove own = with_previous_states(tick.starts ? gaussian_initial(tick.model) : gaussian_move(tick.model),
                                                last, model_.bound());
  const TwistedSpread spread = model_.spread_of(own.factor, twist, tick.starts);
  const TwistedDraw draw = draw_twisted(own.mean, own.factor, twist, spread, tick.starts ? 0 : held);
  tick.model.set_states(part(draw.states, 0, last.size()));
  tick.log_factor += draw.log_weight;
}

void Twists::look_ahead(FilterTick& tick, Real& held) const {
  const Twist twist = twist_of(tick);
  // The look-ahead does not depend on any previous states that the twist is over.
  Vector states = twist.centre;
  std::ranges::copy(tick.model.states(), states.begin());
  Real next = twist.look_ahead_at(states);
  if (model_.bound().rows().ragged) next = select(tick.model.row(RowLayout::index) >= 0, next, 0);
  tick.log_factor += tick.starts ? next : next - held;
  held = next;
}

void Twists::prepare(const Sampler& filters) {
  RunOptions run = filters.options().run;
  if (!run.backend) run.backend = in_rows_ ? local_backend(run) : filters.backend();
  fit_.emplace(model_, filters.options().filters, run);
}

Records Twists::run(Sampler& filters, Schedule schedule, const std::vector<std::uint32_t>& units) {
  if (schedule.ticks.empty()) return filters.run(std::move(schedule));
  const std::size_t count = filters.options().filters, first_row = schedule.ticks.front().step;
  const std::size_t first_slot = first_row == 0 ? 0 : model_.slot_of(first_row);
  if (first_slot + schedule.ticks.size() > model_.slots()) {
    throw InputError("the twisted filter can take only the rows of the data that it was made with");
  }
  if (fit_->sampler().options().filters != count) fit_ = TwistFit(*fit_, count);

  const std::vector<Tally> tallies = filters.population().tallies();
  Flags collapsed(count);
  std::ranges::transform(tallies, collapsed.begin(), [](const Tally& tally) { return tally.collapsed_at.has_value(); });
  const bool changed = fit_->fit(filters.filter_inputs(), units, collapsed);
  if (!in_rows_) {
    filters.borrow_history(fit_->sampler());
    return filters.run(std::move(schedule));
  }

  numbers_.resize(model_.twist_size());
  for (std::size_t k = 0; changed && k < numbers_.size(); ++k) {
    numbers_[k] = fit_->sampler().history().read_slots(k, model_.slots());
  }
  append_twists(schedule, first_slot, units);
  filters.set_data_sets(consecutive<std::uint32_t>(count));
  Records records = filters.run(std::move(schedule));
  filters.set_data_sets(units);
  return records;
}

// Each filter gets a data set of its own.
void Twists::append_twists(Schedule& schedule, std::size_t first_slot, const std::vector<std::uint32_t>& units) const {
  const std::size_t count = fit_->sampler().options().filters, ticks = schedule.ticks.size();
  const std::size_t width = schedule.row_inputs;
  std::vector<double> rows;
  rows.reserve(count * ticks * (width + numbers_.size()));
  for (std::size_t f = 0; f < count; ++f) {
    for (std::size_t t = 0; t < ticks; ++t) {
      const double* row = &schedule.rows[((units.empty() ? 0 : units[f]) * ticks + t) * width];
      rows.insert(rows.end(), row, row + width);
      for (const std::vector<double>& number : numbers_) rows.push_back(number[(first_slot + t) * count + f]);
    }
  }
  schedule.rows = std::move(rows);
  schedule.row_inputs += numbers_.size();
}

}  // namespace shoal::twisted
