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

// a / b, where neighbouring particles have the same b. NVIDIA's own division branches, so that the particles of a
// work-item take it one after another. Here they share a reciprocal, and the same step of Newton's method makes each
// quotient exact. The scale keeps the reciprocal of a very small or very large b normal.
#if PTX
INLINE real shared_div(real a, real b) {
  const real scale = fabs(b) < REAL(0x1p-120f, 0x1p-1000) ? REAL(0x1p40f, 0x1p80) : fabs(b) > REAL(0x1p120f, 0x1p1000) ? REAL(0x1p-40f, 0x1p-80) : 1;
  const real divisor = b * scale, reciprocal = 1 / divisor, q = a * reciprocal;
  const real better = fma(fma(-q, divisor, a), reciprocal, q);
  return (better != better ? q : better) * scale;
}
#else
#define shared_div real_div
#endif
