// The weighted mean and variance of a run of blocks. Every backend shares this arithmetic, as it does weights.inl.
//
// A filter's moments are found by merging its blocks' in a balanced binary tree: block 2k with 2k + 1, then those
// pairs, and so on. A node with no sibling moves up a level unchanged. The order of merging depends on nothing but the
// number of blocks, so any number of threads, work-groups or ranks gives the same bits.

// The mean is centre + offset, so that a small spread far from 0 keeps its digits.
typedef struct {
  real exponent, weight;  // the weights sum to weight * 2^exponent
  real centre, offset, variance;
} Moments;

// One block's moments. `first` and `second` sum w (x - centre) and w (x - centre)^2, for any centre near its mean.
SHARED Moments block_moments(real exponent, real weight, real centre, real first, real second) {
  const real scale = weight > 0 ? 1 / weight : 0, offset = first * scale;
  const Moments moments = {exponent, weight, centre, offset, fmax(fma(-offset, offset, second * scale), (real)0)};
  return moments;
}

SHARED real halved(real x, uint times) {
  return x * ((real)shifted_down((ulong)1 << 62, times) * REAL(0x1p-62f, 0x1p-62));
}

// The pairwise update of Chan, Golub and LeVeque (1979). The result keeps the centre of the heavier part.
SHARED Moments merged(Moments a, Moments b) {
  const real exponent = fmax(a.exponent, b.exponent);
  a.weight = halved(a.weight, block_depth(a.exponent, exponent));
  b.weight = halved(b.weight, block_depth(b.exponent, exponent));
  a.exponent = b.exponent = exponent;
  Moments heavy = a, light = b;
  if (b.weight > a.weight) heavy = b, light = a;
  if (!(light.weight > 0)) return heavy;
  heavy.weight += light.weight;
  const real share = light.weight / heavy.weight, gap = (light.centre - heavy.centre) + (light.offset - heavy.offset);
  heavy.offset = fma(share, gap, heavy.offset);
  heavy.variance = fma(share, fma((1 - share) * gap, gap, light.variance - heavy.variance), heavy.variance);
  return heavy;
}
