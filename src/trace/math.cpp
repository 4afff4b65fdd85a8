// The mathematical functions of Real. Each records one operation, or is written in terms of those that do.

#include <numbers>
#include <shoal/trace/math.hpp>

#include "trace/recorder.hpp"

namespace shoal {

Real abs(const Real& x) { return Recorder::apply(Op::Abs, x); }
Real sqrt(const Real& x) { return Recorder::apply(Op::Sqrt, x); }
Real cbrt(const Real& x) { return Recorder::apply(Op::Cbrt, x); }
Real exp(const Real& x) { return Recorder::apply(Op::Exp, x); }
Real expm1(const Real& x) { return Recorder::apply(Op::Expm1, x); }
Real log(const Real& x) { return Recorder::apply(Op::Log, x); }
Real log1p(const Real& x) { return Recorder::apply(Op::Log1p, x); }
Real sin(const Real& x) { return Recorder::apply(Op::Sin, x); }
Real cos(const Real& x) { return Recorder::apply(Op::Cos, x); }
Real tan(const Real& x) { return Recorder::apply(Op::Tan, x); }
Real asin(const Real& x) { return Recorder::apply(Op::Asin, x); }
Real acos(const Real& x) { return Recorder::apply(Op::Acos, x); }
Real atan(const Real& x) { return Recorder::apply(Op::Atan, x); }
Real sinh(const Real& x) { return Recorder::apply(Op::Sinh, x); }
Real cosh(const Real& x) { return Recorder::apply(Op::Cosh, x); }
Real tanh(const Real& x) { return Recorder::apply(Op::Tanh, x); }
Real erf(const Real& x) { return Recorder::apply(Op::Erf, x); }
Real erfc(const Real& x) { return Recorder::apply(Op::Erfc, x); }
Real lgamma(const Real& x) { return Recorder::apply(Op::Lgamma, x); }
Real floor(const Real& x) { return Recorder::apply(Op::Floor, x); }
Real ceil(const Real& x) { return Recorder::apply(Op::Ceil, x); }
Real trunc(const Real& x) { return Recorder::apply(Op::Trunc, x); }
Real round(const Real& x) { return Recorder::apply(Op::Round, x); }
Real log1p_exp(const Real& x) { return Recorder::apply(Op::Log1pExp, x); }
Real pow(const Real& a, const Real& b) { return Recorder::apply(Op::Pow, a, b); }
Real atan2(const Real& a, const Real& b) { return Recorder::apply(Op::Atan2, a, b); }
Real fmod(const Real& a, const Real& b) { return Recorder::apply(Op::Fmod, a, b); }
Real hypot(const Real& a, const Real& b) { return Recorder::apply(Op::Hypot, a, b); }
Real min(const Real& a, const Real& b) { return Recorder::apply(Op::Min, a, b); }
Real max(const Real& a, const Real& b) { return Recorder::apply(Op::Max, a, b); }
Real fma(const Real& a, const Real& b, const Real& c) { return Recorder::apply(Op::Fma, a, b, c); }

Real fabs(const Real& x) { return abs(x); }
Real exp2(const Real& x) { return pow(Real(2), x); }
Real log2(const Real& x) { return log(x) * std::numbers::log2e; }
Real log10(const Real& x) { return log(x) * std::numbers::log10e; }
Real tgamma(const Real& x) { return exp(lgamma(x)) * select(x < 0 && floor(x) % 2 != 0, -1, 1); }
Real asinh(const Real& x) { return copysign(log1p(abs(x) + abs(x) * (abs(x) / (1 + hypot(Real(1), x)))), x); }
Real acosh(const Real& x) { return log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1)); }
Real atanh(const Real& x) { return (log1p(x) - log1p(-x)) / 2; }
Real square(const Real& x) { return x * x; }
Real logit(const Real& x) { return log(x) - log1p(-x); }
Real inv_logit(const Real& x) { return 1 / (1 + exp(-x)); }
Real fmin(const Real& a, const Real& b) { return select(a < b || isnan(b), a, b); }
Real fmax(const Real& a, const Real& b) { return select(a > b || isnan(b), a, b); }
Real copysign(const Real& a, const Real& b) { return select(b < 0, -abs(a), abs(a)); }
Real log_sum_exp(const Real& a, const Real& b) { return max(a, b) + log1p_exp(select(a == b, 0, -abs(a - b))); }
Real clamp(const Real& x, const Real& low, const Real& high) { return min(max(x, low), high); }

Bool isnan(const Real& x) { return Recorder::condition(Recorder::apply(Op::NotEqual, x, x)); }
Bool isinf(const Real& x) { return abs(x) == INFINITY; }
Bool isfinite(const Real& x) { return Recorder::condition(Recorder::apply(Op::IsFinite, x)); }

Real detached(const Real& x) {
  Recorder* recorder = Recorder::active();
  if (recorder == nullptr) return x;
  return recorder->value({.op = Op::Copy, .in = {recorder->read(x), none, none}, .index = detached_copy});
}

}  // namespace shoal
