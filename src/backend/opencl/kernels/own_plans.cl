// For filters of few enough blocks, every work-group adds them all up and plans its own tile, which saves a launch.
// It computes exactly what plan.cl does.
//
// A group cannot read a status that another group writes in the same launch. So a fault or a collapse is signalled
// through the blocks: an exponent of +infinity makes the total mass 0.

#if OWN_PLANS
// The consecutive blocks that one work-item sums, with the mass before them and their own mass.
typedef struct {
  uint first, last;
  ulong before, mass;
} Share;

typedef struct {
  ulong2 plans[GROUP + 1];
  ulong before;      // the mass before `first`
  uint first, last;  // a range of blocks that includes all the tile's parents
  uint low, high;    // the blocks of the parents of the tile's first and last children
} OwnPlans;

INLINE Totals add_shares(Share* share, BlockRows rows, bool with_squares, uint particles, local ulong* scratch) {
  const uint size = (blocks_of(particles) - 1) / GROUP / 4 * 4 + 4;
  share->first = min(item_id() * size, blocks_of(particles));
  share->last = min(share->first + size, blocks_of(particles));
  Totals totals = {largest_exponent(rows, particles, scratch), 0, 0};
  ulong unused = 0;
  if (with_squares) {
    add_blocks(&totals, &unused, rows, share->first, share->last, 4, 0, particles);
    group_sum_before(totals.squares, &totals.squares, scratch);
  } else {
    add_blocks(&totals, &unused, rows, share->first, share->last, 4, 0, particles);
    totals.squares = 0;
  }
  share->mass = totals.mass;
  share->before = group_sum_before(share->mass, &totals.mass, scratch);
  return totals;
}

INLINE void plan_and_mark(local uint* marks, uint tile_start, Parents from, BlockRows rows, Totals totals, Share share,
                          local OwnPlans* own, local ulong* scratch) {
  const uint particles = from.particles, tile_last = min(tile_start + TILE, particles) - 1;
  const Grid grid = make_grid(totals.mass, particles);
  const ulong offset = grid_offset(grid, from.grid_bits, STRATIFIED);
#define CHILDREN_BELOW(position) children_below(position, from.grid_bits, grid.fraction_bits, STRATIFIED)
  uint begin = CHILDREN_BELOW(grid_position(grid, share.before) + offset);
  uint end = CHILDREN_BELOW(grid_position(grid, share.before + share.mass) + offset);
  if (begin <= tile_start && tile_start < end) own->first = share.first, own->before = share.before;
  if (begin <= tile_last && tile_last < end) own->last = share.last, own->high = NO_PARTICLE;
  local_barrier();

  // The loop runs once, unless the tile's parents are very far apart.
  ulong before = own->before;
  for (uint round = own->first;; round += GROUP) {
    const uint b = round + item_id();
    const bool planned = b < own->last;
    const ulong total = planned ? aligned(rows.totals[b], particles) : 0;
    const uint depth = planned ? block_depth(rows.exponents[b], totals.largest) : 0;
    const ulong mass = block_mass(total, depth, particles);
    ulong all;
    const ulong own_start = before + group_sum_before(mass, &all, scratch);
    before += all;
    if (planned) {
      const ulong start = grid_position(grid, own_start) + offset,
                  next = grid_position(grid, own_start + mass) + offset;
      own->plans[item_id()] = (ulong2)(start, block_slope(grid, total, depth, particles));
      if (b + 1 == min(own->last, round + GROUP)) own->plans[item_id() + 1] = (ulong2)(next, 0);
      begin = CHILDREN_BELOW(start), end = CHILDREN_BELOW(next);
      if (begin <= tile_start && tile_start < end) own->low = b;
      if (begin <= tile_last && tile_last < end) own->high = b;
    }
    local_barrier();
    from.first_planned = round;
    const uint high = own->high;
    mark_tile(marks, tile_start, from, max(own->low, round), min(high, round + GROUP - 1));
    if (high != NO_PARTICLE) return;
    local_barrier();
  }
}
#endif
