// Finds the parents of one tile's children. Each parent writes its index (a mark) at its first child, and a scan then
// passes the mark on to its other children.

#define CHUNK (ITEMS < 8 ? ITEMS : 8)  // parents that a work-item marks at a time

// A tile's parents usually lie in a few blocks. If they span this many or more, each child searches for its parent.
#define WIDEST_SPAN (4 * TILE / BLOCK_SIZE + 2)

typedef struct {
#if OWN_PLANS
  local const ulong2* plans;
#else
  global const ulong2* plans;
#endif
  uint first_planned;  // the block of plans[0]
  global const word* sums;
  ulong grid_bits;
  uint particles;
} Parents;

INLINE BlockPlan load_plan(Parents from, uint block) {
  const ulong2 own = from.plans[block - from.first_planned];
  const BlockPlan plan = {own.x, own.y, from.plans[block - from.first_planned + 1].x, from.grid_bits};
  return plan;
}

INLINE uint children_before_block(Parents from, uint block) {
  if (COUNTED) return (uint)from.plans[block].x;
  return children_below(from.plans[block - from.first_planned].x, from.grid_bits, fraction_bits(from.particles),
                        STRATIFIED);
}

INLINE uint search_parent(Parents from, uint child, uint low, uint high) {
  while (low < high) {
    const uint middle = (low + high + 1) / 2;
    if (children_before_block(from, middle) <= child) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  const BlockPlan plan = load_plan(from, low);
  uint parent = low * BLOCK_SIZE;
#pragma unroll 1
  for (uint step = BLOCK_SIZE / 2; step > 0; step /= 2) {
    const uint last = parent + step - 1;
    const word sum = COUNTED ? count_of(from.sums, last, (uint)(plan.next_start - plan.start)) : from.sums[last];
    if (children_until(sum, plan, from.particles, from.particles) <= child) parent += step;
  }
  return parent;
}

// Loads the 16-bit halves of a chunk's counts, and then of the count before the chunk.
INLINE void load_halves(uint* to, global const ushort* halves, uint parent) {
  uint pairs[CHUNK] = {halves[0]};
  load_uints(pairs, (global const uint*)halves, CHUNK / 2);
#pragma unroll
  for (uint k = 0; k < CHUNK; ++k) to[k] = pairs[k / 2] >> k % 2 * 16 & USHRT_MAX;
  to[CHUNK] = parent % BLOCK_SIZE == 0 ? 0 : halves[-1];
}

// Loads the running sums of CHUNK parents, and then the one before them. If COUNTED, it loads the low halves of their
// counts of children instead.
INLINE void load_chunk(word* to, global const word* sums, uint parent) {
  if (COUNTED) {
    uint halves[CHUNK + 1];
    load_halves(halves, low_halves(sums, parent), parent);
#pragma unroll
    for (uint k = 0; k <= CHUNK; ++k) to[k] = halves[k];
  } else {
    load_words(to, sums + parent, CHUNK);
    to[CHUNK] = parent % BLOCK_SIZE == 0 ? 0 : sums[parent - 1];
  }
}

INLINE void add_high_halves(word* to, global const word* sums, uint parent) {
  uint halves[CHUNK + 1];
  load_halves(halves, high_halves(sums, parent), parent);
#pragma unroll
  for (uint k = 0; k <= CHUNK; ++k) to[k] |= halves[k] << 16;
}

// For each parent in blocks `low` to `high`, writes its index in `marks` at its first child in the tile.
INLINE void mark_tile(local uint* marks, uint tile_start, Parents from, uint low, uint high) {
  if (high - low >= WIDEST_SPAN) {
    for (uint k = item_id(); k < TILE && tile_start + k < from.particles; k += GROUP) {
      if (OWN_PLANS && tile_start + k < children_before_block(from, low)) continue;  // an earlier call marked it
      marks[k] = search_parent(from, tile_start + k, low, high);
    }
    return;
  }
  // A group seldom covers all the parents with one chunk for each work-item, so each loads two chunks at once.
  const uint end = (high + 1) * BLOCK_SIZE;
  for (uint first = low * BLOCK_SIZE + item_id() * CHUNK; first < end; first += 2 * GROUP * CHUNK) {
    word own[2][CHUNK + 1];
    BlockPlan plan[2];
#pragma unroll
    for (uint round = 0; round < 2; ++round) {
      const uint parent = first + round * GROUP * CHUNK;
      if (parent >= end) continue;
      load_chunk(own[round], from.sums, parent);
      plan[round] = load_plan(from, parent / BLOCK_SIZE);
    }
#pragma unroll
    for (uint round = 0; round < 2; ++round) {
      const uint parent = first + round * GROUP * CHUNK;
      if (parent >= end) continue;
      if (COUNTED && has_high_halves((uint)(plan[round].next_start - plan[round].start))) {
        add_high_halves(own[round], from.sums, parent);
      }
      mark_children(marks, tile_start, parent, own[round][CHUNK], own[round], CHUNK, plan[round], from.particles);
    }
  }
}
