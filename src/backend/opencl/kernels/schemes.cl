// The kernels that count each parent's children in a large filter, for the schemes of schemes.inl. They run after
// `plan`, and after any totalling of residuals and spacings. counts.cl describes their result.

// Sums every GROUP-th of the first `count` totals, so that the work-items of a group together cover them all.
INLINE ulong share_of_first(global const ulong* totals, uint count) {
  ulong sum = 0;
  for (uint first = item_id(); first < count; first += 16 * GROUP) {
#pragma unroll
    for (uint k = 0; k < 16 * GROUP; k += GROUP) sum += first + k < count ? totals[first + k] : 0;
  }
  return sum;
}

// Sets `starts` to the sum of the earlier `totals`, for the sections in one of `parts` equal ranges.
INLINE void scan_part(global ulong* starts, global const ulong* totals, uint count, uint part, uint parts,
                      local ulong* scratch) {
  const uint share = (count - 1) / parts + 1, first = min(part * share, count), last = min(first + share, count);
  ulong before, own = first + item_id() < last ? totals[first + item_id()] : 0;
  group_sum_before(share_of_first(totals, first), &before, scratch);
  for (uint round = first; round < last; round += GROUP) {
    const uint section = round + item_id();
    const ulong start = before + group_sum_before(own, &own, scratch);
    if (section < last) starts[section] = start;
    before += own, own = section + GROUP < last ? totals[section + GROUP] : 0;
  }
}

// Turns the sections' totals into their starts. A filter has the same number of groups for each row of totals, and one
// more that computes its Scale. Totals of spacings that were not drawn are stale, and so are the starts after them.
GROUP_KERNEL scan_totals(SCHEME_ARGUMENTS, global const ulong2* restrict plans, global const uint* restrict spacings,
                         global const ulong* restrict totals, global ulong* restrict starts,
                         global Scale* restrict scales, global uint* restrict all_wholes) {
  local ulong scratch[SCRATCH_SIZE];
  const Place place = own_place(false);
  const uint filter = place.filter;
  const Script script = OPEN_SCRIPT(filter, 0);
  if (place.index > 0) {
    const uint row = (place.index - 1) % SCHEME_ROWS, parts = (uint)get_num_groups(0) / SCHEME_ROWS;
    if (!resampling(&script) || (row == SPACING_ROW ? !MULTINOMIAL : !RESIDUAL)) return;
    scan_part(starts + ROW_AT(filter, row), totals + ROW_AT(filter, row),
              sections_of(row == SPACING_ROW ? children : particles), (place.index - 1) / SCHEME_ROWS, parts, scratch);
    return;
  }

  Scale scale = {{0, 0, fraction_bits(children)}, grid_bits(&script, tick), 0, remaining(all_wholes, filter, children)};
  const uint last = max(scale.count, 1u) - 1;
  ulong mass = RESIDUAL ? share_of_first(totals + ROW_AT(filter, RESIDUAL_ROW), sections_of(particles))
                        : plans[(ulong)filter * (blocks_of(particles) + 1) + blocks_of(particles)].x;
  const uint within = MULTINOMIAL ? spacings[filter_start(filter, children) + last] : 0;
  ulong earlier = MULTINOMIAL ? share_of_first(totals + ROW_AT(filter, SPACING_ROW), last / SECTION) : 0;
  const uint spacing = last_spacing(&script, tick);
  if (!resampling(&script)) return;
  if (RESIDUAL) group_sum_before(mass, &mass, scratch);
  if (MULTINOMIAL) group_sum_before(earlier, &earlier, scratch);
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (item_id() != 0) return;
  if (scale.count > 0) scale.last_point = earlier + within;
  set_grid(&scale, mass, spacing, spacing_fraction_bits(particles, children));
  scales[filter] = scale, all_wholes[filter] = 0;
}

// What count_children needs to know of a block of parents: their positions, and which random points fall on them.
typedef struct __attribute__((aligned(16))) {
  Span span;
  ulong gap_slope;
  uint first_point, last_point, children, fraction_bits;
} BlockParents;

