#include "trace/op.hpp"

#include <cmath>
#include <stdexcept>

namespace shoal {

double evaluate(Op op, double a, double b, double c) {
  switch (op) {
    case Op::Neg: return -a;
    case Op::Abs: return std::fabs(a);
    case Op::Sqrt: return std::sqrt(a);
    case Op::Rsqrt: return 1 / std::sqrt(a);
    case Op::Cbrt: return std::cbrt(a);
    case Op::Exp: return std::exp(a);
    case Op::Expm1: return std::expm1(a);
    case Op::Log: return std::log(a);
    case Op::Log1p: return std::log1p(a);
    case Op::Log1pExp: return (a > 0 ? a : 0) + std::log1p(std::exp(-std::fabs(a)));
    case Op::Sin: return std::sin(a);
    case Op::Cos: return std::cos(a);
    case Op::Tan: return std::tan(a);
    case Op::Asin: return std::asin(a);
    case Op::Acos: return std::acos(a);
    case Op::Atan: return std::atan(a);
    case Op::Sinh: return std::sinh(a);
    case Op::Cosh: return std::cosh(a);
    case Op::Tanh: return std::tanh(a);
    case Op::Erf: return std::erf(a);
    case Op::Erfc: return std::erfc(a);
    case Op::Lgamma: {
      int sign = 0;  // std::lgamma would write the sign to a global variable, which threads would race on.
      return lgamma_r(a, &sign);
    }
    case Op::Floor: return std::floor(a);
    case Op::Ceil: return std::ceil(a);
    case Op::Trunc: return std::trunc(a);
    case Op::Round: return std::round(a);
    case Op::Not: return a == 0;
    case Op::IsFinite: return std::isfinite(a);
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return a / b;
    case Op::Min: return a < b || std::isnan(a) ? a : b;
    case Op::Max: return a > b || std::isnan(a) ? a : b;
    case Op::Pow: return std::pow(a, b);
    case Op::Atan2: return std::atan2(a, b);
    case Op::Fmod: return std::fmod(a, b);
    case Op::Hypot: return std::hypot(a, b);
    case Op::Less: return a < b;
    case Op::LessEqual: return a <= b;
    case Op::Equal: return a == b;
    case Op::NotEqual: return a != b;
    case Op::And: return a != 0 && b != 0;
    case Op::Or: return a != 0 || b != 0;
    case Op::Fma: return std::fma(a, b, c);
    case Op::Fms: return std::fma(a, b, -c);
    case Op::Fnma: return std::fma(-a, b, c);
    case Op::Select: return a != 0 ? b : c;
    default: throw std::logic_error("not an arithmetic operation");
  }
}

namespace {

template <Op op>
[[gnu::flatten]] bool evaluate_all(std::size_t count, double* __restrict out, const double* a, const double* b,
                                   const double* c) {
  for (std::size_t i = 0; i < count; ++i) out[i] = evaluate(op, a[i], b[i], c[i]);
  return true;
}

template <Op... cheap>
void dispatch(Op op, std::size_t count, double* out, const double* a, const double* b, const double* c) {
  if (((op == cheap && evaluate_all<cheap>(count, out, a, b, c)) || ...)) return;
  for (std::size_t i = 0; i < count; ++i) out[i] = evaluate(op, a[i], b[i], c[i]);
}

}  // namespace

// Each cheap operation gets a loop of its own, since a switch for each element would cost more than the operation.
void evaluate(Op op, std::size_t count, double* out, const double* a, const double* b, const double* c) {
  using enum Op;
  dispatch<Neg, Abs, Floor, Not, IsFinite, Add, Sub, Mul, Div, Min, Max, Less, LessEqual, Equal, NotEqual, And, Or,
           Select>(op, count, out, a, b, c);
}

}  // namespace shoal
