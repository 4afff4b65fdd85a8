// The Rosenbrock method ROS34PW2 of Rang and Angermann, "New Rosenbrock W-methods of order 3 for partial differential
// algebraic equations of index 1" (2005). A W-method keeps its order whatever matrix stands for the Jacobian. So the
// derivative of a solution may treat the Jacobian as a constant, and needs no second derivatives of the slope.

#include <array>
#include <shoal/compiler/rosenbrock.hpp>
#include <shoal/trace/math.hpp>

#include "compiler/derivative/detached_jacobian.hpp"
#include "trace/adaptive_solver.hpp"

namespace shoal {
namespace {

// With the Jacobian J, increment i solves
//   k[i] = h slope(x + sum over j < i of alpha[i][j] k[j]) + h J (sum over j <= i of gamma[i][j] k[j]).
struct RosenbrockTableau {
  using Row = std::array<double, 4>;
  static constexpr double diagonal = 0.435866521508459;
  static constexpr std::array<Row, 4> alpha = {
      {{}, {0.87173304301691801}, {0.84457060015369423, -0.11299064236484185}, {0, 0, 1}}};
  static constexpr std::array<Row, 4> gamma = {{{},
                                                {-0.87173304301691801},
                                                {-0.90338057013044082, 0.054180672388095326},
                                                {0.24212380706095346, -1.2232505839045147, 0.54526025533510214}}};
  static constexpr Row weights = {0.24212380706095346, -1.2232505839045147, 1.5452602553351020, diagonal};
  static constexpr Row second_order_weights = {0.37810903145369372, -0.096042292212423178, 0.5, 0.2179332607542295};
};

// The substep's length times the Jacobian of the slope, with a last column for the time. An element that is not finite,
// as for a square root at 0, is replaced by 0.
Matrix scaled_jacobian(const TrialSubstep& substep) {
  const std::size_t size = substep.state.size();
  std::vector<Real> point(substep.state.begin(), substep.state.end());
  point.push_back(substep.offset(0));
  const auto slope = [&](const Vector& at) {
    return substep.piece.evaluate(substep.slope, at[size], std::vector<Real>(at.begin(), at.end() - 1));
  };
  Matrix jacobian = detached_jacobian(slope, point, substep.where);
  const Real h = detached(substep.length());
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j <= size; ++j) jacobian(i, j) = select(isfinite(jacobian(i, j)), h * jacobian(i, j), 0);
  }
  return jacobian;
}

SubstepResult rosenbrock_substep(const TrialSubstep& substep) {
  using Tableau = RosenbrockTableau;
  const std::size_t size = substep.state.size();
  const Real h = substep.length();
  const Matrix jacobian = scaled_jacobian(substep);
  Matrix system(size, size);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < size; ++j) system(i, j) = (i == j ? 1 : 0) - Tableau::diagonal * jacobian(i, j);
  }
  const Matrix solver = inverse(system, substep.where);

  std::vector<Vector> increments;
  increments.reserve(Tableau::weights.size());
  Vector change(size), error(size);
  for (std::size_t i = 0; i < Tableau::weights.size(); ++i) {
    // Solving for k[i] + carried, and not for k[i], saves the product with the Jacobian.
    Vector shift(size), carried(size);
    double fraction = 0, time_weight = Tableau::diagonal;
    for (std::size_t j = 0; j < i; ++j) {
      if (Tableau::alpha[i][j] != 0) shift += Tableau::alpha[i][j] * increments[j];
      carried += Tableau::gamma[i][j] / Tableau::diagonal * increments[j];
      fraction += Tableau::alpha[i][j];
      time_weight += Tableau::gamma[i][j];
    }
    const Vector slope = i == 0
                             ? substep.first_slope
                             : substep.piece.evaluate(substep.slope, substep.offset(fraction), substep.state + shift);
    increments.push_back(solver * (h * (slope + time_weight * jacobian.column(size)) + carried) - carried);
    change += Tableau::weights[i] * increments[i];
    error += (Tableau::weights[i] - Tableau::second_order_weights[i]) * increments[i];
  }
  const Vector next = substep.state + change,
               last_slope = substep.piece.evaluate(substep.slope, substep.offset(1), next);
  // No stage of the method starts from the new state, so a substep that ends where the slope is not finite has to be
  // rejected here.
  for (std::size_t i = 0; i < size; ++i) error[i] = select(isfinite(last_slope[i]), error[i], NAN);
  return {next, last_slope, error};
}

constexpr AdaptiveMethod rosenbrock_method = {"rosenbrock", "blow up, or need a looser tolerance (see StepControl)", 3,
                                              rosenbrock_substep};

}  // namespace

Vector rosenbrock(const VectorField& slope, const Vector& x, const Real& gap, const StepControl& control,
                  SourceLine where) {
  return solve_adaptively(rosenbrock_method, timeless(slope), x, {0, gap, false}, control, where);
}

Vector rosenbrock(const TimedVectorField& slope, const Vector& x, const Real& start, const Real& gap,
                  const StepControl& control, SourceLine where) {
  return solve_adaptively(rosenbrock_method, slope, x, {start, gap, true}, control, where);
}

}  // namespace shoal
