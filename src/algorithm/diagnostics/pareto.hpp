#pragma once
// The Pareto-k diagnostic of importance weights (Vehtari, Simpson, Gelman, Yao and Gabry 2024).

#include <vector>

namespace shoal {

// The shape of a generalised Pareto distribution fitted to the largest weights. Above 0.7 the proposal's tails are too
// light for the target. It is NaN if there are too few weights to tell.
double pareto_shape(std::vector<double> log_weights);

}  // namespace shoal
