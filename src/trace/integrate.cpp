// Substeps, and the solvers of differential equations: Runge-Kutta, Dormand-Prince and Euler-Maruyama. Each solver
// first splits its gap at the times where the dynamics jump, and then solves the smooth pieces one by one.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <shoal/support/error.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/integrate.hpp>
#include <shoal/trace/math.hpp>

#include "trace/adaptive_solver.hpp"
#include "trace/limits.hpp"
#include "trace/solver_failure_scope.hpp"
#include "trace/substep_scope.hpp"
#include "trace/switches.hpp"

namespace shoal {
namespace {

// A gap may exceed a whole number of substeps by this fraction of one without needing another. Monthly times written as
// years with six decimals are uneven by a quarter of this, for substeps of a twentieth of a month.
constexpr double ignored_excess = 1e-3;
constexpr double written_rounding = 1e-6;  // The rounding error of a time written with six decimals.
constexpr double negligible_error = 1e-9;
// If the dynamics jump at a time that cannot be computed, the gap is solved in at least this many pieces.
constexpr double fallback_pieces = 32;

// Returns `result`, after checking that it has the size of the state `x`.
Vector sized_like(const Vector& x, const Vector& result, const char* what, SourceLine where) {
  if (result.size() == x.size()) return result;
  throw ModelError(
      fmt::format("{}: the state has {} elements, but {} has {}", where.text(), x.size(), what, result.size()));
}

Real checked_gap(const Real& gap, SourceLine where) {
  return checked(gap, gap >= 0 && gap < infinity, "a gap in time must be finite and at least 0", gap, where);
}

// Dormand and Prince, "A family of embedded Runge-Kutta formulae" (1980). The last stage is at the new state, and is
// the first of the next step.
constexpr std::array<double, 7> stage_times = {0, 1.0 / 5, 3.0 / 10, 4.0 / 5, 8.0 / 9, 1, 1};
constexpr std::array<std::array<double, 7>, 7> stage_weights = {
    {{},
     {1.0 / 5},
     {3.0 / 40, 9.0 / 40},
     {44.0 / 45, -56.0 / 15, 32.0 / 9},
     {19372.0 / 6561, -25360.0 / 2187, 64448.0 / 6561, -212.0 / 729},
     {9017.0 / 3168, -355.0 / 33, 46732.0 / 5247, 49.0 / 176, -5103.0 / 18656},
     {35.0 / 384, 0, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84}}};
constexpr std::array<double, 7> error_weights = {71.0 / 57600,      0,          -71.0 / 16695, 71.0 / 1920,
                                                 -17253.0 / 339200, 22.0 / 525, -1.0 / 40};

Vector combination(const std::array<double, 7>& weights, const std::vector<Vector>& slopes) {
  Vector total(slopes[0].size());
  for (std::size_t k = 0; k < slopes.size(); ++k) {
    if (weights[k] != 0) total += weights[k] * slopes[k];
  }
  return total;
}

SubstepResult dormand_prince_substep(const TrialSubstep& substep) {
  const Real h = substep.length();
  std::vector<Vector> slopes = {substep.first_slope};
  slopes.reserve(stage_times.size());
  Vector next = substep.state;
  for (std::size_t k = 1; k < stage_times.size(); ++k) {
    next = substep.state + h * combination(stage_weights[k], slopes);
    slopes.push_back(substep.piece.evaluate(substep.slope, substep.offset(stage_times[k]), next));
  }
  return {next, slopes.back(), h * combination(error_weights, slopes)};
}

constexpr AdaptiveMethod dormand_prince_method = {
    "dormand_prince", "be stiff or blow up (see rosenbrock and StepControl)", 5, dormand_prince_substep};

// The largest element of `change`, as a multiple of the error allowed between the two states. It is NaN if any is.
Real in_tolerances(const Vector& change, const Vector& from, const Vector& to, double relative, double absolute) {
  Real largest = 0;
  for (std::size_t i = 0; i < change.size(); ++i) {
    const Real allowed =
        std::max(absolute, smallest_normal()) + std::max(relative, 4 * roundoff()) * max(abs(from[i]), abs(to[i]));
    largest = max(largest, abs(change[i]) / allowed);
  }
  return largest;
}

void check_control(const AdaptiveMethod& method, const StepControl& control, SourceLine where) {
  if (control.relative >= 0 && control.absolute >= 0 && control.longest > 0 && control.most_steps > 0 &&
      static_cast<double>(control.most_steps) <= max_open_passes) {
    return;
  }
  throw ModelError(
      fmt::format("{}: {} needs tolerances of at least 0, a positive longest step, and most_steps from 1 to {}",
                  where.text(), method.name, max_open_passes));
}

// Calls body(elapsed, h) for each of the fewest equal steps that cover `gap`.
void in_equal_steps(const Real& gap, double longest, const std::function<void(const Real&, const Real&)>& body,
                    SourceLine where) {
  const Real count = substep_count(gap, longest, where), h = gap / max(count, 1);
  const auto step = [&](const Real& i) { body(i * h, h); };
  repeat(count, step, where);
}

void run_substeps(const TimeInterval& interval, double longest,
                  const std::function<void(const Real&, const Real&)>& body, SourceLine where) {
  const TapePlace start = tape_end();
  const auto step = [&](const Real& elapsed, const Real& h) {
    const SubstepScope substep(interval, tagged(elapsed, Tag::SubstepTime), h);
    body(tagged(interval.start + elapsed, Tag::SubstepTime), h);
  };
  in_equal_steps(interval.gap, longest, step, where);
  snap_to_switches(start, Tag::SubstepTime, 1, [&] {
    const Real rounding = written_rounding + 4 * roundoff() * (abs(interval.start) + interval.gap);
    return min(rounding, ignored_excess / 4 * min(interval.gap, longest));
  });
}

enum class Stepping { Equal, Adaptive };

// Splits the interval at each switch on time in `dynamics`, which includes the knots of interpolated covariates, and
// calls `solve` for each piece in turn.
void split_at_switches(const TimeInterval& interval, const TimedVectorField& dynamics, const Vector& x, Stepping steps,
                       const std::function<void(const Piece&)>& solve, SourceLine where) {
  const auto wait_from = [&](const Real& elapsed) {
    const auto there = [&](const Vector& state) {
      const SubstepScope substep(interval, tagged(elapsed, Tag::ProbeTime), 0);
      return dynamics(tagged(interval.start + elapsed, Tag::ProbeTime), state);
    };
    return time_to_switch(there, x,
                          steps == Stepping::Adaptive ? std::optional(interval.gap / fallback_pieces) : std::nullopt);
  };
  const Real gap = checked_gap(interval.gap, where);
  const bool has_switches = wait_from(0).has_value();
  if (in_single() && interval.has_start && (has_switches || steps == Stepping::Adaptive)) {
    require(!(roundoff() * abs(interval.start) > gap / 10 && gap > 0),
            "single precision cannot tell apart the times within this gap: use double precision, or start the solver "
            "from a nearer origin, such as fmod(time(), period)",
            where);
  }
  if (!has_switches) return solve({interval, 0, gap, std::nullopt});

  // The margin exceeds the rounding error of the time, and of any phase that the dynamics add to the time.
  const Real margin = detached(max(4 * roundoff() * (abs(interval.start) + gap), (in_single() ? 4e-6 : 1e-9) * gap));
  Real begin = 0;
  const auto next_piece = [&] {
    // Rounded so that start + inside is exactly representable.
    const Real inside = (interval.start + (begin + margin)) - interval.start;
    const Real next = inside + wait_from(inside).value_or(infinity), end = select(next < gap - margin, next, gap);
    solve({interval, begin, end - begin, min(margin, (end - begin) / 2)});
    begin = end;
    return !(end < gap);
  };
  repeat_until(next_piece, where);
}

Vector solve_by_rk4(const TimedVectorField& slope, const Vector& x, const TimeInterval& interval, double longest,
                    SourceLine where) {
  Vector state = x;
  const auto solve = [&](const Piece& piece) {
    const auto step = [&](const Real& at, const Real& h) {
      const Vector first = sized_like(x, piece.evaluate(slope, at, state), "the slope", where);
      const Vector second = piece.evaluate(slope, at + h / 2, state + h / 2 * first);
      const Vector third = piece.evaluate(slope, at + h / 2, state + h / 2 * second);
      state += h * (1.0 / 6) * (first + 2 * (second + third) + piece.evaluate(slope, at + h, state + h * third));
    };
    in_equal_steps(piece.length, longest, step, where);
  };
  split_at_switches(interval, slope, state, Stepping::Equal, solve, where);
  return state;
}

// Solves one piece with adaptive substeps. Progress is kept as a fraction of the piece and hidden from derivatives,
// which makes the derivative by the piece's length come out right.
//
// Each element's error is measured against its own size. No substep can meet that tolerance while an element grows from
// 0 as a high power of the time, or is only rounding noise. So a short substep is also allowed an absolute error of
// `negligible_error`.
Vector adapt_steps(const AdaptiveMethod& method, const TimedVectorField& slope, const Vector& x, const Piece& piece,
                   const StepControl& control, SourceLine where) {
  const double most_steps = static_cast<double>(control.most_steps), short_share = 10 / std::max(most_steps, 1e3);
  const double lenient = std::max(control.absolute, negligible_error);
  const Real span = piece.length, widest = fmin(control.longest / abs(span), 1);
  Vector state = x, first = sized_like(x, piece.evaluate(slope, 0, x), "the slope", where);
  // The first substep is sized to change the state by about a tenth.
  const Real guess = 0.1 * in_tolerances(x, x, x, control.relative, lenient) /
                     in_tolerances(first * span, x, x, control.relative, lenient);
  Real done = 0, stride = fmin(fmax(guess, 1e-4), widest), steps = 0;
  Real unusable = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    unusable = select(isfinite(x[i]), select(isfinite(first[i]), unusable, first[i]), x[i]);
  }
  // After one failure the result is of no use, so later solves stop at once.
  if (const auto failed = SolverFailureScope::begin_solve()) unusable = select(*failed, 1, unusable);
  const auto attempt = [&] {
    const Real reached = detached(select(done + 1.01 * stride >= 1, 1, done + stride));
    const Real share = reached - done;
    const SubstepResult tried = method.attempt({slope, piece, done, share, state, first, where});
    const Vector &next = tried.state, &estimate = tried.error;
    const Real strict = detached(in_tolerances(estimate, state, next, control.relative, control.absolute));
    Real error = strict;
    branch(strict > 1 && share <= 1.02 * short_share,
           [&] { error = detached(in_tolerances(estimate, state, next, control.relative, lenient)); });
    const Bool accepted = error <= 1;
    for (std::size_t i = 0; i < x.size(); ++i) {
      state[i] = select(accepted, next[i], state[i]);
      first[i] = select(accepted, tried.last_slope[i], first[i]);
    }
    done = select(accepted, reached, done);
    const Real suited = share * fmin(fmax(0.9 * exp(log(error) * (-1.0 / method.error_order)), 0.2), 10);
    stride = min(select(error < strict, min(suited, short_share), suited), widest);
    steps += 1;
    return done == 1 || share == 0 || steps >= most_steps || unusable != 0;
  };
  repeat_until(attempt, where);
  if (SolverFailureScope::note(done != 1 || unusable != 0)) return state;
  const Real started =
      checked(0, unusable == 0, fmt::format("{}: the state and its slope must be finite at the start", method.name),
              unusable, where);
  const Real checked_zero =
      checked(started, done == 1,
              fmt::format("{} needs more than {} steps, or shorter ones than the precision allows, so the system "
                          "may {}: the share of the gap that it covered must be 1",
                          method.name, control.most_steps, method.failure),
              done, where);
  return state + Vector(x.size(), checked_zero);
}

// The noise term of one Euler-Maruyama substep, whose length is the square of `root_h`.
Vector shock_of(Vector scales, const Real& root_h) {
  for (Real& element : scales) element = element * root_h * standard_normal();
  return scales;
}

Vector shock_of(const Matrix& loadings, const Real& root_h) {
  Vector increments(loadings.columns(), root_h);
  for (Real& increment : increments) increment *= standard_normal();
  return loadings * increments;
}

// The Euler-Maruyama method, for noise that is a Vector or a Matrix.
template <class Noise>
Vector diffuse(const TimedVectorField& drift, const Noise& noise, const Vector& x, const TimeInterval& interval,
               double longest, SourceLine where) {
  const auto change_in = [&](const Real& h) {
    return [&, h](const Real& t, const Vector& at) {
      const Vector pull = sized_like(x, drift(t, at), "the drift", where) * h;
      return pull + sized_like(x, shock_of(noise(t, at), sqrt(h)), "the noise", where);
    };
  };
  Vector state = x;
  const auto solve = [&](const Piece& piece) {
    const auto step = [&](const Real& at, const Real& h) { state += piece.evaluate(change_in(h), at, state); };
    in_equal_steps(piece.length, longest, step, where);
  };
  split_at_switches(interval, change_in(1), state, Stepping::Equal, solve, where);
  return state;
}

}  // namespace

