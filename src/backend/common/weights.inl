// The arithmetic of weights and of systematic resampling. Every backend shares it, so it is written in what C++ and
// OpenCL C have in common. The includer supplies real, uint, ulong, clz, mul_hi, the real functions used, SHARED (how a
// function is declared) and REAL(single, double) (a literal).
//
// Weights are held as whole numbers, because their sums are then exact: they are monotone, and do not depend on the
// order of adding. A weight takes three forms, each a fixed-point number:
//
// - Running sums. Particles form blocks of BLOCK_SIZE. A block scales its weights by a power of two (its exponent) so
//   that the largest is in [1/2, 1], rounds them to whole numbers, and keeps their cumulative sums.
// - Aligned sums. These are running sums shifted left so that a weight of 1 is at ALIGNED_BITS, in either precision.
// - Masses. These are on the scale of the filter's largest exponent, so that they can be added across blocks.

#define BLOCK_SIZE 256
#define ALIGNED_BITS 55  // The most for which a block's total fits in 64 bits.

SHARED uint ceil_log2(uint n) { return n <= 1 ? 0 : 64 - (uint)clz((ulong)(n - 1)); }

// The bits below the binary point in a mass: as many as let the whole filter's total fit in 63 bits.
SHARED uint mass_bits(uint particles) {
#ifdef WHOLE  // A slice's kernels define this as the size of the whole filter: see opencl/kernels/slice.cl.
  particles = WHOLE;
#endif
  return particles <= 128 ? ALIGNED_BITS : 62 - ceil_log2(particles);
}

// The bits below the binary point in a block's running sums, which are integers of the same width as a real.
SHARED uint weight_bits(uint particles) {
  return sizeof(real) == 4 ? 23 : mass_bits(particles) < 52 ? mass_bits(particles) : 52;
}

// Adding this to a weight rounds it, and leaves the whole number in the low bits of the sum.
SHARED real rounding_offset(uint particles) {
  return (real)((ulong)1 << ((sizeof(real) == 4 ? 23 : 52) - weight_bits(particles)));
}

SHARED ulong aligned(ulong running_sum, uint particles) {
  return running_sum << (ALIGNED_BITS - weight_bits(particles));
}

#define LOG2_E REAL(0x1.715476p0f, 0x1.71547652b82fep0)

// In a block whose largest log weight is `top`, a particle's weight is exp2(fma(log_weight - top, LOG2_E, remainder)),
// times 2 to the block's exponent. The exponent is a whole number, or -infinity for a block of no weight.
SHARED real block_exponent(real top) { return ceil(top * LOG2_E); }
SHARED real block_remainder(real top, real exponent) {
  return fmin(fmax(fma(top, LOG2_E, -exponent), (real)-1), (real)0);
}

// A block's depth is how far its exponent lies below the filter's largest. 64 stands for any greater depth too.
SHARED uint block_depth(real exponent, real largest) {
  const real depth = largest - exponent;
  return depth < 64 ? (uint)depth : 64;
}

SHARED ulong shifted_down(ulong x, uint bits) { return bits < 64 ? x >> bits : 0; }

SHARED ulong block_mass(ulong aligned_total, uint depth, uint particles) {
  return shifted_down(aligned_total, ALIGNED_BITS - mass_bits(particles) + depth);
}

// A block's sum of squared (rounded) weights, in the units of a mass.
SHARED ulong block_squares(real squares, uint depth, uint particles) {
  return shifted_down((ulong)(squares * REAL(0x1p55f, 0x1p55)), ALIGNED_BITS - mass_bits(particles) + 2 * depth);
}

SHARED real as_weight(ulong mass, uint particles) {
  return (real)mass * ((real)((ulong)1 << (ALIGNED_BITS - mass_bits(particles))) * REAL(0x1p-55f, 0x1p-55));
}

SHARED real effective_size(ulong mass, ulong squares, uint particles) {
  const real sum = as_weight(mass, particles);
  return fmin(sum * (sum / as_weight(squares, particles)), (real)particles);
}

SHARED int wants_resampling(real threshold, real ess, uint particles) {
  return threshold >= 1 || ess < threshold * (real)particles;
}

