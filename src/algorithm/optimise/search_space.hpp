#pragma once
// The space in which if2() and mle() search: a ParameterSpace with a box of starts and values known for each unit.
//
// Filters take a point as one cell for each unit. The optimisers take it as one vector, which has the shared
// coordinates and then each unit's own.

#include <shoal/algorithm/optimise/if2.hpp>

#include "algorithm/fit/parameter_space.hpp"
#include "algorithm/optimise/dense.hpp"

namespace shoal::fit {

// `count` copies of `values`, one after another.
std::vector<double> repeated(std::span<const double> values, std::size_t count);

// The options that say what to estimate, checked against the model.
struct SearchChoice {
  SearchChoice(const BoundModel& model, const If2Options& options);

  Estimation estimation;
  std::vector<std::string> per_unit;
  std::vector<ParameterValues> unit_starts;
  std::vector<double> held;                                   // [unit][parameter]
  std::vector<std::optional<std::pair<double, double>>> box;  // By parameter.
};

class SearchSpace : public ParameterSpace {
 public:
  SearchSpace(const BoundModel& model, const SearchChoice& choice, std::uint64_t seed);
  // The space of a profile, in which one more parameter is held.
  SearchSpace(const SearchSpace& whole, std::size_t held_parameter);

  // The values of the parameters that are not estimated: [unit][parameter].
  const std::vector<double>& held() const { return choice_.held; }
  // The parameters of cells. `held` has a set of values for each cell, and is reused from its start if it runs out.
  std::vector<double> constrained(const std::vector<double>& cells, const std::vector<double>& held);
  std::vector<double> constrained(const std::vector<double>& cells) { return constrained(cells, held()); }
  // Turns derivatives by the parameters of those cells into derivatives by their coordinates.
  std::vector<double> by_coordinates(const std::vector<double>& cells, const std::vector<double>& held,
                                     const std::vector<double>& by_parameters);
  // The estimated parameters of one of the points in `parameters`.
  std::vector<double> estimates(const std::vector<double>& parameters, std::size_t point = 0) const;

  // The cells of `count` starting points: as set, or else from Estimation::starts in round 0, or else from the box, or
  // else from the prior.
  std::vector<double> draw_starts(std::size_t count, std::uint32_t round);
  // Before the likelihood has been seen, a guess at how far coordinate k may need to move from `value`.
  double guessed_scale(std::size_t k, double value);
  VectorXd guessed_scales(const VectorXd& point);

  // The length of a point's vector.
  Index dimension() const { return static_cast<Index>(shared() + units() * own()); }
  // The place in that vector of a unit's coordinate k, and the coordinate that a place stands for.
  Index index(std::size_t unit, std::size_t k) const { return static_cast<Index>(k < shared() ? k : k + unit * own()); }
  std::size_t coordinate_at(Index index) const;
  // The place among reported() of the parameter that the coordinate at that place stands for.
  std::size_t estimate_at(Index index) const;
  // The places of all of a unit's coordinates.
  std::vector<Index> indices(std::size_t unit) const;
  // Whether the coordinate at that place is a logarithm, a logit or the like. Far from 0 the likelihood is flat in it.
  bool is_transformed(Index index) const { return !coordinate(coordinate_at(index)).identity; }
  // One of the points in `cells` as a vector, and a vector as cells.
  VectorXd vector_of(const std::vector<double>& cells, std::size_t point = 0) const;
  std::vector<double> cells_of(const VectorXd& point) const;
  // Appends the cells of `point` to `cells`, with coordinate k of each moved by `multiple` times its entry of `steps`.
  void append_moved(std::vector<double>& cells, const VectorXd& point, std::size_t k, const VectorXd& steps,
                    double multiple) const;

 private:
  std::vector<double> draw_starts(std::size_t count, std::uint32_t round, bool as_set);

  SearchChoice choice_;
  HostFunction constrained_, uniforms_;
  std::optional<HostFunction> by_coordinates_;
  std::vector<double> start_sds_;  // By coordinate; empty until it is needed.
};

}  // namespace shoal::fit
