// Choosing what a search for the maximum estimates, drawing its starts, and converting between the forms of a point.

#include "algorithm/optimise/search_space.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <shoal/algorithm/filter/panel.hpp>
#include <shoal/compiler/derivative.hpp>

#include "algorithm/common/pooled_likelihood.hpp"
#include "algorithm/common/unit_parameters.hpp"
#include "support/option_name.hpp"
#include "trace/vector_parts.hpp"

namespace shoal::fit {
namespace {

// Chooses the parameters to estimate. One that only prior() reads has no effect on the likelihood, so it is held.
Estimation estimation_for(const Outline& outline, ParameterChoice choice) {
  const Estimation all = choose_parameters(outline, choice, false);
  const auto is_read = [](const ParameterOutline& parameter) {
    return parameter.read_at_start || parameter.read_later;
  };
  for (const std::size_t place : all.places()) {
    const ParameterOutline& parameter = outline.parameters[place];
    const std::span array = std::span(outline.parameters).subspan(parameter.array_first, parameter.array_size);
    if (Support::is_joint(parameter.kind) ? std::ranges::any_of(array, is_read) : is_read(parameter)) continue;
    if (std::ranges::count(choice.estimate, parameter.name) > 0) {
      throw InputError(
          fmt::format("{} cannot be estimated, since the likelihood does not depend on it", parameter.name));
    }
    choice.fix.emplace_back(parameter.name, all.values[place]);
  }
  return choose_parameters(outline, choice, false);
}

bool is_fixed(const Outline& outline, const ParameterValues& fixed, std::size_t place) {
  return std::ranges::any_of(
      fixed, [&](const auto& entry) { return std::ranges::count(outline.find_parameters(entry.first), place) > 0; });
}

// A parameter that is fixed for every unit is not estimated.
void fix_what_all_units_know(const Outline& outline, const std::vector<ParameterValues>& known,
                             ParameterChoice& choice) {
  for (const auto& entry : known.front()) {
    const std::size_t place = outline.find_parameters(entry.first).front();
    const auto knows = [&](const ParameterValues& unit) { return is_fixed(outline, unit, place); };
    if (std::ranges::all_of(known, knows) && !is_fixed(outline, choice.fix, place)) choice.fix.push_back(entry);
  }
}

// The box's parameters are estimated, along with those that would have been without it.
void estimate_box(const Outline& outline, const std::vector<ParameterRange>& box, ParameterChoice& choice) {
  if (box.empty()) return;
  const bool by_default = choice.estimate.empty();
  for (std::size_t place = 0; by_default && place < outline.parameters.size(); ++place) {
    const ParameterOutline& parameter = outline.parameters[place];
    if (!parameter.has_prior || is_fixed(outline, choice.fix, place)) continue;
    if (parameter.read_at_start || parameter.read_later || parameter.kind != Support::Kind::Continuous) {
      choice.estimate.push_back(parameter.name);
    }
  }
  for (const ParameterRange& range : box) choice.estimate.push_back(range.name);
}

SearchChoice holding(SearchChoice choice, std::size_t parameter) {
  choice.estimation.free[parameter] = false;
  choice.box[parameter].reset();
  return choice;
}

// The inputs of a HostFunction whose points are cells. A list that runs out is reused from its start.
std::vector<double> side_by_side(std::size_t cells,
                                 std::initializer_list<std::pair<std::span<const double>, std::size_t>> lists) {
  std::vector<double> inputs;
  for (std::size_t cell = 0; cell < cells; ++cell) {
    for (const auto& [values, each] : lists) {
      std::ranges::copy(values.subspan(cell * each % values.size(), each), std::back_inserter(inputs));
    }
  }
  return inputs;
}

}  // namespace

std::vector<double> repeated(std::span<const double> values, std::size_t count) {
  return side_by_side(count, {{values, values.size()}});
}

SearchChoice::SearchChoice(const BoundModel& model, const If2Options& options)
    : per_unit(options.per_unit), box(model.outline().parameters.size()) {
  const Outline& outline = model.outline();
  ParameterChoice choice = options.parameters;
  unit_starts = take_unit_values(model, choice.set);
  const std::vector<ParameterValues> known = take_unit_values(model, choice.fix);
  fix_what_all_units_know(outline, known, choice);
  estimate_box(outline, options.box, choice);
  estimation = estimation_for(outline, choice);
  // With no search, a start drawn from the prior would be taken for the estimate.
  if (options.iterations == 0) estimation.given.assign(estimation.given.size(), true);

  held = repeated(estimation.values, known.size());
  for (std::size_t unit = 0; unit < known.size(); ++unit) {
    outline.values(known[unit]);  // This refuses a value outside its support.
    for (const auto& [name, value] : known[unit]) {
      const std::size_t place = outline.find_parameters(name).front();
      const std::string own_name = unit_name(name, model.rows().units[unit]);
      if (estimation.free[place]) {
        throw InputError(
            fmt::format("{} is fixed, so {} cannot be estimated: fix it in every other unit too, or give {}", own_name,
                        name, option_name("fix", name + "=VALUE")));
      }
      held[unit * outline.parameters.size() + place] = value;
    }
  }
  // A parameter that is fixed for any unit is reported for each of them.
  for (const auto& [name, value] : std::exchange(estimation.held, {})) {
    const std::size_t place = outline.find_parameters(name).front();
    const bool by_unit = std::ranges::any_of(known, [&](const auto& own) { return is_fixed(outline, own, place); });
    if (!by_unit) estimation.held.emplace_back(name, value);
    for (std::size_t unit = 0; by_unit && unit < known.size(); ++unit) {
      estimation.held.emplace_back(unit_name(name, model.rows().units[unit]),
                                   held[unit * outline.parameters.size() + place]);
    }
  }

  for (const ParameterRange& range : options.box) {
    if (!(range.from < range.to && std::isfinite(range.to - range.from))) {
      throw InputError(
          fmt::format("the box of {} must rise, but it is from {} to {}", range.name, range.from, range.to));
    }
    for (const std::size_t place : outline.find_parameters(range.name)) {
      if (outline.parameters[place].kind != Support::Kind::Continuous) {
        throw InputError(fmt::format("a box needs numbers that can vary freely, but {} cannot", range.name));
      }
      if (estimation.free[place]) box[place] = {range.from, range.to};
    }
  }
}

SearchSpace::SearchSpace(const BoundModel& model, const SearchChoice& choice, std::uint64_t seed)
    : ParameterSpace(model, choice.estimation, choice.per_unit, Transform::Integers::Refuse, seed, choice.unit_starts),
      choice_(choice),
      constrained_(
          width() + parameters(), parameters(),
          [&](const Vector& in) {
            return part(constrain(part(in, 0, width()), part(in, width(), parameters())), 0, parameters());
          },
          seed, HostFunction::Purpose::Constrain),
      uniforms_(
          0, 1, [](const Vector&) { return Vector{standard_uniform()}; }, seed, HostFunction::Purpose::Resampling) {}

SearchSpace::SearchSpace(const SearchSpace& whole, std::size_t held_parameter)
    : SearchSpace(whole.model(), holding(whole.choice_, held_parameter), whole.seed()) {}

std::vector<double> SearchSpace::constrained(const std::vector<double>& cells, const std::vector<double>& held) {
  const std::size_t count = cells.size() / width();
  constrained_.run(count, side_by_side(count, {{cells, width()}, {held, parameters()}}));
  std::vector<double> result;
  constrained_.read(0, parameters(), result);
  return result;
}

std::vector<double> SearchSpace::by_coordinates(const std::vector<double>& cells, const std::vector<double>& held,
                                                const std::vector<double>& by_parameters) {
  const auto chain_rule = [&](const Vector& in) {
    const auto weighted_sum = [&](const Vector& coordinates) {
      const Vector values = constrain(coordinates, part(in, width(), parameters()));
      return dot(part(values, 0, parameters()), part(in, width() + parameters(), parameters()));
    };
    return value_and_gradient(weighted_sum, part(in, 0, width())).gradient;
  };
  if (!by_coordinates_) {
    by_coordinates_.emplace(width() + 2 * parameters(), width(), chain_rule, seed(), HostFunction::Purpose::Constrain);
  }
  const std::size_t count = cells.size() / width();
  by_coordinates_->run(count,
                       side_by_side(count, {{cells, width()}, {held, parameters()}, {by_parameters, parameters()}}));
  std::vector<double> result;
  by_coordinates_->read(0, width(), result);
  return result;
}

std::vector<double> SearchSpace::estimates(const std::vector<double>& parameters, std::size_t point) const {
  std::vector<double> values;
  for (const auto& [name, place] : reported()) values.push_back(parameters[point * held().size() + place]);
  return values;
}

std::vector<double> SearchSpace::draw_starts(std::size_t count, std::uint32_t round) {
  std::vector<double> cells = draw_starts(count, round, true);
  if (round > 0 || estimation().starts.empty()) return cells;
  const std::vector<double> drawn = constrained(cells);
  std::vector<double> values = drawn;
  for (std::size_t s = 0; s < count; ++s) {
    ParameterValues common = estimation().starts[s % estimation().starts.size()];
    const std::vector<ParameterValues> by_unit = take_unit_values(model(), common);
    for (std::size_t unit = 0; unit < units(); ++unit) {
      ParameterValues start = common;
      start.insert(start.end(), by_unit[unit].begin(), by_unit[unit].end());
      for (const auto& [name, value] : start) {
        const std::size_t place = model().outline().find_parameters(name).front();
        const bool is_set = is_fixed(model().outline(), choice_.unit_starts[unit], place);
        if (!is_set) values[(s * units() + unit) * parameters() + place] = value;
      }
    }
  }
  try {
    return unconstrain(values);
  } catch (const InputError&) {
    // An earlier fit may have ended on a bound, which has no coordinates. A value well beyond one is still refused.
    for (std::size_t at = 0; at < values.size(); ++at) values[at] = std::lerp(values[at], drawn[at], 1e-6);
    return unconstrain(values);
  }
}

std::vector<double> SearchSpace::draw_starts(std::size_t count, std::uint32_t round, bool as_set) {
  std::vector<double> cells = draw(count, round, as_set);
  if (std::ranges::none_of(choice_.box, [](const auto& range) { return range.has_value(); })) return cells;
  std::vector<double> values = constrained(cells), uniforms;
  uniforms_.run(count * parameters(), {}, round);
  uniforms_.read(0, 1, uniforms);
  for (std::size_t at = 0; at < values.size(); ++at) {
    const std::size_t place = at % parameters(), unit = at / parameters() % units();
    const auto& range = choice_.box[place];
    const bool is_set = estimation().given[place] || is_fixed(model().outline(), choice_.unit_starts[unit], place);
    if (!range || (as_set && is_set)) continue;
    values[at] = std::lerp(range->first, range->second, uniforms[at / held().size() * parameters() + place]);
  }
  try {
    return unconstrain(values);
  } catch (const InputError& error) {
    const std::string message = error.what();
    throw InputError("the box must lie within the parameters' supports, but " + message.substr(0, message.find(':')));
  }
}

// The guess is the sd of the starts. The sd of a vague prior is no guide, so it is capped by the size of the value.
double SearchSpace::guessed_scale(std::size_t k, double value) {
  const auto is_boxed = [&](std::size_t own) { return choice_.box[coordinate(own).parameter].has_value(); };
  if (start_sds_.empty()) {
    constexpr std::size_t count = 64;
    start_sds_ = prior_sds();
    const std::vector<double> cells = draw_starts(count, UINT32_MAX, false);
    for (std::size_t own = 0; own < width(); ++own) {
      std::vector<double> column(count);
      for (std::size_t i = 0; i < count; ++i) column[i] = cells[i * units() * width() + own];
      if (is_boxed(own)) start_sds_[own] = std::sqrt(sample_variance(column));
    }
  }
  return is_boxed(k) ? start_sds_[k] : std::min(start_sds_[k], std::max(1.0, std::abs(value) / 2));
}

VectorXd SearchSpace::guessed_scales(const VectorXd& point) {
  VectorXd scales(dimension());
  for (Index i = 0; i < dimension(); ++i) scales[i] = guessed_scale(coordinate_at(i), point[i]);
  return scales;
}

std::size_t SearchSpace::coordinate_at(Index index) const {
  const auto place = static_cast<std::size_t>(index);
  return place < shared() ? place : shared() + (place - shared()) % own();
}

std::size_t SearchSpace::estimate_at(Index index) const {
  const std::size_t k = coordinate_at(index), unit = k < shared() ? 0 : (static_cast<std::size_t>(index) - k) / own();
  const std::size_t place = unit * parameters() + coordinate(k).parameter;
  return static_cast<std::size_t>(std::ranges::find(reported(), place, &Reported::place) - reported().begin());
}

std::vector<Index> SearchSpace::indices(std::size_t unit) const {
  std::vector<Index> all(width());
  for (std::size_t k = 0; k < width(); ++k) all[k] = index(unit, k);
  return all;
}

VectorXd SearchSpace::vector_of(const std::vector<double>& cells, std::size_t point) const {
  VectorXd vector(dimension());
  const std::size_t size = units() * width();
  for (std::size_t at = 0; at < size; ++at) vector[index(at / width(), at % width())] = cells[point * size + at];
  return vector;
}

std::vector<double> SearchSpace::cells_of(const VectorXd& point) const {
  std::vector<double> cells(units() * width());
  for (std::size_t at = 0; at < cells.size(); ++at) cells[at] = point[index(at / width(), at % width())];
  return cells;
}

void SearchSpace::append_moved(std::vector<double>& cells, const VectorXd& point, std::size_t k, const VectorXd& steps,
                               double multiple) const {
  for (std::size_t unit = 0; unit < units(); ++unit) {
    for (std::size_t own = 0; own < width(); ++own) {
      cells.push_back(point[index(unit, own)] + (own == k ? multiple * steps[index(unit, k)] : 0));
    }
  }
}

}  // namespace shoal::fit
