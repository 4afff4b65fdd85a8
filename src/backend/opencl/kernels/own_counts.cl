// For a filter that one work-group holds, what schemes.cl does in several launches. It computes exactly the same.

#define POINT_PLACES (MULTINOMIAL ? TILE + TILE / 64 : 1)  // extra points at the end lie past every parent

// Replaces each of a work-item's running sums by the number of children of that parent and all before it. `total` is
// the block's total weight as an aligned sum (see weights.inl). `plan` must have no random offset, and `mass` is the
// position of the filter's last parent.
INLINE void count_own_children(word* sums, ulong total, BlockPlan plan, ulong mass, const Script* script, uint tick,
                               uint last_spacing, local int* points, local ulong* scratch) {
  const uint particles = script->particles, first = item_id() * ITEMS;
  Span span = {plan.start, plan.slope, plan.next_start};
  Scale scale = {{0, 0, fraction_bits(particles)}, plan.grid_bits, 0, particles};
  uint ends[ITEMS], residuals[ITEMS];
  FOR_ITEMS(k) ends[k] = 0;
  if (RESIDUAL) {
    const ulong slope = gap_slope(span.slope, span.next_start - span.start, fraction_bits(particles));
    const uint residual = split_gaps(ends, residuals, sums, slope, particles, scratch);
    // The whole parts of a tile's expected numbers of children sum within 16 bits, so they are packed with the
    // fractional parts (the residuals) and scanned as one number.
    const ulong own = item_id() % LANES == LANES - 1 ? (ulong)residual << 16 | ends[ITEMS - 1] : 0;
    const ulong before = group_sum_before(own, &mass, scratch);
    FOR_ITEMS(k) ends[k] += (ushort)before;
    scale.count -= min((uint)(ushort)mass, particles), mass >>= 16;
    span.start = before >> 16, span.next_start = span.start + residual, total = upsample(residual, 0u);
  }
  if (MULTINOMIAL) {
    uint own[ITEMS];
    draw_tile(own, script, tick, first, !RESIDUAL || first < scale.count, scratch);
    FOR_ITEMS(k) points[first + k] = (int)own[k];
    for (uint k = TILE + item_id(); k < POINT_PLACES; k += GROUP) points[k] = INT_MAX;
    local_barrier();
    scale.last_point = scale.count > 0 ? points[scale.count - 1] : 0;
  }
  set_grid(&scale, mass, last_spacing, 0);
  place_span(&span, total, scale);

  int reached[ITEMS];
  FOR_ITEMS(k) {
    const ulong along = distance_of(k, residuals, sums, span.slope, particles), width = span.next_start - span.start;
    if (MULTINOMIAL) reached[k] = (int)span.start + (int)min((uint)along, (uint)width);
    if (!MULTINOMIAL)
      ends[k] += children_below(span.start + min(along, width), scale.bits, scale.grid.fraction_bits, true);
  }
  if (MULTINOMIAL) count_points(ends, reached, points, POINT_PLACES);
  FOR_ITEMS(k) sums[k] = ends[k];
}
