#pragma once
// The functions that filters spend their time in, inlined. Each is within 2.5 ULP over all inputs, denormals
// included, and right at 0, infinity and NaN. The polynomials are minimax (single) or Chebyshev (double) fits.

#include "backend/common/series.inl"
#include "backend/cpu/simd/vector.hpp"

namespace shoal::cpu {
namespace {

// Evaluates a polynomial, with one list of coefficients for each precision, from the constant term up.
template <class V, size_t singles, size_t wides>
SHOAL_INLINE Group<V> polynomial(const Group<V>& x, const float (&single)[singles], const double (&wide)[wides]) {
  constexpr size_t n = is_single<V> ? singles : wides;
  const auto at = [&](size_t k) SHOAL_LAMBDA { return pick<V>(single[k % singles], wide[k % wides]); };
  Group<V> sum = each([&](V) SHOAL_LAMBDA { return at(n - 1); }, x);
  SHOAL_UNROLL for (size_t k = 2; k <= n; ++k) {
    sum = each([&](V a, V b) SHOAL_LAMBDA { return fma(a, b, at(n - k)); }, sum, x);
  }
  return sum;
}

// Adding this constant to a small number rounds it to a whole number, and leaves that in the low bits of the sum.
template <class V>
SHOAL_INLINE V rounder() {
  return pick<V>(0x1.8p23F, 0x1.8p52);
}

template <class V>
SHOAL_INLINE V power_of_two(V n) {
  return as<V>(as<Bits<V>>(n + (rounder<V>() + pick<V>(127, 1023))) << mantissa_bits<V>);
}

// x 2^n for a whole n, up to twice the range of exponents.
template <class V>
SHOAL_INLINE V scaled(V x, V n) {
#if SHOAL_VECTOR_BYTES == 64
  if constexpr (is_single<V>) {
    return _mm512_scalef_ps(x, n);
  } else {
    return _mm512_scalef_pd(x, n);
  }
#else
  const V half = fma(n, splat<V>(0.5), rounder<V>()) - rounder<V>();
  return x * power_of_two(half) * power_of_two(n - half);
#endif
}

// log 2 in two parts, of which the first times any exponent is exact.
template <class V>
SHOAL_INLINE V log_two_high() {
  return pick<V>(0x1.62e4p-1F, 0x1.62e42feep-1);
}
template <class V>
SHOAL_INLINE V log_two_low() {
  return pick<V>(0x1.7f7d1cp-20F, 0x1.a39ef35793c76p-33);
}

// Range reduction for exp: twos_in() gives the whole n nearest to x / log 2, and less_twos() gives x - n log 2.
template <class V>
SHOAL_INLINE Group<V> twos_in(const Group<V>& x) {
  const V log2_e = splat<V>(Weights<Lane<V>>::log2_e);
  return each([&](V y) SHOAL_LAMBDA { return fma(y, log2_e, rounder<V>()) - rounder<V>(); }, x);
}
template <class V>
SHOAL_INLINE Group<V> less_twos(const Group<V>& x, const Group<V>& n) {
  const Group<V> rough = each([](V y, V k) SHOAL_LAMBDA { return fma(k, -log_two_high<V>(), y); }, x, n);
  return each([](V y, V k) SHOAL_LAMBDA { return fma(k, -log_two_low<V>(), y); }, rough, n);
}

// The last step of exp(x): computes p 2^n. It avoids arithmetic that underflows, which is very slow, and is common in
// the densities of mixtures.
template <class V>
SHOAL_INLINE V finished_exp(V p, V n, V x) {
  if constexpr (SHOAL_VECTOR_BYTES == 64) return x < pick<V>(-104, -746) ? V{} : scaled(p, n);
  const Bits<V> normal = as<Bits<V>>(p) + (as<Bits<V>>(n + rounder<V>()) << mantissa_bits<V>);
  const Bits<V> one = as<Bits<V>>(splat<V>(1)), least = as<Bits<V>>(pick<V>(0x1p-126F, 0x1p-1022));
  const Bits<V> denormal = as<Bits<V>>(as<V>(normal + (one - least)) + 1) - one;
  return x < pick<V>(-87.33654F, -708.3964185322641) ? as<V>(denormal) : as<V>(normal);
}

// exp(x) - 1, for any x at which it does not overflow.
template <class V>
SHOAL_INLINE Group<V> exp_of_bounded(const Group<V>& x) {
  const auto tamed = [](V y) SHOAL_LAMBDA { return SHOAL_VECTOR_BYTES == 64 ? y : greater(y, pick<V>(-104, -746)); };
  const Group<V> held = each(tamed, x), n = twos_in(held), r = less_twos(held, n);
  const Group<V> p =
      polynomial(r, {1, 1, 0.49999994F, 0.1666652F, 0.041668393F, 0.008368781F, 0.0013814467F},
                 {1, 1, 0.5000000000000001, 0.16666666666666669, 0.041666666666623824, 0.008333333333330039,
                  0.0013888888917367081, 0.00019841269863171557, 2.4801521057868204e-05, 2.7557268276905696e-06,
                  2.7620201591031547e-07, 2.5100472505694996e-08});
  return each([](V rest, V twos, V y) SHOAL_LAMBDA { return finished_exp(rest, twos, y); }, p, n, held);
}

template <class V>
SHOAL_INLINE Group<V> exp(const Group<V>& x) {
  if constexpr (SHOAL_VECTOR_BYTES == 64) {
    return exp_of_bounded(each([](V y) SHOAL_LAMBDA { return lesser(pick<V>(90, 711), y); }, x));
  }
  const V largest = pick<V>(88.72283F, 709.782712893384);
  return each([&](V result, V y) SHOAL_LAMBDA { return y <= largest ? result : y + infinity<V>; }, exp_of_bounded(x),
              x);
}

template <class V>
SHOAL_INLINE Group<V> expm1(const Group<V>& x) {
  const Group<V> held = each([](V y) SHOAL_LAMBDA { return greater(splat<V>(-40), lesser(pick<V>(89, 710), y)); }, x);
  const Group<V> n = twos_in(held), r = less_twos(held, n);
  const Group<V> q =
      polynomial(r, {0.5F, 0.16666666F, 0.04166636F, 0.00833339F, 0.001394072F, 0.00019845886F},
                 {0.5, 0.1666666666666667, 0.04166666666666667, 0.008333333333326084, 0.0013888888888883711,
                  0.0001984126987500228, 2.480158732567746e-05, 2.755725517000089e-06, 2.755727347871858e-07,
                  2.5105312729622103e-08, 2.09147553258932e-09});
  const auto finish = [](V twos, V rest, V series) SHOAL_LAMBDA {
    const V small = fma(rest * rest, series, rest), half = power_of_two(twos - 1);  // 2^n itself may overflow
    return twos == 0 ? small : 2 * fma(half, small, half - splat<V>(0.5));
  };
  return each(finish, n, r, q);
}

// 2^x for x up to 64, where anything below 2^-64 is as good as 0.
template <class V>
SHOAL_INLINE Group<V> exp2_of_weight(Group<V> x) {
  x = each([](V y) SHOAL_LAMBDA { return greater(y, splat<V>(-64)); }, x);
  const Group<V> n = each([](V y) SHOAL_LAMBDA { return (y + rounder<V>()) - rounder<V>(); }, x);
  const Group<V> p = polynomial(each([](V y, V k) SHOAL_LAMBDA { return y - k; }, x, n),
                                {1, 0.6931472F, 0.24022648F, 0.055503324F, 0.009618437F, 0.0013398874F, 0.00015353362F},
                                {EXP2_SERIES});
  return each([](V y, V k) SHOAL_LAMBDA { return SHOAL_VECTOR_BYTES == 64 ? scaled(y, k) : y * power_of_two(k); }, p,
              n);
}

// x = 2^exponent mantissa, with the mantissa in [3/4, 3/2).
template <class V>
struct Split {
  V exponent, mantissa;
};

// With AVX-512, x may be anything: the parts of 0, infinity, NaN and negative numbers lead to the right logarithm.
// Otherwise it must be positive and normal.
template <class V>
SHOAL_INLINE Split<V> split(V x) {
#if SHOAL_VECTOR_BYTES == 64
  Split<V> parts;
  if constexpr (is_single<V>) {
    parts = {_mm512_getexp_ps(x), _mm512_getmant_ps(x + 0, _MM_MANT_NORM_p75_1p5, _MM_MANT_SIGN_nan)};
  } else {
    parts = {_mm512_getexp_pd(x), _mm512_getmant_pd(x + 0, _MM_MANT_NORM_p75_1p5, _MM_MANT_SIGN_nan)};
  }
  return {parts.mantissa < 1 ? parts.exponent + 1 : parts.exponent, parts.mantissa};
#else
  const Bits<V> one = as<Bits<V>>(splat<V>(1));
  const Bits<V> biased = (as<Bits<V>>(x) + (one - as<Bits<V>>(splat<V>(0.75)))) >> mantissa_bits<V>;
  return {as<V>(biased + as<Bits<V>>(rounder<V>())) - (rounder<V>() + pick<V>(127, 1023)),
          as<V>(as<Bits<V>>(x) - (biased << mantissa_bits<V>)+one)};
#endif
}

// log(1 + f) = 2 atanh(s) = f - s (f - z P(z)), where s = f / (2 + f) and z = s^2.
template <class V, size_t singles, size_t wides>
SHOAL_INLINE Group<V> log1p_series(const Group<V>& f, const float (&single)[singles], const double (&wide)[wides]) {
  const Group<V> s = each([](V y) SHOAL_LAMBDA { return y / (2 + y); }, f);
  const Group<V> z = each([](V y) SHOAL_LAMBDA { return y * y; }, s);
  const auto finish = [](V f, V s, V z, V p) SHOAL_LAMBDA { return fma(s, fma(z, p, -f), f); };
  return each(finish, f, s, z, polynomial(z, single, wide));
}

// log(2^n (1 + f)) for f in [-1/4, 1/2].
template <class V>
SHOAL_INLINE Group<V> log_of_parts(const Group<V>& n, const Group<V>& f) {
  const Group<V> rest = log1p_series(f, {0.6666695F, 0.39957824F, 0.30360562F}, {LOG_SERIES});
  return each([](V k, V y) SHOAL_LAMBDA { return fma(k, log_two_high<V>(), fma(k, log_two_low<V>(), y)); }, n, rest);
}

constexpr auto exponent_of = [](auto x) SHOAL_LAMBDA { return split(x).exponent; };
constexpr auto fraction_of = [](auto x) SHOAL_LAMBDA { return split(x).mantissa - 1; };

template <class V>
SHOAL_INLINE Group<V> log_of_normal(const Group<V>& x) {
  return log_of_parts(each(exponent_of, x), each(fraction_of, x));
}

// Adds the special cases to a logarithm: gives `ordinary` where x is positive and finite, and elsewhere -infinity,
// infinity or NaN.
constexpr auto with_edges_of_log = []<class V>(V ordinary, V x) SHOAL_LAMBDA {
  const V edge = x == 0 ? splat<V>(-infinity<V>) : splat<V>(__builtin_nanf(""));
  return x > 0 ? (x < infinity<V> ? ordinary : x) : edge;
};

template <class V>
SHOAL_INLINE Group<V> log(const Group<V>& x) {
  if constexpr (SHOAL_VECTOR_BYTES == 64) return log_of_normal(x);
  const V least = pick<V>(0x1p-126F, 0x1p-1022);
  const Group<V> normal = each([&](V y) SHOAL_LAMBDA { return y < least ? y * splat<V>(0x1p60) : y; }, x);
  const auto exponent = [&](V y, V raised)
                            SHOAL_LAMBDA { return exponent_of(raised) - (y < least ? splat<V>(60) : V{}); };
  return each(with_edges_of_log, log_of_parts(each(exponent, x, normal), each(fraction_of, normal)), x);
}

template <class V>
SHOAL_INLINE Group<V> log1p(const Group<V>& x) {
  const Group<V> sum = each([](V y) SHOAL_LAMBDA { return 1 + y; }, x), n = each(exponent_of, sum);
  const auto fraction = [](V y, V twos) SHOAL_LAMBDA {
    const V scale = scaled(splat<V>(1), -twos);
    return fma(y, scale, scale - 1);
  };
  return each(with_edges_of_log, log_of_parts(n, each(fraction, x, n)), sum);
}

template <class V>
SHOAL_INLINE Group<V> log1p_exp(const Group<V>& x) {
  const Group<V> f = exp_of_bounded(each([](V y) SHOAL_LAMBDA { return -abs(y); }, x));
  // For a small f, log1p(f) equals f to working precision. The series is not given such an f, whose square would
  // underflow.
  const V small = pick<V>(0x1p-25F, 0x1p-54);
  const Group<V> rest = log1p_series(
      each([&](V y) SHOAL_LAMBDA { return greater(y, small); }, f), {0.6666641F, 0.400217F, 0.27999142F, 0.2802446F},
      {0.6666666666666666, 0.40000000000014585, 0.2857142856710876, 0.22222222717427864, 0.18181789436132859,
       0.15385570064958623, 0.13314144209654935, 0.12001072809590713, 0.08800738486144674, 0.1616404561194353});
  return each([](V y, V a, V b) SHOAL_LAMBDA { return greater(V{}, y) + lesser(a, b); }, x, f, rest);
}

template <class V>
SHOAL_INLINE auto is_ordinary_power(V y) {
  return y == 1 || (abs(y) < 4 && y != floor(y));
}

// x^y as 2^(y n) m^y, where x = 2^n m. The product y n is carried exactly, so the error is under 8 ULP. It is NaN
// where that would not hold, and for a whole y other than 1, whose result may have to be exact. It needs a true fma.
template <class V>
SHOAL_INLINE Group<V> ordinary_pow(const Group<V>& x, const Group<V>& y) {
  const Group<V> n = each(exponent_of, x);
  const Group<V> logs = log1p_series(each(fraction_of, x), {0.6666695F, 0.39957824F, 0.30360562F}, {LOG_SERIES});
  const auto twos_of = [](V power, V twos) SHOAL_LAMBDA { return (power * twos + rounder<V>()) - rounder<V>(); };
  const Group<V> whole = each(twos_of, y, n);
  const auto rest_of = [](V power, V twos, V taken, V logarithm) SHOAL_LAMBDA {
    return fma(power * splat<V>(Weights<Lane<V>>::log2_e), logarithm, fma(power, twos, -taken));
  };
  const auto finish = [](V base, V power, V twos, V rest) SHOAL_LAMBDA {
    const V nan = splat<V>(__builtin_nanf("")), held = abs(twos) < pick<V>(120, 1000) ? twos : nan;
    const V result = base >= pick<V>(0x1p-126F, 0x1p-1022) && base < infinity<V> ? rest * power_of_two(held) + held * 0
                     : base == 0 && power > 0                                    ? V{}
                                                                                 : nan;
    return power == 1 ? base : is_ordinary_power(power) ? result : nan;
  };
  return each(finish, x, y, whole, exp2_of_weight(each(rest_of, y, n, whole, logs)));
}

// sin(pi x) for x in [-1/2, 1/2].
template <class V>
SHOAL_INLINE Group<V> sin_pi(const Group<V>& x) {
  return each(
      times, x,
      polynomial(each(times, x, x), {3.1415927F, -5.16771F, 2.5500698F, -0.5982421F, 0.07756039F}, {SIN_PI_SERIES}));
}

}  // namespace
}  // namespace shoal::cpu
