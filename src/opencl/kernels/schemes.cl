// The schemes of schemes.inl, run after `plan` and any totalling of residuals and spacings. They leave each parent's
// count of children, with those of the parents before it, in place of its running sum.

// How a filter's masses map onto the `count` points.
typedef struct {
  Grid grid;
  ulong bits, last_point;
  uint count;
} Scale;

// Returns the total.
INLINE ulong scan_row(global ulong* starts, global const ulong* totals, uint count, local ulong* scratch) {
  ulong before = 0;
  for (uint round = 0; round < count; round += TILE) {
    const uint first = round + item_id() * ITEMS;
    ulong own[ITEMS], sum = 0;
    FOR_ITEMS(k) own[k] = sum, sum += first + k < count ? totals[first + k] : 0;
    const ulong earlier = before + group_sum_before(sum, &sum, scratch);
    before += sum;
    FOR_ITEMS(k) {
      if (first + k < count) starts[first + k] = earlier + own[k];
    }
  }
  return before;
}

// One group for each filter.
SCHEME_KERNEL scan_totals(SCHEME_ARGUMENTS, global const ulong2* restrict plans, global const uint* restrict spacings,
                          global const ulong* restrict totals, global ulong* restrict starts,
                          global Scale* restrict scales) {
  local ulong scratch[SCRATCH_SIZE];
  const uint filter = (uint)get_group_id(0);
  const Script script = OPEN_SCRIPT(filter, 0);
  if (!resampling(&script)) return;
#define SCAN_ROW(row, count) scan_row(starts + ROW_AT(filter, row), totals + ROW_AT(filter, row), count, scratch)

  Scale scale = {{0, 0, fraction_bits(children)}, grid_bits(&script, tick), 0, children};
  ulong mass = plans[(ulong)filter * (blocks_of(particles) + 1) + blocks_of(particles)].x;
  if (RESIDUAL) {
    scale.count = remaining(SCAN_ROW(WHOLE_ROW, sections_of(particles)), children);
    mass = SCAN_ROW(RESIDUAL_ROW, sections_of(particles));
  }
  if (MULTINOMIAL && scale.count > 0) {
    const uint last = scale.count - 1, within = spacings[filter_start(filter, children) + last];
    const ulong earlier = SCAN_ROW(SPACING_ROW, last / SECTION);
    if (item_id() == 0) starts[ROW_AT(filter, SPACING_ROW) + last / SECTION] = earlier;
    scale.last_point = earlier + within;
    scale.grid =
        spacing_grid(mass, scale.last_point + spacing_of(resampling_words(&script, tick, LAST_SPACING_WORDS, 0).x));
  } else if (RESIDUAL && scale.count > 0) {
    scale.grid = make_grid(mass, scale.count);
  }
  if (item_id() == 0) scales[filter] = scale;
}

// A block's parents, among the points.
typedef struct __attribute__((aligned(16))) {
  ulong start, slope, next_start, gap_slope;
  uint first_point, last_point, earlier_wholes;
} Litter;

#define OWN_POINTS(filter) \
  { spacings + filter_start(filter, children), starts + ROW_AT(filter, SPACING_ROW) }

// Takes a block from the masses to the points. `total` is its last aligned running sum.
INLINE void place_block(Litter* litter, ulong total, Scale scale, Points points) {
  if (RESIDUAL || MULTINOMIAL) {
    litter->start = grid_position(scale.grid, litter->start);
    litter->next_start = grid_position(scale.grid, litter->next_start);
    litter->slope = slope_over(litter->next_start - litter->start, total);
  }
  if (MULTINOMIAL) {
    // Spacings past the last point are drawn too, so nothing may reach them.
    litter->start = min(litter->start, scale.last_point), litter->next_start = min(litter->next_start, scale.last_point);
    Search first = {litter->start, 0, scale.count, points_over((long)litter->start)};
    Search last = {litter->next_start, 0, scale.count, points_over((long)litter->next_start)};
    for (bool open = scale.count > 0; open;) open = narrow(&first, points) | narrow(&last, points);
    litter->first_point = first.low, litter->last_point = last.low;
  } else {
    const bool stratified = POINTS == STRATIFIED_POINTS;
    const ulong offset = grid_offset(scale.grid, scale.bits, stratified);
    litter->start += offset, litter->next_start += offset;
    litter->first_point = children_below(litter->start, scale.bits, scale.grid.fraction_bits, stratified);
    litter->last_point = children_below(litter->next_start, scale.bits, scale.grid.fraction_bits, stratified);
  }
}

