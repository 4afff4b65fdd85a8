#pragma once
// The unconstrained space in which a fit moves the estimated parameters, and the transforms to and from it.
//
// A point has one "cell" for each unit of the data, just as a batch has one filter for each point and unit. A cell
// holds the coordinates that all units share, followed by those of the unit's own parameters. With a single series, a
// cell is a whole point.
//
// A "round" numbers one use of random draws in a fit, such as one batch of proposals. No two rounds share a draw.

#include <shoal/algorithm/fit/estimation.hpp>
#include <shoal/model/transform.hpp>
#include <shoal/support/checkpoint.hpp>

#include "algorithm/fit/host_function.hpp"

namespace shoal::fit {

struct Points {
  std::vector<double> coordinates;  // [cell][coordinate]
  std::vector<double> parameters;   // [cell][parameter], held ones included
  // [cell][2]: the log prior of the shared coordinates, and that of the unit's own given those. Both include the
  // Jacobian.
  std::vector<double> log_priors;

  void serialize(Archive& archive) {
    archive.record("Points")
        .field("coordinates", coordinates)
        .field("parameters", parameters)
        .field("log_priors", log_priors);
  }
};

// A ParameterChoice, split into what applies to every unit and starting values for single units, such as `beta[Hull]`.
struct PanelChoice {
  PanelChoice(const BoundModel& model, ParameterChoice choice);

  ParameterChoice common;
  std::vector<ParameterValues> unit_starts;
};

class ParameterSpace {
 public:
  // An estimated parameter's name in the result, and its index among the parameters of all of a point's cells.
  struct Reported {
    std::string name;
    std::size_t place;
  };

  ParameterSpace(const BoundModel& model, Estimation estimation, const std::vector<std::string>& per_unit,
                 Transform::Integers integers, std::uint64_t seed,
                 const std::vector<ParameterValues>& unit_starts = {});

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

  // Maps a cell's coordinates to its parameters, followed by its two log priors. `held` has a value for every
  // parameter, and supplies those that are not estimated.
  Vector constrain(const Vector& coordinates, const Vector& held) const;
  // Traced: all of a cell's parameters, with the shared ones at these coordinates.
  Vector constrain_shared(const Vector& coordinates) const;
  // Traced: the coordinates of a draw of a unit's own parameters, given the shared ones among `parameters`.
  Vector draw_own(const Vector& parameters) const;
  // The coordinates of cells that have these parameters.
  std::vector<double> unconstrain(std::span<const double> cells) const;
  // Computes the points' parameters and log priors from their coordinates.
  void fill_from_coordinates(Points& points);
  // The coordinates of `count` points drawn from the prior, with the same values in every unit. With `as_set`, a
  // parameter that the user has set, for all units or for one, keeps that value. A parameter that has no prior is
  // scattered around its value, except in the first point.
  std::vector<double> draw(std::size_t count, std::uint32_t round, bool as_set);
  // The same with `as_set`, except that each unit has its own draw of the per-unit parameters, given the shared ones.
  std::vector<double> draw_for_each_unit(std::size_t count, std::uint32_t round);
  // Whether every estimated parameter has been set.
  bool is_all_set() const;
  // A robust sd of each coordinate under draw(), from its interquartile range.
  std::vector<double> prior_sds();

  // "beta = 2 and gamma = 0.5", for one cell.
  std::string describe(const double* parameters) const;
  // Whether an estimated, continuous parameter equals a bound of its declared support.
  bool is_on_a_bound(const double* parameters) const;
  // Records in the checkpoint the choice of parameters and the prior.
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
  HostFunction constrain_, draw_;
  std::vector<Reported> reported_;
  // [unit][parameter]: NaN if not set, and empty for a unit that has none set.
  std::vector<std::vector<double>> unit_starts_;
};

}  // namespace shoal::fit
