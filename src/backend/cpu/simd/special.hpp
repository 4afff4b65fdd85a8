#pragma once
// lgamma, erf and erfc, which many densities need. SLEEF's take several times as long. Each is within 6 ULP. The
// polynomials are Chebyshev fits.

#include "backend/cpu/simd/math.hpp"

namespace shoal::cpu {
namespace {

// Clamps x to the range in which lgamma_of_positive() is accurate.
template <class V>
SHOAL_INLINE V held_for_lgamma(V x) {
  return lesser(greater(x, splat<V>(1e-30F)), splat<V>(1e30F));
}

// lgamma(x) for a positive x. Below 7.5 the recurrence gamma(x + 1) = x gamma(x) reduces x to 2 + t, with |t| at most
// 1/2. Larger x use Stirling's series.
template <class V>
SHOAL_INLINE Group<V> lgamma_of_positive(const Group<V>& x) {
  const V large = splat<V>(7.5), half = splat<V>(0.5), one = splat<V>(1);
  const Group<V> t = each([&](V y) SHOAL_LAMBDA { return y - ((y + rounder<V>()) - rounder<V>()); }, x);
  const auto factors = [&](V y, V part) SHOAL_LAMBDA {
    const V whole = y - part;
    V product = whole < 1 ? y * (y + 1) : whole < 2 ? y : one;
    SHOAL_UNROLL for (int k = 2; k < 7; ++k) product *=
        whole > static_cast<Lane<V>>(k) ? part + static_cast<Lane<V>>(k) : one;
    return y < large ? product : y;
  };
  const Group<V> logs = log_of_normal(each(factors, x, t));
  const Group<V> near =
      polynomial(t,
                 {0.422784335F, 0.322467018F, -0.0673522941F, 0.0205816254F, -0.00738592088F, 0.00287886868F,
                  -0.00118748481F, 0.00057025125F, -0.000250562021F},
                 {0.42278433509846713, 0.32246703342411326, -0.0673523010531981, 0.02058080842778038,
                  -0.0073855510286719986, 0.002890510331034267, -0.0011927539118428156, 0.0005096695154115458,
                  -0.00022315475400520507, 9.945767355819498e-05, -4.49263133791557e-05, 2.0505590755833454e-05,
                  -9.438715099211532e-06, 4.38470440459836e-06, -2.0439048107029907e-06, 9.200527894968101e-07,
                  -4.3252393445604814e-07, 2.78740805211359e-07, -1.3219945666117874e-07});
  const Group<V> inverse = each([&](V y) SHOAL_LAMBDA { return 1 / lesser(greater(y, one), splat<V>(1e18F)); }, x);
  const Group<V> far = polynomial(each(times, inverse, inverse), {0.0833333024F, -0.00276382961F},
                                  {0.08333333333333326, -0.002777777777459096, 0.0007936505833662054,
                                   -0.0005951870494789028, 0.0008360907821971492, -0.0016209110012793478});
  const V constant = pick<V>(0.418938533F, 0.4189385332046727);  // (log(2 pi) - 1) / 2
  const auto finish = [&](V y, V part, V logarithm, V small, V reciprocal, V series) SHOAL_LAMBDA {
    return y < large ? fma(part, small, y - part < 2 ? -logarithm : logarithm)
                     : fma(y - half, logarithm - 1, fma(reciprocal, series, constant));
  };
  return each(finish, x, t, logs, near, inverse, far);
}

// (1 + 2x) exp(x^2) erfc(x) is smooth in (x - 4) / (x + 4) (Shepherd and Laframboise 1981). It needs a true fma.
template <class V>
SHOAL_INLINE Group<V> erfc(const Group<V>& x) {
  const Group<V> a = each([](V y) SHOAL_LAMBDA { return lesser(splat<V>(28), abs(y)); }, x);
  const Group<V> p =
      polynomial(each([](V y) SHOAL_LAMBDA { return (y - 4) / (y + 4); }, a),
                 {1.23299503F, -0.13962108F, 0.0153871377F, 0.068095688F, -0.101136579F, 0.0937339443F, -0.0658741828F,
                  0.0372299006F, -0.0171143829F, 0.0048060031F, -1.26812115e-05F},
                 {1.2329951186255526,     -0.1396211168405629,     0.01537965210262074,     0.06809705425473732,
                  -0.10103906603635213,   0.09373283499679412,     -0.06633036581152939,    0.03716751556249286,
                  -0.016197734059115006,  0.005031969755895426,    -0.00075777334141333,    -0.00019925550755614952,
                  0.000150622243948303,   -2.4403169244974074e-05, -1.1224789135154701e-05, 5.7178872846321855e-06,
                  3.0135049944875397e-07, -8.351619688696847e-07,  6.270727157198311e-08,   1.1534943745754157e-07,
                  -7.71541861441783e-09,  -1.3670989863347383e-08, -1.8206098680308682e-09});
  const Group<V> bell = exp_of_bounded(each([](V y) SHOAL_LAMBDA { return -(y * y); }, a));
  const auto finish = [](V y, V size, V series, V height) SHOAL_LAMBDA {
    const V ratio = series / fma(splat<V>(2), size, splat<V>(1)), lost = fma(size, -size, size * size);
    const V tail = height * fma(ratio, lost, ratio);
    return y > 0 ? tail : y < 0 ? 2 - tail : y + 1;
  };
  return each(finish, x, a, p, bell);
}

template <class V>
SHOAL_INLINE Group<V> erf(const Group<V>& x) {
  const Group<V> a = each([](V y) SHOAL_LAMBDA { return abs(y); }, x);
  const Group<V> p = polynomial(
      each(times, a, a),
      {1.12837917F, -0.376126267F, 0.112835947F, -0.026854212F, 0.00518908742F, -0.000801686429F, 7.87587506e-05F},
      {1.1283791670955126, -0.37612638903183543, 0.11283791670945006, -0.02686617064323777, 0.0052239776071164225,
       -0.0008548325975389692, 0.00012055294904839707, -1.492473690741966e-05, 1.6447424703317362e-06,
       -1.6208483801871705e-07, 1.3720064546777686e-08, -7.795898827002142e-10});
  const auto finish = [](V y, V series, V tail)
                          SHOAL_LAMBDA { return abs(y) < 1 ? y * series : signed_as(1 - tail, y); };
  return each(finish, x, p, erfc(each([](V y) SHOAL_LAMBDA { return lesser(splat<V>(6), y); }, a)));
}

}  // namespace
}  // namespace shoal::cpu
