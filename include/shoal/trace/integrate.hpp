#pragma once
/// \file
/// Carrying a state across a gap in time: substeps, ordinary differential equations and stochastic ones.
///
/// Each function has two forms. One is for dynamics that do not depend on the time. The other also takes the time at
/// the `start` of the gap, and passes the current time to the dynamics. A gap must be finite and at least 0.
///
/// A covariate from a table of inputs has the value of the moment at which a substep or a solver reads it. A solver
/// ends a step at each of its knots, and at each switch on time such as `t > 10`.

#include <functional>
#include <limits>
#include <shoal/trace/matrix.hpp>

namespace shoal {

using VectorField = std::function<Vector(const Vector& x)>;                      ///< A vector for each state.
using TimedVectorField = std::function<Vector(const Real& t, const Vector& x)>;  ///< A vector for each time and state.
using MatrixField = std::function<Matrix(const Vector& x)>;                      ///< A matrix for each state.
/// A matrix for each time and state.
using TimedMatrixField = std::function<Matrix(const Real& t, const Vector& x)>;

/// The fewest equal steps of at most `longest` that cover `gap`: none for a gap of 0. An excess of under a thousandth
/// of a step is put down to rounding in the times. For a gap from the data it is computed on the host, in double.
Real substep_count(const Real& gap, double longest, SourceLine where = {});

/// Runs `body(h)` for each of those steps, whose length is h.
void substeps(const Real& gap, double longest, const std::function<void(const Real& h)>& body, SourceLine where = {});

/// Runs `body(t, h)` for each of those steps, which goes from t to t + h. Where t is compared or rounded, it counts as
/// equal to a value that it misses only by rounding.
void substeps(const Real& start, const Real& gap, double longest,
              const std::function<void(const Real& t, const Real& h)>& body, SourceLine where = {});

/// The solution of x' = slope(x) after `gap`, by the classical Runge-Kutta method in substeps of at most `longest`.
Vector rk4(const VectorField& slope, const Vector& x, const Real& gap, double longest, SourceLine where = {});

/// The same for x' = slope(t, x).
Vector rk4(const TimedVectorField& slope, const Vector& x, const Real& start, const Real& gap, double longest,
           SourceLine where = {});

/// How dormand_prince() chooses its steps.
struct StepControl {
  /// The error allowed in each step, as a share of each element, however small. It is raised to what the precision can
  /// reach.
  double relative = 1e-6;
  double absolute = 0;             ///< The error allowed besides: a size below which no element matters.
  std::size_t most_steps = 10000;  ///< Needing more between two switches, rejected ones included, is an error.
  /// No step is longer. Set it below the length of any pulse that the state sets off, which a step could jump over.
  double longest = std::numeric_limits<double>::infinity();
};

/// The solution of x' = slope(x) after `gap`, by Dormand and Prince's method of order 5. Each particle chooses its own
/// steps. Using the result is an error if they ran out, as they do for a stiff system or one that blows up.
Vector dormand_prince(const VectorField& slope, const Vector& x, const Real& gap, const StepControl& control = {},
                      SourceLine where = {});

/// The same for x' = slope(t, x).
Vector dormand_prince(const TimedVectorField& slope, const Vector& x, const Real& start, const Real& gap,
                      const StepControl& control = {}, SourceLine where = {});

/// A draw of dx = drift(x) dt + noise(x) dW after `gap`, by the Euler-Maruyama method in substeps of at most `longest`.
/// Each element has its own Brownian motion, which the same element of `noise` scales.
Vector euler_maruyama(const VectorField& drift, const VectorField& noise, const Vector& x, const Real& gap,
                      double longest, SourceLine where = {});

/// The same where `noise` has a row for each element and a column for each Brownian motion.
Vector euler_maruyama(const VectorField& drift, const MatrixField& noise, const Vector& x, const Real& gap,
                      double longest, SourceLine where = {});

/// The same for dx = drift(t, x) dt + noise(t, x) dW, element by element.
Vector euler_maruyama(const TimedVectorField& drift, const TimedVectorField& noise, const Vector& x, const Real& start,
                      const Real& gap, double longest, SourceLine where = {});

/// The same for dx = drift(t, x) dt + noise(t, x) dW, with a matrix.
Vector euler_maruyama(const TimedVectorField& drift, const TimedMatrixField& noise, const Vector& x, const Real& start,
                      const Real& gap, double longest, SourceLine where = {});

}  // namespace shoal