INLINE void find_points(BlockParents* block_parents, Scale scale, Points points) {
  const ulong start = block_parents->span.start, next_start = block_parents->span.next_start;
  if (MULTINOMIAL) {
    const ulong low = start >> block_parents->fraction_bits, high = next_start >> block_parents->fraction_bits;
    Search first = {low, 0, scale.count, points_over((long)low)};
    Search last = {high, 0, scale.count, points_over((long)high)};
    for (bool open = scale.count > 0; open;) open = narrow(&first, points) | narrow(&last, points);
    block_parents->first_point = first.low, block_parents->last_point = last.low;
  } else {
    block_parents->first_point = children_below(start, scale.bits, scale.grid.fraction_bits, POINTS == STRATIFIED_POINTS);
    block_parents->last_point = children_below(next_start, scale.bits, scale.grid.fraction_bits, POINTS == STRATIFIED_POINTS);
  }
}

// place_blocks fills in each block's BlockParents and its number of earlier children. Each work-item takes a block, and
// each group takes whole sections. If `tile_size` is 0, it does not write `first_blocks`.
#define PLACED_BLOCKS (GROUP > SECTION_BLOCKS ? GROUP : SECTION_BLOCKS)
GROUP_KERNEL place_blocks(SCHEME_ARGUMENTS, const uint tile_size, global real* restrict blocks,
                          global const ulong2* restrict plans, global const uint2* restrict parts,
                          global const uint* restrict spacings, global const ulong* restrict starts,
                          global const Scale* restrict scales, global BlockParents* restrict all_block_parents,
                          global ulong2* restrict child_offsets, global uint* restrict first_blocks) {
  local ulong scratch[SCRATCH_SIZE];
  const uint count = blocks_of(particles);
  const Place place = own_place(false);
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
    BlockParents block_parents = {{plan[0].x, plan[0].y, plan[1].x}, planned_gap_slope(plan, children), 0, 0, 0,
                     scale.grid.fraction_bits};
    ulong total = aligned(block_rows(blocks, place.filter, particles).totals[block], particles);
    uint2 own = 0;
    uint earlier_wholes = 0;
    if (RESIDUAL) {
      if (present) own = parts[(ulong)place.filter * count + block];
      uint more_wholes;
      ulong more_residuals;
      earlier_wholes = wholes + group_count_before(own.x, &more_wholes, scratch);
      block_parents.span.start = residuals + group_sum_before(own.y, &more_residuals, scratch);
      block_parents.span.next_start = block_parents.span.start + own.y, total = upsample(own.y, 0u);
      wholes += more_wholes, residuals += more_residuals;
    }
    uint begin = 0, end = 0;
    if (present) {
      place_span(&block_parents.span, total, scale);
      find_points(&block_parents, scale, points);
      begin = min(earlier_wholes + block_parents.first_point, children);
      end = min(earlier_wholes + own.x + block_parents.last_point, children);
      block_parents.children = end - begin;
      all_block_parents[(ulong)place.filter * count + block] = block_parents;
      global ulong2* offspring = child_offsets + (ulong)place.filter * (count + 1) + block;
      offspring[0] = (ulong2)(begin, 0);
      if (block + 1 == count) offspring[1] = (ulong2)(end, 0);
    }
    if (tile_size != 0) claim_tiles(first_blocks, place.filter, block, begin, end, tile_size, children);
  }
}

// In residual-stratified resampling a block covers hardly more strata than it has parents, since each residual is below
// 1. So its work-items draw each stratum's random word once, into local memory. `first` must be even.
#define SHARES_STRATA (RESIDUAL && POINTS == STRATIFIED_POINTS)
INLINE void draw_strata(local uint* words, ulong bits, uint first, uint last) {
#pragma unroll 1
  for (uint k = 2 * (item_id() % LANES); k <= last - first; k += 2 * LANES) {
    *(local uint2*)(words + k) = stratum_words(bits, first + k);
  }
}

INLINE void store_halves(global ushort* to, const uint* counts, const uint shift) {
  uint pairs[ITEMS / 2];
  UNROLLED for (uint k = 0; k < ITEMS; k += 2) pairs[k / 2] =
      (counts[k] >> shift & USHRT_MAX) | counts[k + 1] >> shift << 16;
  store_uints((global uint*)to, pairs, ITEMS / 2);
}

