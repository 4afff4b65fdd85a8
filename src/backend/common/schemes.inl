// The arithmetic of the stratified, multinomial and residual resampling schemes. Every backend shares it, as it does
// weights.inl, which defines masses, positions and slopes.
//
// Each scheme finds, for every parent, the number of children of that parent and all those before it:
//
// 1. Parents get positions on a Grid with no offset, so that a parent's gap (its position less the one before) is its
//    expected number of children.
// 2. A residual scheme gives each parent the whole part of its gap, and takes the fraction (the residual) as its mass.
//    The other schemes take the whole gap as the mass.
// 3. The remaining children are sorted random points. Those below a parent's cumulative mass belong to it or to earlier
//    parents. Only the two ends of a block are mapped onto the points exactly; its parents are interpolated between.

// These are added to resampling_site to address each kind of random draw. Spacing j uses word j % 4 of the Philox block
// at particle j / 4.
enum { GRID_WORDS, SPACING_WORDS, LAST_SPACING_WORDS };

// A parent's position, which is capped at the start of the next block.
SHARED ulong position_through(ulong aligned_sum, ulong start, ulong slope, ulong next_start) {
  const ulong position = start + distance_along(aligned_sum, slope);
  return position < next_start ? position : next_start;
}

// The slope that maps a block's total to a distance of `width`, or up to 3 units more.
SHARED ulong slope_over(ulong width, ulong aligned_total) {
  if (width == 0) return 0;
  const uint lead = (uint)clz(aligned_total);
  return (mul_hi(reciprocal(aligned_total << lead), (width + 1) << lead) + 1) << 2;
}

// A residual has this many bits, so that a block's running sums of residuals fit in 32 bits, as those of
// single-precision weights do.
enum { RESIDUAL_BITS = 22, RESIDUAL_MASK = (1 << RESIDUAL_BITS) - 1 };

// A block's slope, rescaled so that gaps come out with RESIDUAL_BITS below the binary point. Like `slope` it is rounded
// up, so that equal weights get one child each. The distance over a whole block is still rounded down to a whole unit.
SHARED ulong gap_slope(ulong slope, ulong width, uint fraction) {
  if (width == 0) return 0;
  return fraction < RESIDUAL_BITS ? slope << (RESIDUAL_BITS - fraction) : (slope >> (fraction - RESIDUAL_BITS)) + 1;
}

// The sum of the whole parts of a block's first few gaps, from the sum of those gaps and the sum of their residuals.
SHARED uint whole_parts(ulong distance, uint residuals) {
  return (uint)(distance >> RESIDUAL_BITS) - (residuals >> RESIDUAL_BITS);
}

// Stratified resampling adds this offset to positions, which like systematic_offset() gives equal weights one child
// each. The plain scheme uses the parents' own positions. The residual one maps the cumulative residuals to positions
// with make_grid(their total, the remaining children).
enum { STRATIFIED_OFFSET = 32 };

// The number of stratified points below a position. `random_word` is the uniform of the position's stratum, which is
// position >> fraction. It is word stratum % 2 of Philox2x32-10, which costs half as much as Philox4x32-10, with the
// low half of the tick's grid_bits() as the key and (stratum / 2, the high half) as the counter.
SHARED uint strata_below(ulong position, uint random_word, uint fraction) {
  return (uint)((position + (((ulong)random_word << 32 >> (64 - fraction)) & ~(ulong)63)) >> fraction);
}

// Multinomial resampling needs m sorted uniforms. These are the running sums of m + 1 exponential spacings, divided by
// their total (Devroye 1986, V.3). Each spacing is rounded to a whole number, so that the sums are exact.
SHARED uint whole_spacing(float log2_of_uniform) { return (uint)(int)(log2_of_uniform * -0x1p18f) + 1; }

// When there are fewer children than parents, positions among the spacings need bits below the binary point, or else
// neighbouring parents would have the same position.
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
