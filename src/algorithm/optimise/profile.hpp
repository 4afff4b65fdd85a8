#pragma once
// Slices and profiles of the likelihood: where they run, and the searches along them.

#include "algorithm/optimise/replicated_likelihood.hpp"
#include "algorithm/optimise/swarms.hpp"

namespace shoal::fit {

// A range, checked against the model.
struct Axis {
  Axis(const ParameterRange& range, const Space& space, const std::vector<ParameterRange>& all);

  // `copies` of `point` at each value. It has `parameters` for each cell.
  std::vector<double> along(const std::vector<double>& point, std::size_t parameters, std::size_t copies) const;
  // The curve with these heights at the values. It adds to the fit's warnings, where it is a `kind`: slice or profile.
  LikelihoodCurve curve(const std::vector<ReplicatedLikelihood::Verdict>& verdicts, double level, const char* kind,
                        If2Result& fit) const;

  std::string name;
  std::size_t place = 0;
  std::vector<double> values;
};

// The searches of one profile: the rest of the parameters, from the estimate, at each value of one.
struct ProfileSearch {
  static constexpr std::size_t searches_at_a_point = 2;

  ProfileSearch(const Space& whole, const If2Options& options, const Axis& axis, std::size_t particles,
                std::uint64_t family, const RunOptions& run);

  void begin(const Axis& axis, const std::vector<double>& estimate);
  // The best point found at each value.
  std::vector<double> conclude(ReplicatedLikelihood& judge);

  Space space;
  Swarms swarms;
};

}  // namespace shoal::fit
