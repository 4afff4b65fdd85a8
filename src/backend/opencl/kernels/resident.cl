// Many ticks of small filters in one launch: a work-group holds a whole filter, and its weights stay in registers.
// It computes exactly what advance.cl and plan.cl do.

#define TILE_BLOCKS (TILE / BLOCK_SIZE)

// Each tick has a little serial work: drawing the resampler's random offset and writing the record. That is done for
// this many ticks at once, with one work-item for each tick.
#define ROUND 32

typedef struct {
  real exponents[TILE_BLOCKS], squares[TILE_BLOCKS];
  ulong totals[TILE_BLOCKS];  // as aligned sums: see weights.inl
} Exchange;

typedef struct {
  Totals totals;
  real increment;
  uint resampled;
} Pending;

#if SHUFFLE && TILE_BLOCKS <= 32
#define BLOCK_LANES (TILE_BLOCKS <= 1 ? 1 : WARPS(32 * TILE_BLOCKS))
DEFINE_SCAN(warp_mass_before, ulong, PLUS, 0, BLOCK_LANES)

// Sums the filter's blocks, with one lane of a warp for each. Also sets `before` to the mass of the blocks before
// `own_block`.
INLINE Totals add_up(local const Exchange* shared, uint own_block, ulong* before, bool with_squares, uint particles) {
  const uint lane = item_id() % BLOCK_LANES, b = min(lane, (uint)TILE_BLOCKS - 1);
  const real exponent = lane < TILE_BLOCKS ? shared->exponents[b] : -INFINITY;
  Totals totals = {exponent, 0, 0};
  BUTTERFLY(real, larger, totals.largest, BLOCK_LANES);
  const uint depth = block_depth(exponent, totals.largest);
  *before = from_ulong(warp_mass_before(block_mass(shared->totals[b], depth, particles), &totals.mass, 0), own_block);
  if (!with_squares) return totals;
  totals.squares = block_squares(shared->squares[b], depth, particles);
  BUTTERFLY(ulong, PLUS, totals.squares, BLOCK_LANES);
  return totals;
}
#else
INLINE Totals add_up(local const Exchange* shared, uint own_block, ulong* before, bool with_squares, uint particles) {
  Totals totals = {-INFINITY, 0, 0};
  for (uint b = 0; b < TILE_BLOCKS; ++b) totals.largest = larger(shared->exponents[b], totals.largest);
  for (uint b = 0; b < TILE_BLOCKS; ++b) {
    const uint depth = block_depth(shared->exponents[b], totals.largest);
    if (b == own_block) *before = totals.mass;
    totals.mass += block_mass(shared->totals[b], depth, particles);
    if (with_squares) totals.squares += block_squares(shared->squares[b], depth, particles);
  }
  return totals;
}
#endif

// Writes the records of `count` ticks from `first_tick`, and adds their increments to log Z.
INLINE void conclude_round(const Script* script, local Pending* pending, uint first_tick, uint count) {
  local_barrier();
  for (uint k = item_id(); k < count; k += GROUP) {
    pending[k].increment = conclude(script, first_tick + k, pending[k].totals, pending[k].resampled);
  }
  local_barrier();
  if (item_id() != 0) return;
  WideSum log_z = load_log_z(script);
  for (uint k = 0; k < count; ++k) log_z = wide_add(log_z, pending[k].increment);
  store_log_z(script, log_z);
}