// Each work-item takes a block, and each group whole sections. A `tile_size` of 0 leaves `first_blocks` alone.
#define PLACED_BLOCKS (GROUP > SECTION_BLOCKS ? GROUP : SECTION_BLOCKS)
SCHEME_KERNEL place_blocks(SCHEME_ARGUMENTS, const uint tile_size, global real* restrict blocks,
                           global const ulong2* restrict plans, global const uint2* restrict parts,
                           global const uint* restrict spacings, global const ulong* restrict starts,
                           global const Scale* restrict scales, global Litter* restrict litters,
                           global uint* restrict first_blocks) {
  local ulong scratch[SCRATCH_SIZE];
  const uint count = blocks_of(particles);
  const Place place = own_place((count - 1) / PLACED_BLOCKS + 1, false);
  const Script script = OPEN_SCRIPT(place.filter, 0);
  if (!resampling(&script)) return;
  const Scale scale = scales[place.filter];
  const Points points = OWN_POINTS(place.filter);
  const uint first = place.index * PLACED_BLOCKS;
  uint wholes = RESIDUAL ? (uint)starts[ROW_AT(place.filter, WHOLE_ROW) + first / SECTION_BLOCKS] : 0;
  ulong residuals = RESIDUAL ? starts[ROW_AT(place.filter, RESIDUAL_ROW) + first / SECTION_BLOCKS] : 0;
  for (uint round = first; round < min(first + PLACED_BLOCKS, count); round += GROUP) {
    const bool present = round + item_id() < count;
    const uint block = min(round + item_id(), count - 1);
    global const ulong2* plan = plans + (ulong)place.filter * (count + 1) + block;
    Litter litter = {plan[0].x, plan[0].y, plan[1].x, planned_gap_slope(plan, children), 0, 0, 0};
    ulong total = aligned(block_rows(blocks, place.filter, particles).totals[block], particles);
    uint2 own = 0;
    if (RESIDUAL) {
      if (present) own = parts[(ulong)place.filter * count + block];
      uint more_wholes;
      ulong more_residuals;
      litter.earlier_wholes = wholes + group_count_before(own.x, &more_wholes, scratch);
      litter.start = residuals + group_sum_before(own.y, &more_residuals, scratch);
      litter.next_start = litter.start + own.y, total = upsample(own.y, 0u);
      wholes += more_wholes, residuals += more_residuals;
    }
    uint begin = 0, end = 0;
    if (present) {
      place_block(&litter, total, scale, points);
      litters[(ulong)place.filter * count + block] = litter;
      begin = min(litter.earlier_wholes + litter.first_point, children);
      end = min(litter.earlier_wholes + own.x + litter.last_point, children);
    }
    if (tile_size != 0) claim_tiles(first_blocks, place.filter, block, begin, end, tile_size, children);
  }
}

// Residuals are below 1, so a block has hardly more strata than parents, and usually far fewer. Its work-items draw
// each one's word once, from an even stratum on.
#define SHARES_STRATA (RESIDUAL && POINTS == STRATIFIED_POINTS)
INLINE void draw_strata(local uint* words, ulong bits, uint first, uint last) {
#pragma unroll 1
  for (uint k = 2 * (item_id() % LANES); k <= last - first; k += 2 * LANES) {
    *(local uint2*)(words + k) = stratum_words(bits, first + k);
  }
}

#define SHARED_WORDS (MULTINOMIAL ? WINDOW : SHARES_STRATA ? BLOCK_SIZE + 8 : 4)  // of each block
SCHEME_KERNEL count_children(SCHEME_ARGUMENTS, global word* restrict all_sums, global const uint* restrict spacings,
                             global const ulong* restrict starts, global const Scale* restrict scales,
                             global const Litter* restrict litters) {
  local ulong scratch[SCRATCH_SIZE];
  local uint shared_words[TILE / BLOCK_SIZE * SHARED_WORDS] __attribute__((aligned(16)));
  const Place place = own_place((particles - 1) / TILE + 1, tick % 2 == (RESIDUAL ? 1 : 0));
  const Script script = OPEN_SCRIPT(place.filter, 0);
  if (!resampling(&script)) return;
  const uint first = place.index * TILE + item_id() * ITEMS, blocks = blocks_of(particles);
  const Litter litter = litters[(ulong)place.filter * blocks + min(first / BLOCK_SIZE, blocks - 1)];
  word sums[ITEMS + 1];
  load_sums(sums, all_sums, place.filter, first, particles);

  const uint at = item_id() / LANES * SHARED_WORDS, first_point = litter.first_point / 4 * 4;
  local uint* words = shared_words + at;
  const Points points = OWN_POINTS(place.filter);
  const Window window = {(local int*)shared_words, at, first_point, litter.last_point - first_point};
  const ulong bits = scales[place.filter].bits;
  const uint fraction = scales[place.filter].grid.fraction_bits;
  const uint first_stratum = (uint)(litter.start >> fraction) / 2 * 2;
  if (MULTINOMIAL) fill_window(window, points, litter.start);
  if (SHARES_STRATA) draw_strata(words, bits, first_stratum, (uint)(litter.next_start >> fraction));

  uint ends[ITEMS], residuals[ITEMS];
  FOR_ITEMS(k) ends[k] = 0;
  if (RESIDUAL) split_gaps(ends, residuals, sums, litter.gap_slope, particles, scratch);
  // Also, a neighbour has read one of the sums that this work-item overwrites.
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (!in_blocks(first, particles)) return;

  const ulong width = litter.next_start - litter.start;
#define DISTANCE(k) \
  (RESIDUAL ? short_distance(residuals[k], litter.slope) : distance_along(aligned(sums[k + 1], particles), litter.slope))
  if (MULTINOMIAL && fits(window)) {
    int own[ITEMS];
    FOR_ITEMS(k) own[k] = (int)min((uint)DISTANCE(k), (uint)width);
    count_in_window(ends, own, window);
  } else if (MULTINOMIAL) {
    ulong last = 0;
    uint count = litter.first_point;
    FOR_ITEMS(k) {
      const ulong along = min(DISTANCE(k), width);
      count = count_onward(points.within, points.starts, litter.start + along, along - last, count, litter.last_point);
      ends[k] += count, last = along;
    }
  } else {
    FOR_ITEMS(k) {
      const ulong position = litter.start + min(DISTANCE(k), width);
      ends[k] += SHARES_STRATA ? strata_below(position, words[(uint)(position >> fraction) - first_stratum], fraction)
                               : children_below(position, bits, fraction, POINTS == STRATIFIED_POINTS);
    }
  }
  FOR_ITEMS(k) sums[k] = min(litter.earlier_wholes + ends[k], children);
  store_words(all_sums + filter_start(place.filter, particles) + first, sums, ITEMS);
}