#define SHARED_WORDS (MULTINOMIAL ? WINDOW : SHARES_STRATA ? BLOCK_SIZE + 8 : 4)  // local memory for each block
// Counts the children of each parent. Blocks take unequal times, and a group holds its resources until its last block
// is done, so this kernel has small groups. It can, since it uses only the collectives of one block.
kernel __attribute__((reqd_work_group_size(COUNTING_GROUP, 1, 1))) void count_children(
    SCHEME_ARGUMENTS, global word* restrict all_sums, global const uint* restrict spacings,
    global const ulong* restrict starts, global const Scale* restrict scales, global const BlockParents* restrict all_block_parents) {
  local ulong scratch[SCRATCH_SIZE];
  local uint shared_words[COUNTING_GROUP / LANES * SHARED_WORDS] __attribute__((aligned(16)));
  const Place place = own_place(tick % 2 == (RESIDUAL ? 1 : 0));
  const Script script = OPEN_SCRIPT(place.filter, 0);
  if (!resampling(&script)) return;
  const uint first = (place.index * COUNTING_GROUP + item_id()) * ITEMS, blocks = blocks_of(particles);
  const BlockParents block_parents = all_block_parents[(ulong)place.filter * blocks + min(first / BLOCK_SIZE, blocks - 1)];
  word sums[ITEMS];
  global word* own_sums = all_sums + filter_start(place.filter, particles);
  load_sums(sums, own_sums, first, particles);

  const uint first_point = block_parents.first_point / 4 * 4;
  local uint* words = shared_words + item_id() / LANES * SHARED_WORDS;
  const Points points = OWN_POINTS(place.filter);
  const Window window = {(local int*)words, first_point, block_parents.last_point - first_point};
  const ulong bits = scales[place.filter].bits;
  const uint fraction = block_parents.fraction_bits;
  const uint first_stratum = (uint)(block_parents.span.start >> fraction) / 2 * 2;
  if (MULTINOMIAL) fill_window(window, points, block_parents.span.start);
  if (SHARES_STRATA) draw_strata(words, bits, first_stratum, (uint)(block_parents.span.next_start >> fraction));

  uint ends[ITEMS], residuals[ITEMS];
  FOR_ITEMS(k) ends[k] = 0;
  if (RESIDUAL) split_gaps(ends, residuals, sums, block_parents.gap_slope, particles, scratch);
  // This barrier also makes sure that the other work-items have read the sums that this one overwrites.
  block_barrier();
  if (!in_blocks(first, particles)) return;

  const ulong width = block_parents.span.next_start - block_parents.span.start;
#define DISTANCE(k) distance_of(k, residuals, sums, block_parents.span.slope, particles)
  if (MULTINOMIAL && fits(window) && fraction == 0) {
    int own[ITEMS];
    FOR_ITEMS(k) own[k] = (int)min((uint)DISTANCE(k), (uint)width);
    FOR_ITEMS(k) ends[k] += window.first;
    count_points(ends, own, window.offsets, SEARCHED);
  } else if (MULTINOMIAL) {
    ulong last = block_parents.span.start >> fraction;
    uint count = block_parents.first_point;
    FOR_ITEMS(k) {
      const ulong reached = (block_parents.span.start + min(DISTANCE(k), width)) >> fraction;
      ends[k] += count = count_onward(points, reached, reached - last, count, block_parents.last_point);
      last = reached;
    }
  } else {
    FOR_ITEMS(k) {
      const ulong position = block_parents.span.start + min(DISTANCE(k), width);
      ends[k] += SHARES_STRATA ? strata_below(position, words[(uint)(position >> fraction) - first_stratum], fraction)
                               : children_below(position, bits, fraction, POINTS == STRATIFIED_POINTS);
    }
  }
  FOR_ITEMS(k) ends[k] = min(ends[k] - block_parents.first_point, block_parents.children);
  store_halves(low_halves(own_sums, first), ends, 0);
  if (has_high_halves(block_parents.children)) store_halves(high_halves(own_sums, first), ends, 16);
}