Vector solve_adaptively(const AdaptiveMethod& method, const TimedVectorField& slope, const Vector& x,
                        const TimeInterval& interval, const StepControl& control, SourceLine where) {
  check_control(method, control, where);
  Vector state = x;
  const auto solve = [&](const Piece& piece) { state = adapt_steps(method, slope, state, piece, control, where); };
  split_at_switches(interval, slope, state, Stepping::Adaptive, solve, where);
  return state;
}

Real substep_count(const Real& gap, double longest, SourceLine where) {
  if (!(longest > 0)) {
    throw ModelError(fmt::format("{}: the longest substep must be positive, but it is {}", where.text(), longest));
  }
  const Real valid_gap = checked_gap(gap, where);
  const Real count = max(ceil(valid_gap / longest - ignored_excess), valid_gap > 0);
  return checked(count, count <= max_repeats, fmt::format("the number of substeps must be at most {}", max_repeats),
                 count, where);
}

void substeps(const Real& gap, double longest, const std::function<void(const Real&)>& body, SourceLine where) {
  const auto ignoring_time = [&](const Real&, const Real& h) { body(h); };
  run_substeps({0, gap, false}, longest, ignoring_time, where);
}

void substeps(const Real& start, const Real& gap, double longest,
              const std::function<void(const Real&, const Real&)>& body, SourceLine where) {
  run_substeps({start, gap, true}, longest, body, where);
}

