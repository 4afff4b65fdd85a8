#pragma once
/// \file
/// \ingroup language
/// The functions of `<cmath>` over Real, and a few that statistical models add.

#include <cmath>
#include <cstdlib>
#include <shoal/trace/real.hpp>

namespace shoal {

/// \cond
// With these in view, a call on plain numbers still goes to the standard library: abs(-0.5) is 0.5.
using std::abs, std::sqrt, std::cbrt, std::exp, std::expm1, std::log, std::log1p, std::sin;
using std::atan2, std::fmod, std::hypot, std::fmin, std::fmax, std::copysign, std::fma, std::isnan;
using std::cos, std::tan, std::asin, std::acos, std::atan, std::sinh, std::cosh, std::tanh;
using std::erf, std::erfc, std::lgamma, std::floor, std::ceil, std::trunc, std::round, std::fabs;
using std::exp2, std::log2, std::log10, std::tgamma, std::asinh, std::acosh, std::atanh, std::pow;
using std::isinf, std::isfinite;
/// \endcond

Real abs(const Real& x);        ///< Absolute value.
Real sqrt(const Real& x);       ///< Square root.
Real cbrt(const Real& x);       ///< Cube root.
Real exp(const Real& x);        ///< e to the power `x`.
Real expm1(const Real& x);      ///< exp(x) - 1, accurate near 0.
Real log(const Real& x);        ///< Natural logarithm.
Real log1p(const Real& x);      ///< log(1 + x), accurate near 0.
Real sin(const Real& x);        ///< Sine.
Real cos(const Real& x);        ///< Cosine.
Real tan(const Real& x);        ///< Tangent.
Real asin(const Real& x);       ///< Inverse sine.
Real acos(const Real& x);       ///< Inverse cosine.
Real atan(const Real& x);       ///< Inverse tangent.
Real sinh(const Real& x);       ///< Hyperbolic sine.
Real cosh(const Real& x);       ///< Hyperbolic cosine.
Real tanh(const Real& x);       ///< Hyperbolic tangent.
Real erf(const Real& x);        ///< Error function.
Real erfc(const Real& x);       ///< 1 - erf(x), accurate in the tail.
Real lgamma(const Real& x);     ///< Logarithm of the gamma function's magnitude.
Real floor(const Real& x);      ///< Rounds down.
Real ceil(const Real& x);       ///< Rounds up.
Real trunc(const Real& x);      ///< Rounds toward zero.
Real round(const Real& x);      ///< Rounds to nearest, halves away from zero.
Real fabs(const Real& x);       ///< Absolute value.
Real exp2(const Real& x);       ///< 2 to the power `x`.
Real log2(const Real& x);       ///< Logarithm to base 2.
Real log10(const Real& x);      ///< Logarithm to base 10.
Real tgamma(const Real& x);     ///< Gamma function.
Real asinh(const Real& x);      ///< Inverse hyperbolic sine.
Real acosh(const Real& x);      ///< Inverse hyperbolic cosine.
Real atanh(const Real& x);      ///< Inverse hyperbolic tangent.
Real square(const Real& x);     ///< x * x.
Real logit(const Real& x);      ///< log(x / (1 - x)).
Real inv_logit(const Real& x);  ///< 1 / (1 + exp(-x)).
Real log1p_exp(const Real& x);  ///< log(1 + exp(x)), without overflow.

Real pow(const Real& a, const Real& b);          ///< `a` to the power `b`.
Real atan2(const Real& a, const Real& b);        ///< The angle of the point (b, a).
Real fmod(const Real& a, const Real& b);         ///< Remainder with the sign of `a`.
Real hypot(const Real& a, const Real& b);        ///< sqrt(a * a + b * b), without overflow.
Real min(const Real& a, const Real& b);          ///< The smaller; NaN if either is.
Real max(const Real& a, const Real& b);          ///< The larger; NaN if either is.
Real fmin(const Real& a, const Real& b);         ///< The smaller, ignoring a NaN.
Real fmax(const Real& a, const Real& b);         ///< The larger, ignoring a NaN.
Real copysign(const Real& a, const Real& b);     ///< The size of `a`, negative if `b` is below 0.
Real log_sum_exp(const Real& a, const Real& b);  ///< log(exp(a) + exp(b)), without overflow.

Real fma(const Real& a, const Real& b, const Real& c);         ///< a * b + c, rounded once where the device can.
Real clamp(const Real& x, const Real& low, const Real& high);  ///< `x`, held within [low, high].

Bool isnan(const Real& x);     ///< Whether `x` is NaN.
Bool isinf(const Real& x);     ///< Whether `x` is infinite.
Bool isfinite(const Real& x);  ///< Whether `x` is neither NaN nor infinite.

/// Returns `x`, but derivatives treat the result as a constant. Use it for a step size, a shift that cancels, or a
/// sum's rounding error.
Real detached(const Real& x);

}  // namespace shoal
