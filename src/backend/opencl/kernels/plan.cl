// Between two ticks of large filters: sum up the blocks, record the last tick, and plan the next one's resampling.
// Each filter has `parts` work-groups, and each of those owns a range of its blocks.

// Makes the running sums and the blocks from log weights that the host wrote.
GROUP_KERNEL weigh(const uint particles, global const real* restrict log_weights, global word* restrict all_sums,
                   global real* restrict blocks) {
  local ulong scratch[SCRATCH_SIZE];
  const uint tiles = (particles - 1) / TILE + 1, filter = (uint)get_group_id(0) / tiles;
  const uint first = (uint)get_group_id(0) % tiles * TILE + item_id() * ITEMS;
  const ulong start = (ulong)filter * blocks_of(particles) * BLOCK_SIZE;
  real log_weight[ITEMS], weights[ITEMS];
  word sums[ITEMS];
  if (in_blocks(first, particles)) load_reals(log_weight, log_weights + start + first, ITEMS);
  clear_padding(log_weight, first, particles);
  const BlockWeights block = quantise(log_weight, weights, sums, particles, scratch);
  if (in_blocks(first, particles))
    store_block(block, sums, all_sums + start, block_rows(blocks, filter, particles), first);
}

typedef struct {
  uint filter, index, first, last;
} Part;

INLINE Part own_part(uint parts, uint groups, uint particles) {
  const uint count = blocks_of(particles), size = (count - 1) / parts / 4 * 4 + 4,
             index = (uint)get_group_id(0) % groups;
  const Part part = {(uint)get_group_id(0) / groups, index, min(index * size, count), min((index + 1) * size, count)};
  return part;
}

// For filters of very many blocks, each work-group first sums one part of them. It writes the part's mass, sum of
// squared weights and largest exponent, so that the groups of `plan` need not each read every block.
GROUP_KERNEL subtotal(const uint particles, const uint parts, global real* restrict blocks,
                      global ulong4* restrict subtotals SLICE_ARGUMENT(const real least)) {
  local ulong scratch[SCRATCH_SIZE];
  const Part part = own_part(parts, parts, particles);
  const BlockRows rows = block_rows(blocks, part.filter, particles);
  Totals totals = {largest_exponent(rows, particles, scratch), 0, 0};
#if SLICED
  totals.largest = larger(totals.largest, least);
#endif
  ulong unused = 0;
  add_blocks(&totals, &unused, rows, part.first + 4 * item_id(), part.last, 4 * GROUP, 0, particles);
  group_sum_before(totals.mass, &totals.mass, scratch);
  group_sum_before(totals.squares, &totals.squares, scratch);
  if (item_id() == 0) subtotals[get_group_id(0)] = (ulong4)(totals.mass, totals.squares, as_word(totals.largest), 0);
}

// Records the previous tick, and works out where each block's children lie if `tick` resamples. `subtotals` may be
// null. If `tile_size` is 0, the kernels of schemes.cl count the children instead.
GROUP_KERNEL plan(const uint tick, SCRIPT_ARGUMENTS, const uint children, const uint tile_size, const uint stratified,
                  const uint parts, global real* restrict blocks, global const ulong4* restrict subtotals,
                  global ulong2* restrict plans,
                  global uint* restrict first_blocks SLICE_ARGUMENT(const ulong4 others)) {
  local ulong scratch[SCRATCH_SIZE];
  const Part part = own_part(parts, parts + 1, particles);
  const Script script = OPEN_SCRIPT(part.filter, 0);
  const BlockRows rows = block_rows(blocks, part.filter, particles);
  const bool faulted = script.status[STATUS_FAULT_PARTICLE] != NO_PARTICLE, more = tick < script.tick_count;
  const real threshold = more ? script.thresholds[tick] : 0;
  const ulong random_bits = more ? grid_bits(&script, tick) : 0;
  // One extra group records the last tick, so that this work runs beside the parts' planning and not after it.
  const bool concludes = part.index == parts;

  Totals totals = {0, 0, 0};
  ulong before = 0;
  if (subtotals != 0) {
    for (uint other = item_id(); other < parts; other += GROUP) {
      const ulong4 sums = subtotals[part.filter * parts + other];
      totals.mass += sums.x, totals.squares += sums.y, before += other < part.index ? sums.x : 0;
    }
    totals.largest = REAL(as_float, as_double)((word)subtotals[part.filter * parts].z);
  } else {
    totals.largest = largest_exponent(rows, particles, scratch);
    add_blocks(&totals, &before, rows, 4 * item_id(), blocks_of(particles), 4 * GROUP, part.first, particles);
  }
  group_sum_before(totals.mass, &totals.mass, scratch);
  group_sum_before(totals.squares, &totals.squares, scratch);
  group_sum_before(before, &before, scratch);
#if SLICED  // `others`: the other slices' mass and squares, the mass before this slice, and its first index
  totals.mass += others.x, totals.squares += others.y, before += others.z;
#endif

  const bool alive = !faulted && totals.mass != 0, resamples = alive && resamples_before(threshold, totals, particles);
  if (resamples && !concludes) {
    const Grid grid = make_grid(totals.mass, children);
    const ulong offset = tile_size != 0 ? grid_offset(grid, random_bits, stratified) : 0;
    for (uint round = part.first; round < part.last; round += GROUP) {
      const uint b = round + item_id();
      const ulong total = b < part.last ? aligned(rows.totals[b], particles) : 0;
      const uint depth = b < part.last ? block_depth(rows.exponents[b], totals.largest) : 0;
      const ulong mass = block_mass(total, depth, particles);
      ulong all;
      const ulong own_start = before + group_sum_before(mass, &all, scratch);
      before += all;
      uint begin = 0, end = 0;
      if (b < part.last) {
        global ulong2* own = plans + (ulong)part.filter * (blocks_of(particles) + 1) + b;
        const ulong start = grid_position(grid, own_start) + offset,
                    next = grid_position(grid, own_start + mass) + offset;
        own[0] = (ulong2)(start, block_slope(grid, total, depth, particles));
        if (b + 1 == blocks_of(particles)) own[1] = (ulong2)(next, 0);
        begin = children_below(start, random_bits, grid.fraction_bits, stratified);
        end = children_below(next, random_bits, grid.fraction_bits, stratified);
#if SLICED  // children of remote parents go to the end blocks until adopt_remote_parents() corrects them
        begin = b == 0 ? 0 : within_slice(begin, (uint)others.w, particles);
        end = b + 1 == blocks_of(particles) ? particles : within_slice(end, (uint)others.w, particles);
#endif
      }
      if (tile_size != 0) claim_tiles(first_blocks, part.filter, b, begin, end, tile_size, particles);
    }
  }

  if (concludes && item_id() == 0) conclude_tick(&script, tick, totals, alive, resamples);
}
