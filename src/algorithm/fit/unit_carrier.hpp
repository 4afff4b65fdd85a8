#pragma once
// Moving the units' own parameters along with the shared ones that their prior depends on.
//
// Where the data says little about each unit, the units' parameters lie close around their shared mean. Neither they
// nor the mean and the spread can then move far alone, and chains stick in the neck of this funnel. A step of the
// shared parameters that keeps each unit's standardised deviation has no such trouble: it is a step in the non-centred
// parameterisation, and chains take both kinds in turn (Yu and Meng 2011).

#include "algorithm/fit/parameter_space.hpp"

namespace shoal::fit {

// The location and the scale of a unit's coordinate are read from two draws of it that always use the same random
// numbers. That is exact for a location-scale family, and for any other it still gives a valid move.
class UnitCarrier {
 public:
  // Returns nothing unless the prior of a per-unit parameter depends on a shared one.
  static std::optional<UnitCarrier> of(const ParameterSpace& space);

  // `from` and `to` are a point's cells, which differ only in the shared coordinates. It maps the units' own
  // coordinates in `to`, and returns the log of the map's Jacobian.
  double carry(const double* from, double* to);

 private:
  explicit UnitCarrier(const ParameterSpace& space);
  std::vector<double> landmarks(const double* shared);

  const ParameterSpace& space_;
  HostFunction draw_twice_;
};

}  // namespace shoal::fit
