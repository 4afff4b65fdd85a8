#include "algorithm/approximate/localisation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <shoal/support/error.hpp>

#include "algorithm/approximate/advice.hpp"

namespace shoal {
namespace {

using Neighbours = std::vector<std::pair<std::size_t, double>>;  // The units within reach, each with its taper.

void check_all_have_units(const Outline& outline) {
  std::optional<std::string> reason = why_no_units(outline);
  const auto look_in = [&](const std::vector<std::size_t>& units, const std::vector<std::string>& names) {
    const auto place = static_cast<std::size_t>(std::ranges::find(units, Blocks::none) - units.begin());
    if (!reason && place < names.size()) reason = names[place] + " is in no unit: put it in one with add_block()";
  };
  look_in(outline.units.of_state, outline.states);
  look_in(outline.units.of_observation, outline.observations);
  if (reason) throw ModelError(fmt::format("the ensemble filter cannot localise {}: {}", outline.name, *reason));
}

std::vector<Neighbours> neighbours_of(const Blocks& units, double reach) {
  std::vector<Neighbours> all(units.count());
  for (std::size_t unit = 0; unit < units.count(); ++unit) {
    for (std::size_t other = 0; other < units.count(); ++other) {
      const double distance = units.distance(unit, other);
      if (distance < reach) all[unit].emplace_back(other, gaspari_cohn(distance, reach));
    }
  }
  return all;
}

}  // namespace

double gaspari_cohn(double distance, double reach) {
  const double z = 2 * distance / reach;
  if (z <= 1) return 1 + z * z * (-5.0 / 3 + z * (5.0 / 8 + z * (0.5 - z / 4)));
  return z < 2 ? 4 + z * (-5 + z * (5.0 / 3 + z * (5.0 / 8 + z * (-0.5 + z / 12)))) - 2 / (3 * z) : 0;
}

// Each observation joins the first round in which no other reaches any of its units, after the rounds of the earlier
// observations of its own unit.
ObservationRounds::ObservationRounds(const Outline& outline, double reach)
    : unit_of_state(outline.states.size()), unit_of_observation(outline.observations.size()) {
  std::vector<Neighbours> neighbours = {{{0, 1}}};
  if (reach > 0) {
    check_all_have_units(outline);
    unit_of_state = outline.units.of_state, unit_of_observation = outline.units.of_observation;
    neighbours = neighbours_of(outline.units, reach);
  }
  const std::size_t units = neighbours.size();
  std::vector<std::vector<double>> seated(1);
  std::vector<double> seats(units, -1), weights(units);
  std::vector<std::size_t> first_open(units);
  for (std::size_t observation = 0; observation < unit_of_observation.size(); ++observation) {
    const Neighbours& own = neighbours[unit_of_observation[observation]];
    std::size_t& round = first_open[unit_of_observation[observation]];
    while (std::ranges::any_of(own, [&](const auto& near) { return seats[round * units + near.first] >= 0; })) ++round;
    seated.resize(std::max(seated.size(), round + 2));
    seats.resize(seated.size() * units, -1), weights.resize(seats.size());
    for (const auto& [unit, taper] : own) {
      const std::size_t at = round * units + unit;
      seats[at] = static_cast<double>(seated[round].size()), weights[at] = taper;
    }
    seated[round].push_back(static_cast<double>(observation));
  }

  std::size_t width = 1;
  for (const std::vector<double>& round : seated) width = std::max(width, round.size());
  std::vector<double> all;
  for (std::vector<double>& round : seated) {
    round.resize(width, -1);
    all.insert(all.end(), round.begin(), round.end());
  }
  observations = Table(std::move(all), width);
  seat_of_unit = Table(std::move(seats), units);
  tapers = Table(std::move(weights), units);
}

}  // namespace shoal
