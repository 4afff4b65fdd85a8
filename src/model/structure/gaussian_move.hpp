#pragma once
// A move, or an initial state, that is Gaussian given the last state: states = mean + factor x standard normals.
// The mean and the factor may be any functions of the last state, the parameters and the row.

#include <optional>
#include <shoal/model/model_trace.hpp>
#include <shoal/trace/matrix.hpp>
#include <string>
#include <vector>

namespace shoal {

struct GaussianMove {
  // The states that the move gives with these standard normals, one for each column of the factor.
  Vector states(const Vector& normals) const;

  Vector mean;    // one element for each state
  Matrix factor;  // a row for each state, and at most as many columns; its rank may be lower, and it may have none
  std::vector<std::vector<bool>> may_be_nonzero;  // for each element of the factor; the others are always 0
};

// Why move() is not Gaussian given the last state, with the model's line; nothing if it is.
std::optional<std::string> why_move_is_not_gaussian(const BoundModel& model);
// Why initial() is not Gaussian, with the model's line; nothing if it is.
std::optional<std::string> why_initial_is_not_gaussian(const BoundModel& model);
// Whether the factor of a Gaussian move may depend on the last states.
bool gaussian_noise_reads_states(const BoundModel& model);

// Traces move() from the model's states, and draws nothing. The model is left as after a move whose normals were all
// 0, so `model.set_states(move.states(normals))` completes it. Throws a ModelError if the move is not Gaussian.
GaussianMove gaussian_move(ModelTrace& model);
// Traces initial() and draws nothing, as gaussian_move() does for move().
GaussianMove gaussian_initial(ModelTrace& model);

}  // namespace shoal
