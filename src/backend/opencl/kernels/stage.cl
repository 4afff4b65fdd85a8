// What a generated stage is given. The host defines RUN, the neighbouring particles that one call moves.

// A buffer may be limited to a quarter of the device's memory, so even and odd columns lie in two.
#define COLUMN_BUFFERS(only)                                                                      \
  global const real *only from_even, global const real *only from_odd, global real *only to_even, \
      global real *only to_odd
#define STAGE_BUFFERS COLUMN_BUFFERS(), global const real *tables, global real *history
#define PASS_STAGE_BUFFERS from_even, from_odd, to_even, to_odd, tables, history

typedef struct {
  global const real* filter_values;
  global const real* row_values;
  global const real* all_row_values;
  global const real* filter_work;  // the results of filter_work.cl for this filter and tick
  global uint* first_fault;
  ulong filter_start, column_stride;
  ulong history_start, slot_stride, history_column_stride;
  uint2 key;
  uint step, site, last_particle;
#if SLICED
  uint origin, remote_count;
  global const real* remote_parents;
#endif
} Context;

// Hides how a column's address was computed. Otherwise NVIDIA's compiler repeats that 64-bit addition for each parent.
// A costly stage skips this, since it needs the registers more.
INLINE global const real* opaque_address(global const real* column) {
#if PTX && LIGHT_STAGES
  ulong address = (ulong)column;
  __asm__("" : "+l"(address));
  column = (global const real*)address;
#endif
  return column;
}

#define COLUMN_START(column) ((column) / 2 * c->column_stride + c->filter_start)
#define FROM(column) opaque_address(((column) % 2 ? from_odd : from_even) + COLUMN_START(column))
#define TO(column) (((column) % 2 ? to_odd : to_even) + COLUMN_START(column))
#define HISTORY(column, slot) \
  (history + (column)*c->history_column_stride + (uint)(slot)*c->slot_stride + c->history_start)
// Points to a loop's table of values for each pass. The table's offset is at index `place` of the tick's row values:
// see backend/common/row_values.hpp.
#define PASS_TABLE(place) \
  (c->all_row_values + ((ulong)(uint)c->row_values[place] * START_RADIX + (uint)c->row_values[(place) + 1]))
#define RANDOM_BLOCK(particle, site_number, iteration) \
  random_block(c->key, particle, c->step, c->site | (site_number), iteration)

// Turns one Philox block into draws. Each pair is normal if its bit in `normal` is set, and otherwise uniform. In a
// long stage this function is not inlined, which shortens the build and costs little.
#if LONG_STAGES
NEVER_INLINE
#else
INLINE
#endif
REAL(float4, double2) draw_block(uint2 key, uint particle, uint step, uint site, uint iteration, uint normal) {
  const uint4 words = random_block(key, particle, step, site, iteration);
  const real2 first = normal & 1 ? normal_pair(words, 0) : uniform_pair(words, 0);
  return REAL((float4)(first, normal & 2 ? normal_pair(words, 1) : uniform_pair(words, 1)), first);
}
#define DRAW_BLOCK(name, particle, site_number, iteration, normal) \
  const REAL(float4, double2) name = draw_block(c->key, particle, c->step, c->site | (site_number), iteration, normal)

// Stores one value for each of RUN particles in the history. Padding is not stored, since the history may hold more
// particles than this filter.
INLINE void keep_run(const Context* c, global real* slot, uint first, const real* values) {
  if (first + RUN - 1 <= c->last_particle) {
    store_reals(slot + first, values, RUN);
    return;
  }
#pragma unroll
  for (uint j = 0; j < RUN; ++j) {
    if (first + j <= c->last_particle) slot[first + j] = values[j];
  }
}

// NVIDIA's compiler takes a loop with an atomic or a volatile read for one that waits on other work-items. It then lets
// those that have left the loop run on without the rest, and a warp that is split in this way stays split. A fence and a
// plain read avoid that.
INLINE uint latest_value(global uint* place) {
#if PTX
  uint value;
  __asm__ volatile("membar.gl; ld.global.u32 %0, [%1];" : "=r"(value) : "l"((ulong)place));
  return value;
#else
  return atomic_min(place, NO_PARTICLE);
#endif
}

// Whether an earlier particle has failed a check, so that this one may leave its loop. Otherwise every particle might
// run to the limit on passes. It looks only once in 1,024 passes.
INLINE bool abandoned(global uint* first_fault, uint first, uint pass) {
  return pass % 1024 == 0 && latest_value(first_fault) < first;
}

// A stage reads the columns of `parent[0..RUN)`, writes those of the particles from `first`, and adds to `log_weight`.
// It returns a bit for each particle that failed a check.
#define STAGE_ARGUMENTS const Context *c, STAGE_BUFFERS, const uint first, const uint *parent, real *log_weight
#define PASS_STAGE_ARGUMENTS c, PASS_STAGE_BUFFERS, first, parent, log_weight

// Copies a range of columns unchanged from the parents. It loads several before storing any, to overlap the loads.
INLINE void copy_columns(STAGE_ARGUMENTS, const uint first_column, const uint end_column) {
#pragma unroll 1
  for (uint start = first_column; start < end_column; start += 8) {
    real values[8][RUN];
#pragma unroll
    for (uint k = 0; k < 8; ++k) {
#pragma unroll
      for (uint j = 0; j < RUN; ++j) values[k][j] = PARENT(min(start + k, end_column - 1), parent[j]);
    }
#pragma unroll
    for (uint k = 0; k < 8; ++k) store_reals(TO(min(start + k, end_column - 1)) + first, values[k], RUN);
  }
}
