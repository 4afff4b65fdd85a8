// Scans and reductions over work-items. The host defines GROUP, the work-group's size, and ITEMS, the particles of one
// work-item: a power of two, such that a group holds whole blocks. Every work-item of a group must make each call.

#ifndef LANES  // the host defines it for packed.cl, whose blocks are shorter
#define LANES (BLOCK_SIZE / ITEMS)  // the work-items of a block
#endif
#define TILE (GROUP * ITEMS)        // the particles of a group
#define SHUFFLE (PTX && GROUP % 32 == 0)

#define GROUP_KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void

#if ITEMS <= 32
#define UNROLLED _Pragma("unroll")
#else
#define UNROLLED _Pragma("unroll 1")
#endif
#define FOR_ITEMS(k) UNROLLED for (uint k = 0; k < ITEMS; ++k)

INLINE uint item_id() { return (uint)get_local_id(0); }

// A work-group's filter, and its index among that filter's groups. With `down`, groups are numbered in reverse.
typedef struct {
  uint filter, index;
} Place;

INLINE uint group_in_order(uint axis, bool down) {
  return down ? (uint)get_num_groups(axis) - 1 - (uint)get_group_id(axis) : (uint)get_group_id(axis);
}
INLINE Place own_place(bool down) {
  const Place place = {group_in_order(1, down), group_in_order(0, down)};
  return place;
}

INLINE void local_barrier() { barrier(CLK_LOCAL_MEM_FENCE); }

#if SHUFFLE
#define SCRATCH_SIZE 32  // in ulongs
#define WARP_PART(width) ((width) < 32 ? (width) : 32)
#define WARPS(width) ((width) <= 64 ? 2 : (width) <= 128 ? 4 : (width) <= 256 ? 8 : (width) <= 512 ? 16 : 32)

#define DEFINE_SHUFFLES(name, instruction, bound)                                             \
  INLINE uint name##_uint(uint x, uint by) {                                                  \
    uint y;                                                                                   \
    __asm__ volatile(instruction " %0, %1, %2, " bound ", -1;" : "=r"(y) : "r"(x), "r"(by));  \
    return y;                                                                                 \
  }                                                                                           \
  INLINE ulong name##_ulong(ulong x, uint by) {                                               \
    return upsample(name##_uint((uint)(x >> 32), by), name##_uint((uint)x, by));              \
  }                                                                                           \
  INLINE word name##_word(word x, uint by) { return REAL(name##_uint, name##_ulong)(x, by); } \
  INLINE real name##_real(real x, uint by) { return REAL(as_float, as_double)(name##_word(as_word(x), by)); }
DEFINE_SHUFFLES(below, "shfl.sync.up.b32", "0")
DEFINE_SHUFFLES(across, "shfl.sync.bfly.b32", "31")
DEFINE_SHUFFLES(from, "shfl.sync.idx.b32", "31")

INLINE uint warp_ballot(uint vote) {
  uint votes;
  __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1; }" : "=r"(votes) : "r"(vote));
  return votes;
}

// One step of a warp's scan: adds x from the lane `by` below, if that lane is in the same segment of `width` lanes.
INLINE uint add_below(uint x, uint by, uint width) {
  __asm__ volatile("{ .reg .pred p; .reg .u32 y; shfl.sync.up.b32 y|p, %0, %1, %2, -1; @p add.u32 %0, %0, y; }"
                   : "+r"(x)
                   : "r"(by), "r"(32 - width << 8));
  return x;
}
#define ADDS_PLUS 1
#define ADDS_larger 0

