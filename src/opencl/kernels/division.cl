// Division and roots whose whole results are exact, so that floor(x / 3) is right. In single precision OpenCL allows
// them an error of 3 ULP, unless the device offers correct rounding. The host defines ROUNDS_DIVISION as 0 or 1.

// One step of Newton's method, on a residual that fma gives exactly (Markstein 1990).
INLINE real refined_quotient(real q, real a, real b) {
  const real residual = fma(-q, b, a), better = q + residual / b;
  return residual != 0 && isfinite(better) ? better : q;
}

INLINE real refined_root(real s, real x) {
  const real residual = fma(-s, s, x), better = s + residual / (2 * s);
  return residual != 0 && isfinite(better) ? better : s;
}

#if DOUBLE || ROUNDS_DIVISION
#define real_div(a, b) ((a) / (b))
#define real_sqrt(x) sqrt(x)
#else
INLINE real real_div(real a, real b) { return refined_quotient(a / b, a, b); }
INLINE real real_sqrt(real x) { return refined_root(sqrt(x), x); }
#endif
