// The resampling schemes other than the systematic one, shared by every backend as weights.inl is.
//
// Each finds, for every parent, how many children belong to it and to those before it. Parents first get positions on a
// Grid with no offset, so that the gap between two is an expected count. A residual scheme gives each parent the whole
// part of its gap, and keeps the rest as its mass; for the others the gap is the mass. The remaining children are then
// sorted points, and those below a parent's cumulative mass are its own or earlier ones'. Only the ends of a block are
// mapped from masses onto points: its parents lie on the line between them.

// What to add to resampling_site for each kind of random block. A spacing is word j % 4 of the block at particle j / 4.
enum { GRID_WORDS, SPACING_WORDS, LAST_SPACING_WORDS };

SHARED ulong position_through(ulong aligned_sum, ulong start, ulong slope, ulong next_start) {
  const ulong position = start + distance_along(aligned_sum, slope);
  return position < next_start ? position : next_start;
}

// The slope with which a block's total is `width` along, or up to 3 further.
SHARED ulong slope_over(ulong width, ulong aligned_total) {
  if (width == 0) return 0;
  const uint lead = (uint)clz(aligned_total);
  return (mul_hi(reciprocal(aligned_total << lead), (width + 1) << lead) + 1) << 2;
}

// Residuals have this many bits, so that a block's running sums of them take the form of single-precision weights'.
enum { RESIDUAL_BITS = 22, RESIDUAL_MASK = (1 << RESIDUAL_BITS) - 1 };

// For distances along a block whose differences are the gaps, in the units of a residual. Like the block's own `slope`
// it errs upward, so that equal weights get one child each. A block's distance is still rounded down to a whole unit.
SHARED ulong gap_slope(ulong slope, ulong width, uint fraction) {
  if (width == 0) return 0;
  return fraction < RESIDUAL_BITS ? slope << (RESIDUAL_BITS - fraction) : (slope >> (fraction - RESIDUAL_BITS)) + 1;
}

// The whole parts of a block's gaps, up to a `distance` where their residuals add up to `residuals`.
SHARED uint whole_parts(ulong distance, uint residuals) {
  return (uint)(distance >> RESIDUAL_BITS) - (residuals >> RESIDUAL_BITS);
}

// Stratified. Positions have this offset, which like systematic_offset() gives equal weights one child each. Without
// residuals they are the parents' own; with them, they come from the masses on make_grid(total mass, points).
enum { STRATIFIED_OFFSET = 32 };

// `random_word` belongs to the stratum, position >> fraction. It is word stratum % 2 of Philox2x32-10, which costs half
// as much as a whole block, with the low half of the tick's grid bits as key and (stratum / 2, high half) as counter.
SHARED uint strata_below(ulong position, uint random_word, uint fraction) {
  return (uint)((position + (((ulong)random_word << 32 >> (64 - fraction)) & ~(ulong)63)) >> fraction);
}

// Multinomial. Running sums of m + 1 exponential spacings, over their total, are m sorted uniforms (Devroye 1986, V.3).
// A spacing is a whole number, so that the sums are exact. It comes from the single-precision uniform of its word.
SHARED uint whole_spacing(float log2_of_uniform) { return (uint)(int)(log2_of_uniform * -0x1p18f) + 1; }

// With fewer children than parents, positions among the spacings need bits below the point, or parents would share one.
SHARED uint spacing_fraction_bits(uint parents, uint children) {
  const uint both = ceil_log2(parents) < 27 ? ceil_log2(parents) : 27;
  return both > ceil_log2(children) ? both - ceil_log2(children) : 0;
}

// Maps masses onto the spacings. The points whose running sum is at most a mass's position lie below it. The total mass
// reaches to within 1 of the total spacing, and so to the last point.
SHARED Grid spacing_grid(ulong total_mass, ulong total_spacing, uint fraction) {
  Grid grid = make_grid(total_mass, 1);
  grid.ratio = mul_hi(grid.ratio, total_spacing << (12 + fraction)), grid.fraction_bits = fraction;
  return grid;
}