#define BUTTERFLY(type, combine, x, width) \
  _Pragma("unroll") for (uint by = 1; by < (width); by *= 2) x = combine(x, across_##type(x, by))

#define DEFINE_BLOCK_REDUCTION(name, combine)                   \
  INLINE real name(real x, local ulong* scratch) {              \
    BUTTERFLY(real, combine, x, WARP_PART(LANES));              \
    if (LANES > 32) {                                           \
      local real* warps = (local real*)scratch;                 \
      const uint id = item_id();                                \
      if (id % 32 == 0) warps[id / 32] = x;                     \
      local_barrier();                                          \
      x = warps[id / LANES * WARPS(LANES) + id % WARPS(LANES)]; \
      BUTTERFLY(real, combine, x, WARPS(LANES));                \
      local_barrier();                                          \
    }                                                           \
    return x;                                                   \
  }

#define DEFINE_SCAN(name, type, combine, identity, width)                   \
  INLINE type name(type x, type* total, local ulong* scratch) {             \
    const uint id = item_id(), lane = id % WARP_PART(width);                \
    const type own = x;                                                     \
    _Pragma("unroll") for (uint by = 1; by < WARP_PART(width); by *= 2) {   \
      if (ADDS_##combine && sizeof(type) == 4) {                            \
        x = add_below(x, by, WARP_PART(width));                             \
        continue;                                                           \
      }                                                                     \
      const type other = below_##type(x, by);                               \
      if (lane >= by) x = combine(x, other);                                \
    }                                                                       \
    type before = ADDS_##combine ? x - own : below_##type(x, 1);            \
    if (!ADDS_##combine && lane == 0) before = identity;                    \
    if (width <= 32) {                                                      \
      *total = from_##type(x, id % 32 | (WARP_PART(width) - 1));            \
      return before;                                                        \
    }                                                                       \
    local type* warps = (local type*)scratch;                               \
    if (lane == 31) warps[id / 32] = x;                                     \
    local_barrier();                                                        \
    const uint warp = id % width / 32, seen = lane % WARPS(width);          \
    type all = seen < width / 32 ? warps[id / 32 - warp + seen] : identity; \
    type earlier = seen < warp ? all : identity;                            \
    BUTTERFLY(type, combine, all, WARPS(width));                            \
    BUTTERFLY(type, combine, earlier, WARPS(width));                        \
    local_barrier();                                                        \
    *total = all;                                                           \
    return combine(earlier, before);                                        \
  }
#else
#define SCRATCH_SIZE GROUP

#define DEFINE_BLOCK_REDUCTION(name, combine)                                                \
  INLINE real name(real x, local ulong* scratch) {                                           \
    local real* all = (local real*)scratch;                                                  \
    const uint id = item_id();                                                               \
    for (uint span = 1; span < LANES; span *= 4) {                                           \
      all[id] = x;                                                                           \
      local_barrier();                                                                       \
      x = combine(x, all[id ^ span]);                                                        \
      if (2 * span < LANES) x = combine(x, combine(all[id ^ 2 * span], all[id ^ 3 * span])); \
      local_barrier();                                                                       \
    }                                                                                        \
    return x;                                                                                \
  }

#define DEFINE_SCAN(name, type, combine, identity, width)                                  \
  INLINE type name(type x, type* total, local ulong* scratch) {                            \
    if (width == 1) {                                                                      \
      *total = x;                                                                          \
      return identity;                                                                     \
    }                                                                                      \
    local type* all = (local type*)scratch;                                                \
    const uint id = item_id(), lane = id % width;                                          \
    all[id] = x;                                                                           \
    local_barrier();                                                                       \
    for (uint span = 1; span < width; span *= 8) {                                         \
      for (uint k = 1; k < 8 && k * span <= lane; ++k) x = combine(x, all[id - k * span]); \
      local_barrier();                                                                     \
      all[id] = x;                                                                         \
      local_barrier();                                                                     \
    }                                                                                      \
    const type before = lane == 0 ? identity : all[id - 1];                                \
    *total = all[id - lane + width - 1];                                                   \
    local_barrier();                                                                       \
    return before;                                                                         \
  }
#endif

#define PLUS(a, b) ((a) + (b))

// A reduction gives every work-item its block's result, combined as one balanced tree whatever the sizes.
DEFINE_BLOCK_REDUCTION(block_max, larger)
DEFINE_BLOCK_REDUCTION(block_sum, PLUS)

// A scan returns the combination of the earlier work-items' values, and sets `total` to that of all.
DEFINE_SCAN(block_sum_before, word, PLUS, 0, LANES)
DEFINE_SCAN(group_count_before, uint, PLUS, 0, GROUP)
DEFINE_SCAN(group_sum_before, ulong, PLUS, 0, GROUP)
DEFINE_SCAN(group_fmax_before, real, larger, -INFINITY, GROUP)

// A scan that gives each work-item the last nonzero `mark` before it. A mark is a parent's index, so the last is also
// the largest.
#if SHUFFLE
INLINE uint latest_below(uint mark, uint lane) {
  const uint marked = warp_ballot(mark) & ((1u << lane) - 1), nearest = from_uint(mark, 31 - clz(marked));
  return marked != 0 ? nearest : 0;
}

INLINE uint latest_before(uint mark, local ulong* scratch) {
  const uint id = item_id(), lane = id % 32, in_warp = latest_below(mark, lane);
  if (GROUP == 32) return in_warp;
  local uint* warps = (local uint*)scratch;
  if (lane == 31) warps[id / 32] = max(in_warp, mark);
  local_barrier();
  const uint in_group = latest_below(lane < GROUP / 32 ? warps[lane] : 0, id / 32);
  local_barrier();
  return max(in_warp, in_group);
}
#else
DEFINE_SCAN(group_max_before, uint, max, 0, GROUP)

INLINE uint latest_before(uint mark, local ulong* scratch) {
  uint unused;
  return group_max_before(mark, &unused, scratch);
}
#endif

// Sums the ITEMS `terms` of every work-item of a block, and overwrites them. The terms are added in one balanced tree,
// so the result does not depend on ITEMS.
INLINE real block_sum_of(real* terms, local ulong* scratch) {
  UNROLLED for (uint span = 1; span < ITEMS; span *= 2) {
    UNROLLED for (uint k = 0; k < ITEMS; k += 2 * span) terms[k] += terms[k + span];
  }
  return block_sum(terms[0], scratch);
}

// Where a block's work-items lie in one warp, they need not wait for the rest of the group.
#define BLOCK_IN_WARP (SHUFFLE && LANES <= 32)
INLINE void block_barrier() {
#if BLOCK_IN_WARP
  __asm__ volatile("bar.warp.sync -1;" ::: "memory");
#else
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif
}

// Copies `count` consecutive values between a buffer and a private array, four at a time where it can.
#define DEFINE_TRANSFERS(type)                                                                 \
  INLINE void load_##type##s(type* to, global const type* from, const uint count) {            \
    UNROLLED for (uint k = 0; k + 4 <= count; k += 4) {                                        \
      const type##4 four = *(global const type##4 *)(from + k);                                \
      to[k] = four.x, to[k + 1] = four.y, to[k + 2] = four.z, to[k + 3] = four.w;              \
    }                                                                                          \
    UNROLLED for (uint k = count / 4 * 4; k < count; ++k) to[k] = from[k];                     \
  }                                                                                            \
  INLINE void store_##type##s(global type* to, const type* from, const uint count) {           \
    UNROLLED for (uint k = 0; k + 4 <= count; k += 4) {                                        \
      *(global type##4 *)(to + k) = (type##4)(from[k], from[k + 1], from[k + 2], from[k + 3]); \
    }                                                                                          \
    UNROLLED for (uint k = count / 4 * 4; k < count; ++k) to[k] = from[k];                     \
  }
DEFINE_TRANSFERS(real)
DEFINE_TRANSFERS(word)
DEFINE_TRANSFERS(uint)

// store_uints() for a whole block. Neighbouring lanes of a warp first swap half of their values, so that each store
// fills whole 32-byte sectors of memory.
INLINE void store_block_of_uints(global uint* to, const uint* from) {
#if SHUFFLE && ITEMS == 8
  const bool odd = item_id() % 2;
  uint pieces[2][4];
#pragma unroll
  for (uint k = 0; k < 4; ++k) {
    const uint traded = across_uint(odd ? from[k] : from[k + 4], 1);
    pieces[0][k] = odd ? traded : from[k], pieces[1][k] = odd ? from[k + 4] : traded;
  }
  store_uints(to - 4 * odd, pieces[0], 4);
  store_uints(to - 4 * odd + 8, pieces[1], 4);
#else
  store_uints(to, from, ITEMS);
#endif
}
