// The derivative of each arithmetic operation.

#include "compiler/derivative/sweep.hpp"

#include <numbers>
#include <shoal/trace/math.hpp>
#include <stdexcept>

namespace shoal {
namespace {

// The digamma function. It reflects a negative argument, raises it by 8 with the recurrence, and then sums the
// asymptotic series (Abramowitz and Stegun, 6.3).
Real digamma(const Real& x) {
  using std::numbers::pi;
  const Real positive = select(x < 0, 1 - x, x), inverse = 1 / (positive + 8);
  Real series = 0;
  for (const double c : {1.0 / 12, -691.0 / 32760, 1.0 / 132, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12}) {
    series = (series + c) * square(inverse);
  }
  Real total = log(positive + 8) - inverse / 2 - series;
  for (int k = 0; k < 4; ++k) total -= (positive + 3.5) / ((positive + k) * (positive + (7 - k)) / 2);
  return total - select(x < 0, pi / tan(pi * (x - round(x))), 0);
}

}  // namespace

Real chain_rule(Op op, int which, const Real& g, const std::array<Real, 3>& in, const Real& y) {
  const auto& [a, b, c] = in;
  // `g` is the derivative of the final result by y. Where that result has saturated, as 1 / (1 + exp(x)) does, `g` is 0
  // but y's own derivative may be infinite. Their product must then be 0 and not NaN.
  const auto unless_zero = [&](const Real& product) { return select(g == 0, 0, product); };
  constexpr double erf_slope = 2 * std::numbers::inv_sqrtpi;
  switch (op) {
    case Op::Neg: return -g;
    // At 0 this is the right-hand derivative, so that a smooth function built from abs() and x < 0 comes out right.
    case Op::Abs: return select(a < 0, -g, g);
    case Op::Sqrt: return unless_zero(g * (0.5 / y));
    case Op::Cbrt: return unless_zero(g / (3 * square(y)));
    case Op::Exp: return unless_zero(g * y);
    case Op::Expm1: return unless_zero(g * exp(a));
    case Op::Log: return unless_zero(g / a);
    case Op::Log1p: return unless_zero(g / (1 + a));
    case Op::Log1pExp: return -g * expm1(-y);
    case Op::Sin: return g * cos(a);
    case Op::Cos: return -g * sin(a);
    case Op::Tan: return g * (1 + square(y));
    case Op::Asin: return g / sqrt((1 - a) * (1 + a));
    case Op::Acos: return -g / sqrt((1 - a) * (1 + a));
    case Op::Atan: return g / (1 + square(a));
    case Op::Sinh: return unless_zero(g * cosh(a));
    case Op::Cosh: return unless_zero(g * sinh(a));
    case Op::Tanh: return g / square(cosh(a));
    case Op::Erf: return g * (erf_slope * exp(-square(a)));
    case Op::Erfc: return g * (-erf_slope * exp(-square(a)));
    case Op::Lgamma: return g * digamma(a);
    case Op::Add: return g;
    case Op::Sub: return which == 0 ? g : -g;
    case Op::Mul: return g * in[1 - which];
    case Op::Div: return which == 0 ? g / b : -(g * y) / b;
    case Op::Min:
    case Op::Max: return select(a == b, g / 2, g);
    case Op::Pow:
      return unless_zero(g * (which == 0 ? select(b == 0, 0, b * pow(a, b - 1)) : select(y == 0, 0, y * log(a))));
    case Op::Atan2: return g * ((which == 0 ? b : -a) / hypot(a, b) / hypot(a, b));
    case Op::Fmod: return which == 0 ? g : -g * round((a - y) / b);
    case Op::Hypot: return select(y == 0, 0, g * (in[which] / y));
    case Op::Fma: return which == 2 ? g : g * in[1 - which];
    default: throw std::logic_error("an operation has no derivative");
  }
}

}  // namespace shoal