GROUP_KERNEL resident(const uint first_tick, const uint last_tick, SCRIPT_ARGUMENTS,
                        COLUMN_BUFFERS(/* they swap roles at each tick */), TICK_ARGUMENTS) {
  local uint marks[TILE] __attribute__((aligned(16)));
  local ulong scratch[SCRATCH_SIZE], bits[ROUND];
  local Exchange exchanges[2];  // ticks use these alternately, as one that does not resample has only one barrier
  local Pending pending[ROUND];
  local uint faulted[2];
#if COUNTED
  local int points[POINT_PLACES];
  local uint last_spacings[ROUND];
#endif
  const Script script = OPEN_SCRIPT((uint)get_group_id(0), FILTER_VALUES);
  const uint first = item_id() * ITEMS, own_block = first / BLOCK_SIZE;
  const bool present = in_blocks(first, particles), leader = item_id() == 0;
  global real* own_log_weights = log_weights + (ulong)script.filter * blocks_of(particles) * BLOCK_SIZE + first;
  if (script.status[STATUS_HALT] != RUNNING) return;  // the whole group returns together

  real log_weight[ITEMS];
  if (present) load_reals(log_weight, own_log_weights, ITEMS);
  clear_padding(log_weight, first, particles);
  if (leader) faulted[0] = faulted[1] = 0, script.tally[TALLY_SHIFT] = 0;
  local_barrier();

  bool resamples = false;
  for (uint tick = first_tick;; ++tick) {
    // Sum the weights that the last tick left. The buffers have been swapped, so `from` holds that tick's columns.
    const uint done = tick - first_tick;
    const Context last = make_context(&script, done > 0 ? tick - 1 : tick, 0, filter_work, sizes);
    real weights[ITEMS], monitored[ITEMS];
    word sums[ITEMS];
    if (done > 0) load_monitored(monitored, 0, &script, tick - 1, &last, from_even, from_odd, first);
    const BlockWeights block = quantise(log_weight, weights, sums, particles, scratch);
    if (done > 0) {
      store_partials(&script, tick - 1, done - 1, &last, from_even, from_odd, partials, first, block, weights,
                     monitored, scratch);
    }
    local Exchange* shared = exchanges + tick % 2;
    if (first % BLOCK_SIZE == 0) {
      shared->exponents[own_block] = block.exponent, shared->squares[own_block] = block.squares;
      shared->totals[own_block] = aligned(block.total, particles);
    }
    if (done % ROUND == 0) {
      for (uint k = item_id(); k < min((uint)ROUND, last_tick - tick); k += GROUP) {
        bits[k] = grid_bits(&script, tick + k);
#if COUNTED
        last_spacings[k] = MULTINOMIAL ? last_spacing(&script, tick + k) : 0;
#endif
      }
    }
    const real threshold = tick < last_tick ? script.thresholds[tick] : 0;
    clear_marks(marks);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    ulong before = 0;
    const bool with_squares = (threshold > 0 && threshold < 1) || (item_id() < 32 && script.recording);
    const Totals totals = add_up(shared, own_block, &before, with_squares, particles);
    const bool halts = faulted[tick % 2] || totals.mass == 0;
    if (leader && halts) halt(&script, tick, faulted[tick % 2]), script.status[STATUS_RESAMPLES] = resamples;
    if (done > 0) {
      const uint place = (done - 1) % ROUND;
      if (leader) pending[place].totals = totals, pending[place].resampled = resamples;
      if (halts || tick == last_tick || place == ROUND - 1)
        conclude_round(&script, pending, tick - 1 - place, place + !halts);
    }
    if (halts || tick == last_tick) return;

    uint parent[ITEMS];
    resamples = resamples_before(threshold, totals, particles);
    if (resamples) {
      const Grid grid = make_grid(totals.mass, particles);
      BlockPlan plan = plan_block(block, totals, grid, before, bits[done % ROUND], particles);
      word earlier = block.before;
#if COUNTED
      count_own_children(sums, aligned(block.total, particles), plan, grid_position(grid, totals.mass), &script, tick,
                         last_spacings[done % ROUND], points, scratch);
      earlier = latest_before((uint)sums[ITEMS - 1], scratch), plan.start = 0;
#endif
      mark_children(marks, 0, first, earlier, sums, ITEMS, plan, particles);
      local_barrier();
      parents_from_marks(parent, marks, scratch);
      FOR_ITEMS(k) log_weight[k] = 0;
    } else {
      own_parents(parent, first, particles);
      const real shift = log_mean_weight(totals.mass, totals.largest, particles);
      FOR_ITEMS(k) log_weight[k] -= shift;
      // The log weights are saved so that, if a check fails in this tick, the host can run the particle again.
      if (READS_LOG_WEIGHT && present) store_reals(own_log_weights, log_weight, ITEMS);
    }
    const Context context = make_context(&script, tick, done, filter_work, sizes);
    if (move_and_weigh(&script, tick, &context, PASS_STAGE_BUFFERS, parents, first, parent, log_weight)) {
      atomic_or(faulted + (tick + 1) % 2, 1u);
    } else if (tick + 1 == last_tick && present) {
      store_reals(own_log_weights, log_weight, ITEMS);
    }

    global real* const written[2] = {to_even, to_odd};
    to_even = (global real*)from_even, to_odd = (global real*)from_odd;
    from_even = written[0], from_odd = written[1];
  }
}
