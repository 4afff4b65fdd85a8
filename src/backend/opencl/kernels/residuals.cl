// For residual resampling of a large filter: splits each parent's expected number of children into a whole part and a
// fraction (the residual), and sums both.

INLINE ulong planned_gap_slope(global const ulong2* plan, uint children) {
  return gap_slope(plan[0].y, plan[1].x - plan[0].x, fraction_bits(children));
}

// Sets each block's (whole parts, residuals), and each section's totals of them. It also adds to each filter's
// `all_wholes`, which scan_totals() clears.
GROUP_KERNEL total_residuals(SCHEME_ARGUMENTS, global const word* restrict all_sums,
                             global const ulong2* restrict plans, global uint2* restrict parts,
                             global ulong* restrict totals, global uint* restrict all_wholes) {
  local ulong scratch[SCRATCH_SIZE];
  const Place place = own_place(tick % 2 == 0);
  const Script script = OPEN_SCRIPT(place.filter, 0);
  if (!resampling(&script)) return;
  const uint blocks = blocks_of(particles);
  global const ulong2* own_plans = plans + (ulong)place.filter * (blocks + 1);
  uint own_wholes = 0;
  ulong own_residuals = 0;
  for (uint tile = place.index * SECTION; tile < min((place.index + 1) * SECTION, particles); tile += TILE) {
    const uint first = tile + item_id() * ITEMS, block = first / BLOCK_SIZE;
    word sums[ITEMS];
    uint wholes[ITEMS], residuals[ITEMS];
    load_sums(sums, all_sums + filter_start(place.filter, particles), first, particles);
    const ulong slope = planned_gap_slope(own_plans + min(block, blocks - 1), children);
    split_gaps(wholes, residuals, sums, slope, particles, scratch);
    if (block < blocks && item_id() % LANES == LANES - 1) {
      parts[(ulong)place.filter * blocks + block] = (uint2)(wholes[ITEMS - 1], residuals[ITEMS - 1]);
      own_wholes += wholes[ITEMS - 1], own_residuals += residuals[ITEMS - 1];
    }
  }
  group_count_before(own_wholes, &own_wholes, scratch);
  group_sum_before(own_residuals, &own_residuals, scratch);
  if (item_id() != 0) return;
  totals[ROW_AT(place.filter, WHOLE_ROW) + place.index] = own_wholes;
  totals[ROW_AT(place.filter, RESIDUAL_ROW) + place.index] = own_residuals;
  atomic_add(all_wholes + place.filter, own_wholes);
}