Vector rk4(const VectorField& slope, const Vector& x, const Real& gap, double longest, SourceLine where) {
  return solve_by_rk4(timeless(slope), x, {0, gap, false}, longest, where);
}

Vector rk4(const TimedVectorField& slope, const Vector& x, const Real& start, const Real& gap, double longest,
           SourceLine where) {
  return solve_by_rk4(slope, x, {start, gap, true}, longest, where);
}

Vector dormand_prince(const VectorField& slope, const Vector& x, const Real& gap, const StepControl& control,
                      SourceLine where) {
  return solve_adaptively(dormand_prince_method, timeless(slope), x, {0, gap, false}, control, where);
}

Vector dormand_prince(const TimedVectorField& slope, const Vector& x, const Real& start, const Real& gap,
                      const StepControl& control, SourceLine where) {
  return solve_adaptively(dormand_prince_method, slope, x, {start, gap, true}, control, where);
}

Vector euler_maruyama(const VectorField& drift, const VectorField& noise, const Vector& x, const Real& gap,
                      double longest, SourceLine where) {
  return diffuse(timeless(drift), timeless(noise), x, {0, gap, false}, longest, where);
}

Vector euler_maruyama(const VectorField& drift, const MatrixField& noise, const Vector& x, const Real& gap,
                      double longest, SourceLine where) {
  return diffuse(timeless(drift), timeless(noise), x, {0, gap, false}, longest, where);
}

Vector euler_maruyama(const TimedVectorField& drift, const TimedVectorField& noise, const Vector& x, const Real& start,
                      const Real& gap, double longest, SourceLine where) {
  return diffuse(drift, noise, x, {start, gap, true}, longest, where);
}

Vector euler_maruyama(const TimedVectorField& drift, const TimedMatrixField& noise, const Vector& x, const Real& start,
                      const Real& gap, double longest, SourceLine where) {
  return diffuse(drift, noise, x, {start, gap, true}, longest, where);
}

}  // namespace shoal
