#pragma once
// The order in which an ensemble filter takes the observations, and which units each of them may update.

#include <shoal/model/outline.hpp>

namespace shoal {

// The taper of Gaspari and Cohn (1999, equation 4.10), which falls smoothly from 1 at distance 0 to 0 at `reach`.
double gaspari_cohn(double distance, double reach);

// The observations in rounds. Those of one round reach no unit in common, so they can be taken at the same time, each
// at its own seat. With a fixed reach, the number of rounds does not grow with the number of units.
//
// Each table has a row for each round, and one more in which nothing happens.
struct ObservationRounds {
  // A `reach` of 0 is unlimited. Each round then has one observation, and all the variables count as one unit.
  ObservationRounds(const Outline& outline, double reach);

  std::size_t count() const { return observations.rows() - 1; }
  std::size_t seats() const { return observations.columns(); }

  std::vector<std::size_t> unit_of_state, unit_of_observation;
  Table observations = {-1.0};  // By seat: the observation, or -1 for none.
  Table seat_of_unit = {0.0};   // By unit: the seat of the observation that reaches it, or -1 for none.
  Table tapers = {0.0};         // By unit: the taper at its distance from that observation, or 0 if there is none.
};

}  // namespace shoal
