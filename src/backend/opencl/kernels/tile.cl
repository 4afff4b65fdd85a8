// A tick for one work-group's tile of particles: the parts that the large and the resident kernel share.
// The generated code comes before this file: run_stage(), monitor_count() and monitored_column().

#define TICK_ARGUMENTS                                                                         \
  global const real *restrict tables, global real *history, global real *restrict log_weights, \
      global uint *restrict parents, global Moments *restrict partials,                       \
      global const real *restrict filter_work, const ulong4 sizes

// What a stage needs to run one tick. `slot` counts the ticks since filter_work.cl last ran. `sizes` holds the
// history's padded particles, its slots, the number of filter_work.cl's results for one filter and tick, and the
// number of neighbouring filters that use the same values of the history.
INLINE Context make_context(const Script* script, uint tick, uint slot, global const real* filter_work, ulong4 sizes) {
  const ulong padded = (ulong)blocks_of(script->particles) * BLOCK_SIZE;
  const ulong history_padded = sizes.x, slots = sizes.y;
  const uint sharers = (uint)sizes.w;
  const uint history_filter = sharers == 1 ? script->filter : script->filter / sharers;
  const uint history_filters = sharers == 1 ? script->filter_count : script->filter_count / sharers;
  const ulong row = (ulong)script->own[FILTER_DATA_SET] * script->tick_count + tick;
  const Context context = {script->filter_values,
                           script->row_values + row * ROW_VALUES,
                           script->row_values,
                           filter_work + ((ulong)slot * script->filter_count + script->filter) * sizes.z,
                           script->status + STATUS_FAULT_PARTICLE,
                           script->filter * padded,
                           script->filter_count * padded,
                           history_filter * history_padded,
                           history_filters * history_padded,
                           slots * history_filters * history_padded,
                           filter_key(script),
                           tick_field(script, tick, TICK_STEP),
                           tick_field(script, tick, TICK_SITE),
                           script->particles - 1};
  return context;
}

// Resampling has three parts: clear the marks; after a barrier, each parent marks its first child in the tile; after
// another, a running maximum hands the marks on to the other children.
INLINE void clear_marks(local uint* marks) {
#if ITEMS % 4 == 0
  UNROLLED for (uint k = 0; k < ITEMS / 4; ++k)((local uint4*)marks)[k * GROUP + item_id()] = 0;
#else
  FOR_ITEMS(k) marks[k * GROUP + item_id()] = 0;
#endif
}

typedef struct {
  ulong start, slope, next_start, grid_bits;
} BlockPlan;

// Works out the positions that one block's parents cover in resampling. `before` is the mass of all earlier blocks.
INLINE BlockPlan plan_block(BlockWeights block, Totals totals, Grid grid, ulong before, ulong bits, uint particles) {
  const ulong offset = COUNTED ? 0 : grid_offset(grid, bits, STRATIFIED), total = aligned(block.total, particles);
  const uint depth = block_depth(block.exponent, totals.largest);
  const BlockPlan plan = {grid_position(grid, before) + offset, block_slope(grid, total, depth, particles),
                          grid_position(grid, before + block_mass(total, depth, particles)) + offset, bits};
  return plan;
}

// Counts the children of a parent and of all before it, up to `limit`, from its running sum. The host defines
// STRATIFIED and COUNTED as 0 or 1. If COUNTED, `sum` and `plan` hold the counts and child_offsets of counts.cl
// instead.
INLINE uint children_until(word sum, BlockPlan plan, uint limit, uint particles) {
  const uint fraction = fraction_bits(particles);
  if (COUNTED) return min((uint)plan.start + (uint)sum, limit);
  if (STRATIFIED) {
    const ulong position = position_through(aligned(sum, particles), plan.start, plan.slope, plan.next_start);
    return min(children_below(position, plan.grid_bits, fraction, true), limit);
  }
  return children_through(aligned(sum, particles), plan.start, plan.slope,
                          min((uint)(plan.next_start >> fraction), limit), fraction);
}

// Writes the index of each of `count` parents at its first child in the tile. `sums` are the parents' running sums, and
// `before` is the running sum before the first.
INLINE void mark_children(local uint* marks, uint tile_start, uint first_parent, word before, const word* sums,
                          const uint count, BlockPlan plan, uint particles) {
  uint begin = max(children_until(before, plan, tile_start + TILE, particles), tile_start);
  UNROLLED for (uint k = 0; k < count; ++k) {
    const uint end = children_until(sums[k], plan, tile_start + TILE, particles);
    if (end > begin) marks[begin - tile_start] = first_parent + k;
    begin = max(begin, end);
  }
}

