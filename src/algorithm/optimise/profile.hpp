#pragma once
// The grid of one parameter's values along which if2() or mle() takes a slice or a profile of the log-likelihood.

#include <shoal/algorithm/optimise/mle.hpp>

#include "algorithm/optimise/replicated_likelihood.hpp"

namespace shoal::fit {

struct ParameterGrid {
  // Checks `range` against the model, and against `all` the ranges of its kind.
  ParameterGrid(const ParameterRange& range, const ParameterSpace& space, const std::vector<ParameterRange>& all);

  // For each value of the grid, `copies` of `point` with the parameter set to it. A cell has `parameters` numbers.
  std::vector<double> along(const std::vector<double>& point, std::size_t parameters, std::size_t copies) const;
  // The curve through these estimates, one for each value. Its warnings are added to those of `fit`, and call it a
  // `kind`: "slice" or "profile".
  LikelihoodCurve curve(const std::vector<PooledLikelihood>& estimates, double level, const char* kind,
                        If2Result& fit) const;

  std::string name;
  std::size_t place = 0;  // The parameter's index.
  std::vector<double> values;
  bool starts_on_bound = false, ends_on_bound = false;  // Of the parameter's declared support.
};

// Sets MleResult::local_slices around `point`, once the result has its standard errors. `scales` has each coordinate's
// standard error if the others were known.
void add_local_slices(MleResult& result, SearchSpace& space, LikelihoodSurface& surface, const VectorXd& point,
                      const VectorXd& scales);

}  // namespace shoal::fit