// The log of the mean weight, which is a tick's increment to log Z. The two constants add up to the reciprocal of the
// rounded LOG2_E, rather than to log(2), so that they undo its rounding.
SHARED real log_mean_weight(ulong mass, real largest, uint particles) {
  const real rest = log(as_weight(mass, particles) / (real)particles);
  return fma(largest, REAL(0x1.62e43p-1f, 0x1.62e42fefa39efp-1),
             fma(largest, REAL(0x1.f8ff94p-28f, 0x1.3018bb934e8a2p-55), rest));
}

// A compensated sum, high + middle + low, which holds log Z without losing any increment to rounding.
typedef struct {
  real high, middle, low;
} WideSum;

SHARED real rounding_error(real a, real b, real sum) {  // Knuth's two-sum
  const real b_part = sum - a;
  return (a - (sum - b_part)) + (b - b_part);
}

SHARED WideSum wide_add(WideSum sum, real x) {
  const real high = sum.high + x, lost = rounding_error(sum.high, x, high), middle = sum.middle + lost;
  const WideSum result = {high, middle, sum.low + rounding_error(sum.middle, lost, middle)};
  return result;
}

// Resampling maps a cumulative mass to a position in [0, children), so that the gap between two parents' positions is
// an expected number of children. Positions are in fixed point, with this many bits below the binary point.
SHARED uint fraction_bits(uint children) { return 52 - ceil_log2(children); }

// The linear map from cumulative masses to positions.
typedef struct {
  ulong ratio;  // children / mass, scaled to about 2^60
  uint lead;    // the leading zeros of the mass
  uint fraction_bits;
} Grid;

// 2^126 / divisor from below, for a divisor with its top bit set. This is Newton's method: 64-bit division is slow on a
// GPU, and a float's is not portable.
SHARED ulong reciprocal(ulong divisor) {
  const uint high = (uint)(divisor >> 32), rough = (0xFFFFFFFFu / ((high >> 16) + 1)) << 14;  // accurate to 14 bits
  // Accurate to 27 bits.
  const ulong inverse = (ulong)(rough + mul_hi(rough, ((1u << 30) - mul_hi(high, rough)) << 2) - 3) << 32;
  return inverse + mul_hi(inverse, (((ulong)1 << 62) - mul_hi(divisor, inverse)) << 2) - 2;
}

SHARED Grid make_grid(ulong mass, uint children) {
  Grid grid;
  grid.lead = (uint)clz(mass);
  grid.fraction_bits = fraction_bits(children);
  grid.ratio = mul_hi(reciprocal(mass << grid.lead), (ulong)children << (grid.fraction_bits + 10));
  return grid;
}

SHARED ulong grid_position(Grid grid, ulong mass_before) { return mul_hi(mass_before << grid.lead, grid.ratio) >> 8; }

// The offset that turns positions into counts for systematic resampling with the uniform u: a position plus the offset,
// rounded down, is the number of children j for which j + u lies below the position. The offset stays further from 0
// and 1 than the positions' rounding error, so that equal weights get exactly one child each.
SHARED ulong systematic_offset(Grid grid, ulong random_bits) {
  return ((~random_bits >> (64 - grid.fraction_bits)) & ~(ulong)63) | 32;
}

// A block's slope is the change in position for each 2^64 of its aligned running sum. It is rounded up by a few units
// over the whole block, so that the block's last particle of positive weight always reaches the next block's start.
SHARED ulong block_slope(Grid grid, ulong aligned_total, uint depth, uint particles) {
  if (aligned_total == 0) return 0;
  return shifted_down(grid.ratio << 2, 65 - grid.lead - mass_bits(particles) + depth) +
         ((ulong)8 << clz(aligned_total));
}

// In single precision only the high 32 bits of an aligned sum are used, so mul_hi needs two products rather than four.
SHARED ulong short_distance(uint sum, ulong slope) { return sum * (slope >> 32) + mul_hi(sum, (uint)slope); }

// How far a particle's position lies past the start of its block.
SHARED ulong distance_along(ulong aligned_sum, ulong slope) {
  return sizeof(real) == 4 ? short_distance((uint)(aligned_sum >> 32), slope) : mul_hi(aligned_sum, slope);
}

// The number of children of a particle and all those before it. `start` is the position of its block's start, with the
// offset added. `block_end` is the count for the block's last particle, which is the next block's start >> fraction.
SHARED uint children_through(ulong aligned_sum, ulong start, ulong slope, uint block_end, uint fraction) {
  const uint end = (uint)((start + distance_along(aligned_sum, slope)) >> fraction);
  return end < block_end ? end : block_end;
}
