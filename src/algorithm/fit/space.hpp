#pragma once
// The unconstrained space that a fit moves in.
//
// A point has a cell for each unit of the data, as its batch has a filter for each. A cell holds the coordinates that
// all units share, and then those of the unit's own parameters.

#include <shoal/algorithm/fit/estimation.hpp>
#include <shoal/model/transform.hpp>

#include <shoal/algorithm/diagnostics/draws.hpp>
#include <shoal/algorithm/filter/batch_filter.hpp>
#include <shoal/engine/chunk_sizer.hpp>
#include <shoal/support/checkpoint.hpp>
#include "algorithm/fit/host_map.hpp"

namespace shoal::fit {

struct Points {
  std::vector<double> coordinates;  // [cell][coordinate]
  std::vector<double> parameters;   // [cell][parameter], held ones included
  std::vector<double> log_priors;   // [cell][of the shared coordinates, of the unit's own given those]

  void serialize(Archive& archive) {
    archive.record("Points")
        .field("coordinates", coordinates)
        .field("parameters", parameters)
        .field("log_priors", log_priors);
  }
};

Vector part(const Vector& values, std::size_t first, std::size_t count);

// A choice of parameters, apart from the starts that it gives to single units.
struct PanelChoice {
  PanelChoice(const BoundModel& model, ParameterChoice choice);

  ParameterChoice common;
  std::vector<ParameterValues> unit_starts;
};

class Space {
 public:
  // An estimated parameter, and its place among the parameters of all of a point's cells.
  struct Reported {
    std::string name;
    std::size_t place;
  };

  Space(const BoundModel& model, Estimation estimation, const std::vector<std::string>& per_unit,
        Transform::Integers integers, std::uint64_t seed, const std::vector<ParameterValues>& unit_starts = {});

  const BoundModel& model() const { return model_; }
  const Estimation& estimation() const { return estimation_; }
  std::uint64_t seed() const { return seed_; }
  std::size_t units() const { return model_.rows().units.size(); }
  std::size_t parameters() const { return estimation_.values.size(); }
  std::size_t shared() const { return shared_.size(); }
  std::size_t own() const { return own_.size(); }
  std::size_t width() const { return shared() + own(); }
  const Transform::Coordinate& coordinate(std::size_t k) const;
  bool is_per_unit(std::size_t parameter) const { return own_.free()[parameter]; }
  const std::vector<Reported>& reported() const { return reported_; }

  // A cell's parameters, and then its two log priors. `held` has a value for every parameter.
  Vector constrain(const Vector& coordinates, const Vector& held) const;
  // The coordinates of cells that have these parameters.
  std::vector<double> unconstrain(std::span<const double> cells) const;
  // Sets the rest from the coordinates.
  void complete(Points& points);
  // The coordinates of points drawn from the prior, with every unit alike. With `as_set`, set parameters keep their
  // values, a unit's own too. One that has no prior is scattered around its value, except in the first point.
  std::vector<double> draw(std::size_t count, std::uint32_t round, bool as_set);
  // By coordinate, its sd in draw() if that were normal.
  std::vector<double> spreads();

  // "beta = 2 and gamma = 0.5", for one cell.
  std::string describe(const double* parameters) const;
  // Records all that it depends on, but for the data.
  void identify(Checkpoint& checkpoint) const;

 private:
  Vector drawn(const Bool& as_set, const Bool& scatters, const Vector& unit_start) const;
  void check_shared_prior() const;
  void set_unit_starts(const std::vector<ParameterValues>& starts);
  void check_starts();

  BoundModel model_;
  Estimation estimation_;
  std::uint64_t seed_;
  Transform own_, shared_;
  HostMap constrain_, draw_;
  std::vector<Reported> reported_;
  std::vector<std::vector<double>> unit_starts_;  // [unit][parameter], NaN if not set; empty for a unit that has none
};

}  // namespace shoal::fit
