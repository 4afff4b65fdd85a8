#pragma once
// Quasi-Newton searches from random starts, in rounds that go on until the best end has been reached twice.

#include "algorithm/optimise/maximisation.hpp"
#include "algorithm/optimise/quasi_newton.hpp"

namespace shoal::fit {

// The best end of all the searches.
struct BestEnd {
  Maximum maximum;
  SlopePoint point;
  MatrixXd information;       // The search's own approximation, if the surface is not exact.
  bool is_unbounded = false;  // Whether ends at which the likelihood grows without bound were passed over.
};

// Runs the searches on `surface`, and adds them to the fit's result. Each round has `count` of them, and `climb` takes
// those from their first cells to their ends. There is only one round if the user has chosen the starts or their
// number.
BestEnd climb_from_starts(Maximisation& fit, LikelihoodSurface& surface, std::size_t count, std::size_t most_rounds,
                          const std::function<void(QuasiNewton&, const std::vector<double>& cells)>& climb);

}  // namespace shoal::fit
