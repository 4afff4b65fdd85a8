// Splitting the parents' gaps into whole parts and residuals.

DEFINE_SCAN(block_count_before, uint, PLUS, 0, LANES)

// Sets the running sums of both parts from the block's start. `sums` are as load_sums() sets them.
INLINE void split_gaps(uint* wholes, uint* residuals, const word* sums, ulong slope, uint particles,
                       local ulong* scratch) {
  ulong distances[ITEMS + 1];
  uint own = 0, unused;
  UNROLLED for (uint k = 0; k <= ITEMS; ++k) distances[k] = distance_along(aligned(sums[k], particles), slope);
  FOR_ITEMS(k) residuals[k] = own += ((uint)distances[k + 1] - (uint)distances[k]) & RESIDUAL_MASK;
  const uint before = block_count_before(own, &unused, scratch);
  FOR_ITEMS(k) residuals[k] += before, wholes[k] = whole_parts(distances[k + 1], residuals[k]);
}

INLINE ulong planned_gap_slope(global const ulong2* plan, uint children) {
  return gap_slope(plan[0].y, plan[1].x - plan[0].x, fraction_bits(children));
}

// Sets each block's (whole parts, residuals), and each section's totals of them.
SCHEME_KERNEL total_residuals(SCHEME_ARGUMENTS, global const word* restrict all_sums,
                              global const ulong2* restrict plans, global uint2* restrict parts,
                              global ulong* restrict totals) {
  local ulong scratch[SCRATCH_SIZE];
  const Place place = own_place(sections_of(particles), tick % 2 == 0);
  const Script script = OPEN_SCRIPT(place.filter, 0);
  if (!resampling(&script)) return;
  const uint blocks = blocks_of(particles);
  global const ulong2* own_plans = plans + (ulong)place.filter * (blocks + 1);
  ulong all_wholes = 0, all_residuals = 0;
  for (uint tile = place.index * SECTION; tile < min((place.index + 1) * SECTION, particles); tile += TILE) {
    const uint first = tile + item_id() * ITEMS, block = first / BLOCK_SIZE;
    word sums[ITEMS + 1];
    uint wholes[ITEMS], residuals[ITEMS];
    load_sums(sums, all_sums, place.filter, first, particles);
    const ulong slope = planned_gap_slope(own_plans + min(block, blocks - 1), children);
    split_gaps(wholes, residuals, sums, slope, particles, scratch);
    if (block < blocks && item_id() % LANES == LANES - 1) {
      parts[(ulong)place.filter * blocks + block] = (uint2)(wholes[ITEMS - 1], residuals[ITEMS - 1]);
      all_wholes += wholes[ITEMS - 1], all_residuals += residuals[ITEMS - 1];
    }
  }
  group_sum_before(all_wholes, &all_wholes, scratch);
  group_sum_before(all_residuals, &all_residuals, scratch);
  if (item_id() != 0) return;
  totals[ROW_AT(place.filter, WHOLE_ROW) + place.index] = all_wholes;
  totals[ROW_AT(place.filter, RESIDUAL_ROW) + place.index] = all_residuals;
}
