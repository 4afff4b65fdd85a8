#include "algorithm/simulate/scenario.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

namespace shoal {
namespace {

// Refuses values outside the parameters' supports. Elements that are constrained together must change together.
void check_changed_values(const Outline& outline, const std::vector<ParameterChange>& changes, double time) {
  ParameterValues values;
  for (const ParameterChange& change : changes) {
    if (change.time == time && !change.is_factor) values.emplace_back(change.name, change.value);
  }
  outline.values(values);
}

}  // namespace

Scenario::Scenario(const BoundModel& model, std::vector<ParameterChange> changes, std::size_t first_row,
                   std::size_t unit) {
  if (changes.empty()) return;
  const Rows& rows = model.rows();
  const Outline& outline = model.outline();
  const std::vector<double> times = rows.times(unit);
  const double start = rows.row(first_row, unit)[RowLayout::from];
  const auto text = [&](double time) { return format_time(time, rows.dates); };
  for (const ParameterChange& change : changes) {
    if (std::isfinite(change.time) && std::isfinite(change.value)) continue;
    throw InputError(fmt::format("the change of {} needs a finite value and time", change.name));
  }
  std::ranges::stable_sort(changes, {}, &ParameterChange::time);
  for (const ParameterChange& change : changes) {
    // A time that was rounded, such as 1891.083 for a month, still counts as that of its row.
    const double slack = 1e-3 * (times.back() - start) / static_cast<double>(times.size() - first_row);
    const std::size_t row = std::ranges::upper_bound(times, change.time + slack) - times.begin();
    const bool outside = change.time + slack < start || row == times.size();
    if (outside && rows.units.size() == 1) {
      throw InputError(fmt::format("{} changes at time {}, but the paths run from {} to {}", change.name,
                                   text(change.time), text(start), text(times.back())));
    }
    const double from = row < times.size() ? rows.row(row, unit)[RowLayout::from] : INFINITY;
    if (outside) {
      warnings.push_back(fmt::format("{} changes at time {}, which is outside the rows of {}", change.name,
                                     text(change.time), rows.units[unit]));
    } else if (outline.reads_gap && change.time > from + slack) {
      warnings.push_back(fmt::format("{} changes between two rows, so its new value holds from the first, at time {}",
                                     change.name, text(from)));
    }
    check_changed_values(outline, changes, change.time);
    bool is_read = !outline.derived.empty();
    for (const std::size_t place : outline.find_parameters(change.name)) {
      const ParameterOutline& parameter = outline.parameters[place];
      if (change.is_factor && parameter.kind != Support::Kind::Continuous) {
        throw InputError(fmt::format("{} cannot take every multiple of its value, so give it a new one", change.name));
      }
      is_read |= parameter.read_later;
      steps_.push_back({parameter, place, row, change.value, change.is_factor});
    }
    if (is_read) continue;
    warnings.push_back(
        fmt::format("changing {} does nothing, since neither move() nor observe() reads it", change.name));
  }
}

Vector Scenario::at_row(const Real& row, const Vector& parameters) const {
  Vector changed = parameters;
  for (const auto& [parameter, place, first_row, value, is_factor] : steps_) {
    Real next = is_factor ? Real(value * parameters[place]) : Real(value);
    if (is_factor && (std::isfinite(parameter.lower) || std::isfinite(parameter.upper))) {
      next =
          checked(next, next >= parameter.lower && next <= parameter.upper,
                  fmt::format("a change must leave {} from {} to {}", parameter.name, parameter.lower, parameter.upper),
                  next, SourceLine("", 0));
    }
    changed[place] = select(row >= static_cast<double>(first_row), next, changed[place]);
  }
  return changed;
}

void Scenario::identify(Checkpoint& checkpoint) const {
  std::string all;
  for (const Step& step : steps_) all += fingerprint_of(step.place, step.first_row, step.value, step.is_factor);
  if (!all.empty()) checkpoint.identify("scenario", all);
}

}  // namespace shoal
