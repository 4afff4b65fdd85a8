#pragma once
/// \file
/// \ingroup language
/// Advancing a state over a gap in time: substeps, ordinary differential equations and stochastic ones.
///
/// Each function has two forms. One is for dynamics that do not depend on the time. The other also takes the time at
/// the `start` of the gap, and passes the current time to the dynamics. A gap must be finite and at least 0.
///
/// A covariate from a table of inputs is interpolated to the time at which a substep or a solver reads it. A solver
/// ends a substep at each time in that table, and wherever a condition on the time, such as `t > 10`, changes.

#include <functional>
#include <limits>
#include <shoal/trace/matrix.hpp>

namespace shoal {

using VectorField = std::function<Vector(const Vector& x)>;  ///< A vector function of the state.
/// A vector function of time and state.
using TimedVectorField = std::function<Vector(const Real& t, const Vector& x)>;
using MatrixField = std::function<Matrix(const Vector& x)>;  ///< A matrix function of the state.
/// A matrix function of time and state.
using TimedMatrixField = std::function<Matrix(const Real& t, const Vector& x)>;

/// The fewest equal substeps of length at most `longest` that cover `gap`: none for a gap of 0. An excess of under a
/// thousandth of a substep is taken for rounding in the times, and adds no substep. If the gap comes from the data, the
/// count is computed in double precision.
Real substep_count(const Real& gap, double longest, SourceLine where = {});

/// Divides `gap` into substep_count() equal substeps, and runs `body(h)` for each, where h is their length.
void substeps(const Real& gap, double longest, const std::function<void(const Real& h)>& body, SourceLine where = {});

/// Divides `gap` into substep_count() equal substeps, and runs `body(t, h)` for the one from t to t + h. When the body
/// compares or rounds t, a difference that is only rounding error counts as none.
void substeps(const Real& start, const Real& gap, double longest,
              const std::function<void(const Real& t, const Real& h)>& body, SourceLine where = {});

/// The solution of x' = slope(x) after `gap`, by the classical Runge-Kutta method in substeps of at most `longest`.
Vector rk4(const VectorField& slope, const Vector& x, const Real& gap, double longest, SourceLine where = {});

/// The solution of x' = slope(t, x) at `start + gap`, by the classical Runge-Kutta method.
Vector rk4(const TimedVectorField& slope, const Vector& x, const Real& start, const Real& gap, double longest,
           SourceLine where = {});

/// How dormand_prince() and rosenbrock() choose the length of their substeps.
struct StepControl {
  /// The error allowed in each substep, relative to the size of each element of the state. A value smaller than the
  /// precision can reach is raised.
  double relative = 1e-6;
  double absolute = 0;  ///< An error that is allowed in addition, whatever an element's size.
  /// The most substeps, rejected ones included, between two discontinuities in time. Needing more is an error.
  std::size_t most_steps = 10000;
  /// The longest substep. If the state can trigger a short pulse, set this below its length so that it is not missed.
  double longest = std::numeric_limits<double>::infinity();
};

/// The solution of x' = slope(x) after `gap`, by the adaptive method of order 5 of Dormand and Prince (1980). Each
/// particle chooses its own substeps. It is an error to use the result if it needed more than StepControl::most_steps,
/// as a stiff system or one that blows up does.
Vector dormand_prince(const VectorField& slope, const Vector& x, const Real& gap, const StepControl& control = {},
                      SourceLine where = {});

/// The solution of x' = slope(t, x) at `start + gap`, by Dormand and Prince's adaptive method.
Vector dormand_prince(const TimedVectorField& slope, const Vector& x, const Real& start, const Real& gap,
                      const StepControl& control = {}, SourceLine where = {});

/// A draw of dx = drift(x) dt + noise(x) dW after `gap`, by the Euler-Maruyama method in substeps of at most `longest`.
/// Each element has its own Brownian motion, which the same element of `noise` scales.
Vector euler_maruyama(const VectorField& drift, const VectorField& noise, const Vector& x, const Real& gap,
                      double longest, SourceLine where = {});

/// Euler-Maruyama with a noise matrix, which has a row for each element and a column for each Brownian motion.
Vector euler_maruyama(const VectorField& drift, const MatrixField& noise, const Vector& x, const Real& gap,
                      double longest, SourceLine where = {});

/// Euler-Maruyama for dx = drift(t, x) dt + noise(t, x) dW, where each element has its own Brownian motion.
Vector euler_maruyama(const TimedVectorField& drift, const TimedVectorField& noise, const Vector& x, const Real& start,
                      const Real& gap, double longest, SourceLine where = {});

/// Euler-Maruyama for dx = drift(t, x) dt + noise(t, x) dW, with a noise matrix.
Vector euler_maruyama(const TimedVectorField& drift, const TimedMatrixField& noise, const Vector& x, const Real& start,
                      const Real& gap, double longest, SourceLine where = {});

}  // namespace shoal
