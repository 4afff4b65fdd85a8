// One tick of filters too large for a work-group: resample, move and weigh, so that a state is read and written once.
// The host defines OWN_PLANS as 1 if each group plans for itself (own_plans.cl), or 0 if plan.cl runs between ticks.

#if OWN_PLANS
#define PLAN_ARGUMENTS global const real* restrict from_blocks
#else
#define PLAN_ARGUMENTS global const ulong2 *restrict plans, global const uint *restrict first_blocks
#endif

// NVIDIA's compiler heeds a limit on registers only in a kernel that requires no size.
#ifdef LIMITS_REGISTERS
#define ADVANCE_KERNEL kernel void
#else
#define ADVANCE_KERNEL GROUP_KERNEL
#endif

ADVANCE_KERNEL advance(const uint tick, const uint slot, SCRIPT_ARGUMENTS, COLUMN_BUFFERS(restrict), TICK_ARGUMENTS,
                       global const word* restrict from_sums, global word* restrict to_sums,
                       global real* restrict blocks,
                       PLAN_ARGUMENTS SLICE_ARGUMENT(const uint4 slice)
                           SLICE_ARGUMENT(global const real* restrict remote_parents)
                           SLICE_ARGUMENT(global const uint* restrict remote_ends)) {
  local uint marks[TILE] __attribute__((aligned(16)));
  local ulong scratch[SCRATCH_SIZE];
  // Work-groups take the tiles in rising and falling order on alternate ticks, so that a tick starts with what the last
  // one left in the cache. A stage with a loop of no fixed count needs rising order: see abandoned().
  const Place place = own_place(ALTERNATES && tick % 2 == 0);
  const uint filter = place.filter, tile_start = place.index * TILE;
  const uint first = tile_start + item_id() * ITEMS;
  const Script script = OPEN_SCRIPT(filter, FILTER_VALUES);
  const BlockRows to_rows = block_rows(blocks, filter, particles);
  const uint flags = tick_field(&script, tick, TICK_FLAGS);
  Context context = make_context(&script, tick, slot, filter_work, sizes);
#if SLICED
  context.origin = slice.x, context.remote_count = slice.y, context.remote_parents = remote_parents;
#endif
  const bool present = in_blocks(first, particles);

#if OWN_PLANS
  local OwnPlans own;
  const BlockRows from_rows = block_rows((global real*)from_blocks, filter, particles);
  const Parents from = {own.plans, 0, from_sums + context.filter_start, grid_bits(&script, tick), particles};
  const real threshold = script.thresholds[tick];
  const bool concludes = tile_start >= particles;  // an extra group, which records the previous tick
  Share share;
  const Totals totals =
      add_shares(&share, from_rows, concludes || (threshold > 0 && threshold < 1), particles, scratch);
  const bool alive = totals.mass != 0 && script.own[FILTER_LIVE];
  const bool resamples = alive && resamples_before(threshold, totals, particles);
  if (concludes && item_id() == 0) conclude_tick(&script, tick, totals, alive, resamples);
  if (!concludes && !alive && item_id() == 0) to_rows.exponents[tile_start / BLOCK_SIZE] = INFINITY;
  if (concludes || !alive) return;  // the whole group returns together
#else
  global const uint* own_blocks = first_blocks + (filter * ((particles - 1) / TILE + 2) + place.index);
  const uint low = own_blocks[0], high = own_blocks[1];
  const bool resamples = script.status[STATUS_RESAMPLES];
  if (script.status[STATUS_HALT] != RUNNING) return;  // the whole group returns together
#endif

  uint parent[ITEMS];
  real log_weight[ITEMS];
  FOR_ITEMS(k) log_weight[k] = 0;
  if (resamples) {
    clear_marks(marks);
#if OWN_PLANS
    plan_and_mark(marks, tile_start, from, from_rows, totals, share, &own, scratch);
#else
    local_barrier();
    const Parents from = {plans + (ulong)filter * (blocks_of(particles) + 1), 0, from_sums + context.filter_start,
                          STRATIFIED ? grid_bits(&script, tick) : 0, ALL_SLICES(particles)};
    mark_tile(marks, ORIGIN(&context) + tile_start, from, low, high);
#endif
    local_barrier();
    parents_from_marks(parent, marks, scratch);
#if SLICED
    adopt_remote_parents(parent, first, particles, slice.zw, remote_ends, slice.y);
#endif
  } else if (present) {
    own_parents(parent, first, particles);
    load_reals(log_weight, log_weights + context.filter_start + first, ITEMS);
#if OWN_PLANS
    const real shift = log_mean_weight(totals.mass, totals.largest, particles);
#else
    const real shift = script.tally[TALLY_SHIFT];
#endif
    FOR_ITEMS(k) log_weight[k] -= shift;
  }

  const bool failed = move_and_weigh(&script, tick, &context, PASS_STAGE_BUFFERS, parents, first, parent, log_weight);
  // If a particle fails a check, the old log weights are kept, so that the host can run it again to report the error.
  if (present && !failed && (flags & STORES_LOG_WEIGHTS))
    store_reals(log_weights + context.filter_start + first, log_weight, ITEMS);
  if (OWN_PLANS && failed) FOR_ITEMS(k) log_weight[k] = INFINITY;

  real weights[ITEMS], monitored[ITEMS];
  word sums[ITEMS];
  load_monitored(monitored, 0, &script, tick, &context, to_even, to_odd, first);
  const BlockWeights block = quantise(log_weight, weights, sums, particles, scratch);
  if (present) store_block(block, sums, to_sums + context.filter_start, to_rows, first);
  store_partials(&script, tick, slot, &context, to_even, to_odd, partials, first, block, weights, monitored, scratch);
}