INLINE void parents_from_marks(uint* parent, local const uint* marks, local ulong* scratch) {
#if ITEMS % 4 == 0
  UNROLLED for (uint k = 0; k < ITEMS; k += 4) {
    const uint4 four = ((local const uint4*)marks)[(item_id() * ITEMS + k) / 4];
    parent[k] = four.x, parent[k + 1] = four.y, parent[k + 2] = four.z, parent[k + 3] = four.w;
  }
#else
  FOR_ITEMS(k) parent[k] = marks[item_id() * ITEMS + k];
#endif
  uint latest = 0;
  FOR_ITEMS(k) parent[k] = latest = max(latest, parent[k]);
  const uint earlier = latest_before(latest, scratch);
  FOR_ITEMS(k) parent[k] = max(parent[k], earlier);
}

// The parents in a tick that does not resample. Padding copies the last particle, so that it computes on valid numbers.
INLINE void own_parents(uint* parent, uint first, uint particles) {
  FOR_ITEMS(k) parent[k] = min(first + k, particles - 1);
}

// Runs the tick's stage on a work-item's particles, and returns whether one failed a check.
INLINE bool move_and_weigh(const Script* script, uint tick, const Context* c, STAGE_BUFFERS, global uint* parents,
                           uint first, const uint* parent, real* log_weight) {
  const uint stage = tick_field(script, tick, TICK_STAGE), flags = tick_field(script, tick, TICK_FLAGS);
  bool failed = false;
  if (in_blocks(first, script->particles)) {
    if (flags & STORES_PARENTS) store_uints(parents + c->filter_start + first, parent, ITEMS);
#if UNROLL_RUNS
#pragma unroll
#else
#pragma unroll 1
#endif
    for (uint k = 0; k < ITEMS; k += RUN) {
      if (RUN < ITEMS && !UNROLL_RUNS && first + k >= script->particles) break;
      const uint faults = run_stage(stage, c, PASS_STAGE_BUFFERS, first + k, parent + k, log_weight + k);
      if (faults == 0) continue;
      const uint lane = 31 - clz(faults & -faults);
      if (first + k + lane >= script->particles) continue;
      uint its_parent = 0;
#pragma unroll
      for (uint j = 0; j < RUN; ++j) its_parent = max(its_parent, (SLICED ? j == lane : j <= lane) ? parent[k + j] : 0);
      // The two minima belong to the same particle, since parents are in the same order as their children.
      atomic_min(script->status + STATUS_FAULT_PARTICLE, first + k + lane);
      atomic_min(script->status + STATUS_FAULT_PARENT, its_parent);
      failed = true;
    }
  }
  clear_padding(log_weight, first, script->particles);
  return failed;
}

// Reads what the stage wrote to its monitored column number `monitor`. It does nothing if there is no such column, or
// if no records are wanted.
INLINE void load_monitored(real* x, uint monitor, const Script* script, uint tick, const Context* c,
                           global const real* to_even, global const real* to_odd, uint first) {
#if MONITORS > 0
  const uint stage = tick_field(script, tick, TICK_STAGE);
  if (!script->recording || monitor >= monitor_count(stage) || !in_blocks(first, script->particles)) return;
  load_reals(x, TO(monitored_column(stage, monitor)) + first, ITEMS);
#endif
}

// Each block's weighted moments about its own mean, which keeps their digits however far that is from 0. `x` has the
// first monitor's values, so that their load can go out before the weights are summed.
INLINE void store_partials(const Script* script, uint tick, uint slot, const Context* c, global const real* to_even,
                           global const real* to_odd, global Moments* partials, uint first, BlockWeights block,
                           const real* weights, real* x, local ulong* scratch) {
#if MONITORS > 0
  if (!script->recording) return;
  const uint blocks = blocks_of(script->particles), stage = tick_field(script, tick, TICK_STAGE);
  const bool present = in_blocks(first, script->particles);
  const ulong first_job = ((ulong)slot * script->filter_count + script->filter) * MONITORS;
  const real weight = (real)aligned(block.total, script->particles) * REAL(0x1p-55f, 0x1p-55);
  const real scale = weight > 0 ? REAL(native_recip(weight), 1 / weight) : 0;  // a centre need only be near the mean
  for (uint monitor = 0; monitor < monitor_count(stage); ++monitor) {
    real terms[ITEMS], squares[ITEMS];
    FOR_ITEMS(k) x[k] = weights[k] > 0 ? x[k] : 0, terms[k] = weights[k] * x[k];
    const real centre = block_sum_of(terms, scratch) * scale;
    FOR_ITEMS(k) terms[k] = weights[k] * (x[k] - centre), squares[k] = terms[k] * (x[k] - centre);
    if (monitor + 1 < MONITORS) load_monitored(x, monitor + 1, script, tick, c, to_even, to_odd, first);
    const real first_moment = block_sum_of(terms, scratch), second_moment = block_sum_of(squares, scratch);
    if (present && first % BLOCK_SIZE == 0) {
      partials[(first_job + monitor) * blocks + first / BLOCK_SIZE] =
          block_moments(block.exponent, weight, centre, first_moment, second_moment);
    }
  }
#endif
}
