// Transforms, prior draws and checks of the parameter space of a fit.

#include "algorithm/fit/parameter_space.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <shoal/algorithm/common/estimates.hpp>
#include <shoal/algorithm/filter/panel.hpp>
#include <shoal/trace/math.hpp>

#include "algorithm/common/unit_parameters.hpp"
#include "model/sources.hpp"
#include "support/lists.hpp"
#include "support/option_name.hpp"
#include "trace/vector_parts.hpp"

namespace shoal::fit {
namespace {

// By parameter: whether each unit has its own estimate of it.
std::vector<bool> own_flags(const BoundModel& model, const Estimation& estimation,
                            const std::vector<std::string>& per_unit) {
  std::vector<bool> own(estimation.free.size());
  for (const std::string& name : per_unit) {
    if (model.rows().units.front().empty()) {
      throw InputError(
          fmt::format("{} can be per unit only in a panel: name the units' column with {}", name, option_name("unit")));
    }
    const std::vector<std::size_t> places = model.outline().find_parameters(name);
    for (const std::size_t place : places) own[place] = estimation.free[place];
    if (std::ranges::none_of(places, [&](std::size_t place) { return own[place]; })) {
      throw InputError(fmt::format("{} cannot be per unit, since it is not estimated", name));
    }
  }
  return own;
}

std::vector<bool> without(std::vector<bool> flags, const std::vector<bool>& others) {
  for (std::size_t i = 0; i < flags.size(); ++i) flags[i] = flags[i] && !others[i];
  return flags;
}

}  // namespace

PanelChoice::PanelChoice(const BoundModel& model, ParameterChoice choice)
    : common(std::move(choice)), unit_starts(take_unit_values(model, common.set)) {
  for (const ParameterValues& fixed : take_unit_values(model, common.fix)) {
    if (fixed.empty()) continue;
    throw InputError(fmt::format(
        "{} cannot be fixed for one unit: give known values in a column, and read it with input()", fixed[0].first));
  }
}

ParameterSpace::ParameterSpace(const BoundModel& model, Estimation estimation, const std::vector<std::string>& per_unit,
                               Transform::Integers integers, std::uint64_t seed,
                               const std::vector<ParameterValues>& unit_starts)
    : model_(model),
      estimation_(std::move(estimation)),
      seed_(seed),
      own_(model, estimation_.values, own_flags(model, estimation_, per_unit), integers,
           {own_flags(model, estimation_, per_unit), true}),
      shared_(model, estimation_.values, without(estimation_.free, own_.free()), integers, {own_.free(), false}),
      constrain_(
          width(), parameters() + 2, [&](const Vector& in) { return constrain(in, estimation_.values); }, seed,
          HostFunction::Purpose::Constrain),
      draw_(
          2 + parameters(), width(),
          [&](const Vector& in) { return drawn(in[0] > 0, in[1] > 0, part(in, 2, parameters())); }, seed,
          HostFunction::Purpose::Starts),
      unit_starts_(units()) {
  for (const std::size_t place : estimation_.places()) {
    const std::string& name = model.outline().parameters[place].name;
    if (!is_per_unit(place)) reported_.push_back({name, place});
    for (std::size_t u = 0; is_per_unit(place) && u < units(); ++u) {
      reported_.push_back({unit_name(name, model.rows().units[u]), u * parameters() + place});
    }
  }
  if (own() > 0) check_shared_prior();
  set_unit_starts(unit_starts);
  check_starts();
}

void ParameterSpace::set_unit_starts(const std::vector<ParameterValues>& starts) {
  for (std::size_t u = 0; u < starts.size(); ++u) {
    for (const auto& [name, value] : starts[u]) {
      const std::size_t place = model_.outline().find_parameters(name).front();
      if (!is_per_unit(place)) {
        throw InputError(
            fmt::format("{} can be set only where {} is estimated per unit; give known values in a column, and read it "
                        "with input()",
                        unit_name(name, model_.rows().units[u]), name));
      }
      unit_starts_[u].resize(parameters(), NAN);
      unit_starts_[u][place] = value;
    }
  }
}

// Refuses a prior in which a shared parameter depends on a per-unit one, since the units would then not be independent
// given the shared parameters.
void ParameterSpace::check_shared_prior() const {
  Trace trace(Precision::Double);
  Vector coordinates(shared()), held = estimation_.values;
  for (std::size_t k = 0; k < shared(); ++k) coordinates[k] = trace.filter_input(k);
  for (std::size_t i = 0; i < parameters(); ++i) {
    if (is_per_unit(i)) held[i] = trace.column(i);
  }
  const Transform::Point point = shared_.constrain(coordinates, held);
  Real outcome = point.log_prior + point.log_jacobian;
  for (std::size_t i = 0; i < parameters(); ++i) {
    if (!is_per_unit(i)) outcome += point.parameters[i];
  }
  trace.output(0, outcome);
  std::vector<std::string> names;
  for (const std::size_t place : columns_behind_outputs(*trace.finish())) {
    names.push_back(model_.outline().parameters[place].name);
  }
  if (names.empty()) return;
  throw ModelError(fmt::format("the prior of a shared parameter depends on one that is per unit ({})", listed(names)));
}

// Refuses a starting value outside its support. Parameters with no given start are put in the middle of their supports,
// so that only a given value can be refused.
void ParameterSpace::check_starts() {
  Points middle = {std::vector<double>(width())};
  fill_from_coordinates(middle);
  bool any = false;
  for (const std::size_t place : estimation_.places()) {
    if (!estimation_.given[place] && model_.outline().parameters[place].has_prior) continue;
    middle.parameters[place] = estimation_.values[place];
    any = true;
  }
  if (any) unconstrain(middle.parameters);
  for (std::vector<double> start : unit_starts_) {
    for (std::size_t i = 0; i < start.size(); ++i) start[i] = std::isnan(start[i]) ? middle.parameters[i] : start[i];
    unconstrain(start);
  }
}

const Transform::Coordinate& ParameterSpace::coordinate(std::size_t k) const {
  return k < shared() ? shared_.coordinates()[k] : own_.coordinates()[k - shared()];
}

Vector ParameterSpace::constrain(const Vector& coordinates, const Vector& held) const {
  const Transform::Point common = shared_.constrain(part(coordinates, 0, shared()), held);
  const Transform::Point whole = own_.constrain(part(coordinates, shared(), own()), common.parameters);
  return joined(whole.parameters, {common.log_prior + common.log_jacobian, whole.log_prior + whole.log_jacobian});
}

Vector ParameterSpace::constrain_shared(const Vector& coordinates) const {
  return shared_.constrain(coordinates, estimation_.values).parameters;
}

Vector ParameterSpace::draw_own(const Vector& parameters) const {
  ModelTrace model(model_, parameters);
  model.draw_start(own_.free());
  return own_.unconstrain(model.parameters());
}

std::vector<double> ParameterSpace::unconstrain(std::span<const double> cells) const {
  std::vector<double> coordinates;
  for (std::size_t first = 0; first < cells.size(); first += parameters()) {
    for (const Transform* transform : {&shared_, &own_}) {
      const std::vector<double> some = transform->unconstrain_on_host(cells.subspan(first, parameters()));
      coordinates.insert(coordinates.end(), some.begin(), some.end());
    }
  }
  return coordinates;
}

void ParameterSpace::fill_from_coordinates(Points& points) {
  constrain_.run(points.coordinates.size() / width(), points.coordinates);
  constrain_.read(0, parameters(), points.parameters);
  constrain_.read(parameters(), 2, points.log_priors);
}

// The traced function behind draw(). `unit_start` has the values set for one unit, and NaN elsewhere.
Vector ParameterSpace::drawn(const Bool& as_set, const Bool& scatters, const Vector& unit_start) const {
  ModelTrace model(model_, estimation_.values);
  model.draw_start(estimation_.free);
  Vector values = model.parameters();
  for (const std::size_t place : estimation_.places()) {
    if (estimation_.given[place]) values[place] = select(as_set, estimation_.values[place], values[place]);
    if (is_per_unit(place)) values[place] = select(isnan(unit_start[place]), values[place], unit_start[place]);
  }
  Vector coordinates = joined(shared_.unconstrain(values), own_.unconstrain(values));
  for (std::size_t k = 0; k < width(); ++k) {
    const std::size_t place = coordinate(k).parameter;
    const ParameterOutline& parameter = model_.outline().parameters[place];
    if (parameter.has_prior) continue;
    const bool bounded = std::isfinite(parameter.lower) || std::isfinite(parameter.upper);
    const double sd = bounded ? 1 : std::max(1.0, std::abs(estimation_.values[place]) / 4);
    const Bool is_set = (as_set && Bool(static_cast<bool>(estimation_.given[place]))) || !isnan(unit_start[place]);
    coordinates[k] += select(scatters && !is_set, sd * standard_normal(), 0);
  }
  return coordinates;
}

std::vector<double> ParameterSpace::draw(std::size_t count, std::uint32_t round, bool as_set) {
  const auto drawn_with = [&](const std::vector<double>& start) {
    std::vector<double> inputs, cells;
    for (std::size_t i = 0; i < count; ++i) {
      inputs.insert(inputs.end(), {as_set ? 1.0 : 0.0, i > 0 ? 1.0 : 0.0});
      inputs.insert(inputs.end(), start.begin(), start.end());
    }
    draw_.run(count, inputs, round);
    draw_.read(0, width(), cells);
    return cells;
  };
  const std::vector<double> alike = drawn_with(std::vector<double>(parameters(), NAN));
  std::vector<double> coordinates(count * units() * width());
  for (std::size_t u = 0; u < units(); ++u) {
    const std::vector<double> cells = as_set && !unit_starts_[u].empty() ? drawn_with(unit_starts_[u]) : alike;
    for (std::size_t i = 0; i < count; ++i) {
      std::copy_n(&cells[i * width()], width(), &coordinates[(i * units() + u) * width()]);
    }
  }
  return coordinates;
}

std::vector<double> ParameterSpace::draw_for_each_unit(std::size_t count, std::uint32_t round) {
  Points points = {draw(count, round, true)};
  if (own() == 0) return points.coordinates;
  HostFunction redraw(
      parameters(), own(), [&](const Vector& cell) { return draw_own(cell); }, seed_,
      HostFunction::Purpose::UnitStarts);
  fill_from_coordinates(points);
  redraw.run(count * units(), points.parameters, round);
  std::vector<double> drawn;
  redraw.read(0, own(), drawn);
  for (std::size_t at = 0; at < drawn.size(); ++at) {
    const std::size_t cell = at / own(), k = shared() + at % own();
    const std::vector<double>& start = unit_starts_[cell % units()];
    const std::size_t place = coordinate(k).parameter;
    const bool is_set = estimation_.given[place] || (!start.empty() && !std::isnan(start[place]));
    if (!is_set) points.coordinates[cell * width() + k] = drawn[at];
  }
  return points.coordinates;
}

bool ParameterSpace::is_all_set() const {
  return std::ranges::all_of(estimation_.places(), [&](std::size_t place) { return estimation_.given[place]; });
}

std::vector<double> ParameterSpace::prior_sds() {
  constexpr std::size_t count = 512;
  constexpr double normal_interquartile_range = 1.349;
  const std::vector<double> coordinates = draw(count, UINT32_MAX, false);
  std::vector<double> prior_sds, column(count);
  for (std::size_t k = 0; k < width(); ++k) {
    for (std::size_t i = 0; i < count; ++i) column[i] = coordinates[i * units() * width() + k];
    const std::vector<double> quartiles = weighted_quantiles(column, {}, std::array{0.25, 0.75});
    prior_sds.push_back(quartiles[1] > quartiles[0] ? (quartiles[1] - quartiles[0]) / normal_interquartile_range : 1);
  }
  return prior_sds;
}

std::string ParameterSpace::describe(const double* parameters) const {
  std::vector<std::string> settings;
  for (const std::size_t place : estimation_.places()) {
    settings.push_back(fmt::format("{} = {:.6g}", model_.outline().parameters[place].name, parameters[place]));
  }
  return listed(settings);
}

bool ParameterSpace::is_on_a_bound(const double* parameters) const {
  return std::ranges::any_of(estimation_.places(), [&](std::size_t place) {
    const ParameterOutline& own = model_.outline().parameters[place];
    return own.kind == Support::Kind::Continuous && (parameters[place] == own.lower || parameters[place] == own.upper);
  });
}

void ParameterSpace::identify(Checkpoint& checkpoint) const {
  checkpoint
      .identify("parameters",
                fingerprint_of(estimation_.values, estimation_.free, estimation_.given, own_.free(), unit_starts_))
      .identify("prior", constrain_.fingerprint());
}

}  // namespace shoal::fit
