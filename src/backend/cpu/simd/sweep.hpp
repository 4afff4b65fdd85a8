#pragma once
// Costly functions such as exp and lgamma, each applied to a whole tile. A load and a store add little to their cost,
// so they do not need the accumulator of link.hpp.

#include "backend/cpu/simd/special.hpp"

// The baseline of x86-64 has no fused multiply-add, and leaves the rarer functions to the C library.
#if SHOAL_VECTOR_BYTES > 16 || defined(__aarch64__)
#define SHOAL_ALL_SWEEPS
#include <sleef.h>
#endif

namespace shoal::cpu {
namespace {

// Applies `op` with the SLEEF library's vector function. Returns false if SLEEF has none for it.
template <class real>
bool sweep_with_sleef([[maybe_unused]] Op op, [[maybe_unused]] real* out, [[maybe_unused]] const real* a,
                      [[maybe_unused]] const real* b, [[maybe_unused]] size_t count) {
#ifndef SHOAL_ALL_SWEEPS
  return false;
#else
#if SHOAL_VECTOR_BYTES == 64
#define SHOAL_SLEEF(name, error) for_precision(Sleef_##name##f16_##error##avx512f, Sleef_##name##d8_##error##avx512f)
#elif defined(__aarch64__)
#define SHOAL_SLEEF(name, error) for_precision(Sleef_##name##f4_##error##advsimd, Sleef_##name##d2_##error##advsimd)
#else
#define SHOAL_SLEEF(name, error) for_precision(Sleef_##name##f8_##error##avx2, Sleef_##name##d4_##error##avx2)
#endif
  const auto for_precision = [](auto single, auto wide) {
    if constexpr (sizeof(real) == 4) {
      return single;
    } else {
      return wide;
    }
  };
  decltype(SHOAL_SLEEF(sin, u10)) unary = nullptr;
  decltype(SHOAL_SLEEF(pow, u10)) binary = nullptr;
  switch (op) {
    case Op::Cbrt: unary = SHOAL_SLEEF(cbrt, u10); break;
    case Op::Sin: unary = SHOAL_SLEEF(sin, u35); break;
    case Op::Cos: unary = SHOAL_SLEEF(cos, u35); break;
    case Op::Tan: unary = SHOAL_SLEEF(tan, u35); break;
    case Op::Asin: unary = SHOAL_SLEEF(asin, u35); break;
    case Op::Acos: unary = SHOAL_SLEEF(acos, u35); break;
    case Op::Atan: unary = SHOAL_SLEEF(atan, u35); break;
    case Op::Sinh: unary = SHOAL_SLEEF(sinh, u10); break;
    case Op::Cosh: unary = SHOAL_SLEEF(cosh, u10); break;
    case Op::Tanh: unary = SHOAL_SLEEF(tanh, u35); break;
    case Op::Lgamma: unary = SHOAL_SLEEF(lgamma, u10); break;
    case Op::Pow: binary = SHOAL_SLEEF(pow, u10); break;
    case Op::Atan2: binary = SHOAL_SLEEF(atan2, u35); break;
    case Op::Fmod: binary = SHOAL_SLEEF(fmod, ); break;
    case Op::Hypot: binary = SHOAL_SLEEF(hypot, u35); break;
    default: return false;
  }
#undef SHOAL_SLEEF
  for (size_t i = 0; i < count; i += width<real>) {
    const Vec<real> x = load(a + i), y = binary != nullptr ? load(b + i) : x;
    Vec<real> result = binary != nullptr ? binary(x, y) : unary(x);
    // Near the ends of a function's range SLEEF gives infinity or NaN too early, so the C library recomputes such
    // lanes.
    for (unsigned doubtful = nonzero_lanes(result * 0); doubtful != 0; doubtful &= doubtful - 1) {
      const size_t lane = __builtin_ctz(doubtful);
      if (i + lane < count) result[lane] = static_cast<real>(evaluate(op, x[lane], y[lane]));
    }
    store(out + i, result);
  }
  return true;
#endif
}

// Each operation is compiled as a separate function, so that a short tile does not pay to save the registers that the
// others use.
template <class real, class Function>
[[gnu::noinline]] void sweep_groups(real* out, const real* in, size_t count, Function function) {
  map_groups(out, in, count, function);
}

template <class real>
[[gnu::noinline]] void sweep_slowly(Op op, real* out, const real* a, const real* b, size_t count) {
  if (sweep_with_sleef(op, out, a, b, count)) return;
  for (size_t i = 0; i < count; ++i) out[i] = static_cast<real>(evaluate(op, a[i], b[i]));
}

// lgamma, with SLEEF's for the lanes that are outside the fast formula's range. No lane's result depends on its
// neighbours.
template <class real>
[[gnu::noinline]] void sweep_lgamma(real* out, const real* in, size_t count) {
  using V = Vec<real>;
  constexpr size_t size = unrolled * width<real>;
  for (size_t i = 0; i < count; i += size) {
    const Group<V> x = load_group(in + i), held = each([](V y) SHOAL_LAMBDA { return held_for_lgamma(y); }, x);
    Group<V> result = lgamma_of_positive(held);
    const Group<V> moved = each([](V y, V z) SHOAL_LAMBDA { return abs(y - z); }, x, held);
    if (nonzero_lanes(moved.a + moved.b + moved.c + moved.d) != 0) [[unlikely]] {
      real others[size] = {};
      sweep_slowly(Op::Lgamma, others, in + i, in + i, lesser(size, count - i));
      result = each([](V by, V own, V other) SHOAL_LAMBDA { return by == 0 ? own : other; }, moved, result,
                    load_group(others));
    }
    store_group(out + i, result);
  }
}

template <class real>
[[gnu::noinline]] void sweep_pow(real* out, const real* bases, const real* powers, size_t count) {
  using V = Vec<real>;
  constexpr size_t size = unrolled * width<real>;
  const auto any = [](const Group<V>& x) SHOAL_LAMBDA { return nonzero_lanes(x.a + x.b + x.c + x.d) != 0; };
  for (size_t i = 0; i < count; i += size) {
    const Group<V> x = load_group(bases + i), y = load_group(powers + i);
    if (!any(each([](V power) SHOAL_LAMBDA { return is_ordinary_power(power) ? splat<V>(1) : V{}; }, y))) {
      sweep_slowly(Op::Pow, out + i, bases + i, powers + i, lesser(size, count - i));
      continue;
    }
    // The work is skipped if every exponent is 1, which is a common value of a parameter.
    const bool raises = any(each([](V power) SHOAL_LAMBDA { return abs(power - 1); }, y));
    Group<V> result = raises ? ordinary_pow(x, y) : x;
    if (raises && any(each([](V own) SHOAL_LAMBDA { return own * 0; }, result))) [[unlikely]] {
      real others[size] = {};
      sweep_slowly(Op::Pow, others, bases + i, powers + i, lesser(size, count - i));
      result = each([](V own, V other) SHOAL_LAMBDA { return own * 0 == 0 ? own : other; }, result, load_group(others));
    }
    store_group(out + i, result);
  }
}

constexpr auto ceiling = [](auto x) SHOAL_LAMBDA { return -floor(-x); };
constexpr auto truncated = [](auto x) SHOAL_LAMBDA { return signed_as(floor(abs(x)), x); };
constexpr auto nearest = []<class V>(V x) SHOAL_LAMBDA {
  const V below = floor(abs(x));
  return signed_as(abs(x) - below >= splat<V>(0.5) ? below + 1 : below, x);
};

template <class real>
void sweep(Op op, real* out, const real* a, const real* b, size_t count) {
#define SHOAL_SWEEP(result) sweep_groups(out, a, count, [](const Group<Vec<real>>& x) SHOAL_LAMBDA { return result; })
  switch (op) {
    case Op::Exp: return SHOAL_SWEEP(exp(x));
    case Op::Expm1: return SHOAL_SWEEP(expm1(x));
    case Op::Log: return SHOAL_SWEEP(log(x));
    case Op::Log1p: return SHOAL_SWEEP(log1p(x));
    case Op::Log1pExp: return SHOAL_SWEEP(log1p_exp(x));
#ifdef SHOAL_ALL_SWEEPS
    case Op::Erf: return SHOAL_SWEEP(erf(x));
    case Op::Erfc: return SHOAL_SWEEP(erfc(x));
    case Op::Lgamma: return sweep_lgamma(out, a, count);
    case Op::Pow: return sweep_pow(out, a, b, count);
#endif
    case Op::Ceil: return SHOAL_SWEEP(each(ceiling, x));
    case Op::Trunc: return SHOAL_SWEEP(each(truncated, x));
    case Op::Round: return SHOAL_SWEEP(each(nearest, x));
    default: return sweep_slowly(op, out, a, b, count);
  }
#undef SHOAL_SWEEP
}

}  // namespace
}  // namespace shoal::cpu
