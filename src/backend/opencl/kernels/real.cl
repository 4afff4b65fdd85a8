// The working precision and its functions. The host defines DOUBLE and PTX as 0 or 1.

#pragma OPENCL FP_CONTRACT OFF

#if DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double real;
typedef double2 real2;
typedef double4 real4;
typedef ulong word;  // as wide as a real
typedef ulong4 word4;
#define as_word as_ulong
#define REAL(single, wide) wide
#else
typedef float real;
typedef float2 real2;
typedef float4 real4;
typedef uint word;
typedef uint4 word4;
#define as_word as_uint
#define REAL(single, wide) single
#define double absent_from_single_precision_kernels
#endif

#define INLINE static inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define SHARED INLINE

// NVIDIA's single-precision approximations. docs/opencl.md gives their errors, and `shoal selftest` checks them.
#define NATIVE (PTX && !DOUBLE)
#if PTX
#define DEFINE_NATIVE(name, instruction)                \
  INLINE float name(float x) {                          \
    float y;                                            \
    __asm__(instruction " %0, %1;" : "=f"(y) : "f"(x)); \
    return y;                                           \
  }
DEFINE_NATIVE(approximate_exp2, "ex2.approx.ftz.f32")
DEFINE_NATIVE(approximate_log2, "lg2.approx.ftz.f32")
DEFINE_NATIVE(approximate_sqrt, "sqrt.approx.ftz.f32")
DEFINE_NATIVE(approximate_sin, "sin.approx.ftz.f32")
DEFINE_NATIVE(approximate_cos, "cos.approx.ftz.f32")
#endif
#if NATIVE
INLINE float real_exp(float x) { return approximate_exp2(x * M_LOG2E_F); }
// The log of a sum of exponentials. Near 1 the fast logarithm's error is absolute, but no larger than the error already
// in the sum.
INLINE float log_of_exps(float sum) { return approximate_log2(sum) * M_LN2_F; }
#else
INLINE real real_exp(real x) { return exp(x); }
INLINE real log_of_exps(real sum) { return log(sum); }
#endif

// Unlike fmin and fmax, these keep a NaN.
#if NATIVE && COMPUTE_CAPABILITY >= 8
#define DEFINE_EXTREME(name, instruction, relation)                 \
  INLINE float name(float a, float b) {                             \
    float y;                                                        \
    __asm__(instruction " %0, %1, %2;" : "=f"(y) : "f"(a), "f"(b)); \
    return y;                                                       \
  }
#else
#define DEFINE_EXTREME(name, instruction, relation) \
  INLINE real name(real a, real b) { return a relation b || a != a ? a : b; }
#endif
DEFINE_EXTREME(real_min, "min.NaN.f32", <)
DEFINE_EXTREME(real_max, "max.NaN.f32", >)

INLINE real log1p_exp(real x) {
  const real small = real_exp(-fabs(x));
#if DOUBLE
  return fmax(x, 0.0) + log1p(small);
#else
  // log1p(e) / e on [0, 1], a minimax fit with a relative error of 3.3e-8.
  float ratio = fma(0x1.5f96b8p-8f, small, -0x1.ec98fap-6f);
  ratio = fma(fma(fma(ratio, small, 0x1.446bf0p-4f), small, -0x1.19ad84p-3f), small, 0x1.88444ep-3f);
  ratio = fma(fma(fma(ratio, small, -0x1.fd1320p-3f), small, 0x1.5535dap-2f), small, -0x1.ffff14p-2f);
  return fma(fma(ratio, small, 1.0f), small, fmax(x, 0.0f));
#endif
}

// The larger of two numbers, where a NaN need not be handled: fmax is slow in double precision.
INLINE real larger(real a, real b) { return REAL(fmax(a, b), a > b ? a : b); }

// The functions below serve only weights and random draws. Their arguments have a limited range, so they need none of
// the built-in functions' branches.
#if DOUBLE
#define DEFINE_SERIES(name, list)                                                             \
  INLINE double name(double x) {                                                              \
    const double coefficients[] = {list};                                                     \
    const int last = sizeof coefficients / sizeof(double) - 1;                                \
    double sum = coefficients[last];                                                          \
    _Pragma("unroll") for (int k = last - 1; k >= 0; --k) sum = fma(sum, x, coefficients[k]); \
    return sum;                                                                               \
  }
DEFINE_SERIES(exp2_series, EXP2_SERIES)
DEFINE_SERIES(log_series, LOG_SERIES)
DEFINE_SERIES(sin_pi_series, SIN_PI_SERIES)

// 2^x for x up to 64. A result below 2^-64 need not be accurate.
INLINE double exp2_of_weight(double x) {
  x = larger(x, -64.0);
  const double rounded = x + 0x1.8p52;
  return as_double(as_ulong(exp2_series(x - (rounded - 0x1.8p52))) + (as_ulong(rounded) << 52));
}

INLINE double log_of_uniform(double u) {
  const int exponent = (int)(as_ulong(u) - as_ulong(0.75) >> 32) >> 20;
  const double f = as_double(as_ulong(u) - ((ulong)exponent << 52)) - 1, s = f / (2 + f), z = s * s;
  return fma((double)exponent, M_LN2, fma(s, fma(z, log_series(z), -f), f));
}

// sin(pi x) for x in [-1/2, 1/2].
INLINE double sin_pi(double x) { return x * sin_pi_series(x * x); }
#elif NATIVE
INLINE float exp2_of_weight(float x) { return approximate_exp2(x); }
#else
INLINE float exp2_of_weight(float x) { return exp2(x); }
#endif

// x^y as 2^(y n) m^y, where x = 2^n m, for the usual exponents. The product y n is carried exactly. The built-in
// function takes several times as long, and is kept for a whole y, whose result may have to be exact.
#if PTX
NEVER_INLINE real any_pow(real x, real y) { return pow(x, y); }

INLINE real real_pow(real x, real y) {
  if (y == 1) return x;
  const word bits = as_word(x);
  const int n = REAL((int)(bits - as_uint(0.75f)) >> 23, (int)(bits - as_ulong(0.75) >> 32) >> 20);
  const bool usual = fabs(y) < 4 && y != floor(y);
  const bool in_range = x >= REAL(FLT_MIN, DBL_MIN) && x < INFINITY && fabs(y * n) < REAL(120, 1000);
  if (!usual || !in_range) return usual && x == 0 && y > 0 ? 0 : any_pow(x, y);
#if DOUBLE
  const double f = as_double(bits - ((ulong)n << 52)) - 1, s = f / (2 + f), z = s * s;
  const double rounded = fma(y, (double)n, 0x1.8p52), rest = fma(y, (double)n, 0x1.8p52 - rounded);
  const double power = exp2_of_weight(fma(y * M_LOG2E, fma(s, fma(z, log_series(z), -f), f), rest));
  return as_double(as_ulong(power) + (as_ulong(rounded) << 52));
#else
  const float rounded = fma(y, (float)n, 0x1.8p23f), rest = fma(y, (float)n, 0x1.8p23f - rounded);
  const float power = approximate_exp2(fma(y, approximate_log2(as_float(bits - (n << 23))), rest));
  return as_float(as_uint(power) + (as_uint(rounded) << 23));
#endif
}
#else
INLINE real real_pow(real x, real y) { return pow(x, y); }
#endif
