// Many ticks of tiny filters in one launch. A filter takes LANES work-items, one for each particle, so that several
// filters share a work-group. It computes exactly what resident.cl does.
//
// Every work-item must reach each barrier. So those of a filter that has halted, or that lies past the last, go on as
// if they were past the filter's particles, where nothing is read or written.

#define FILTER_BARRIER() \
  if (LANES > 1) barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

// Finds a child's parent by bisection. `children_through` holds the cumulative numbers of children.
INLINE uint parent_of(uint child, local const uint* children_through) {
  uint parent = 0;
#pragma unroll
  for (uint step = LANES / 2; step > 0; step /= 2) parent += children_through[parent + step - 1] <= child ? step : 0;
  return parent;
}

GROUP_KERNEL packed_filters(const uint first_tick, const uint last_tick, SCRIPT_ARGUMENTS,
                            COLUMN_BUFFERS(/* they swap roles at each tick */), TICK_ARGUMENTS) {
  local ulong scratch[SCRATCH_SIZE];
  local uint ends[GROUP], faulted[GROUP / LANES];
  const uint lane = item_id() % LANES, place = item_id() / LANES, filter = get_group_id(0) * (GROUP / LANES) + place;
  const Script script = OPEN_SCRIPT(min(filter, filters - 1), FILTER_VALUES);
  global real* own_log_weight = log_weights + (ulong)script.filter * BLOCK_SIZE + lane;
  bool running = filter < filters && script.status[STATUS_HALT] == RUNNING, resamples = false;

  real log_weight = running && lane < particles ? *own_log_weight : -INFINITY;
  WideSum log_z = {0, 0, 0};
  if (lane == 0) faulted[place] = 0;
  if (lane == 0 && running) log_z = load_log_z(&script), script.tally[TALLY_SHIFT] = 0;

  for (uint tick = first_tick;; ++tick) {
    // Sum the weights that the last tick left. The buffers have been swapped, so `from` holds that tick's columns.
    FILTER_BARRIER();
    const uint done = tick - first_tick;
    real weight, monitored;
    word sum;
    const BlockWeights block = quantise(&log_weight, &weight, &sum, particles, scratch);
    const ulong total = aligned(block.total, particles);
    const Totals totals = {block.exponent, block_mass(total, 0, particles), block_squares(block.squares, 0, particles)};
    if (done > 0) {
      const Context last = make_context(&script, tick - 1, 0, filter_work, sizes);
      const uint first = running ? lane : BLOCK_SIZE;
      load_monitored(&monitored, 0, &script, tick - 1, &last, from_even, from_odd, first);
      store_partials(&script, tick - 1, done - 1, &last, from_even, from_odd, partials, first, block, &weight,
                     &monitored, scratch);
    }
    const bool halts = running && (faulted[place] || totals.mass == 0);
    if (running && lane == 0) {
      if (halts) halt(&script, tick, faulted[place]), script.status[STATUS_RESAMPLES] = resamples;
      if (!halts && done > 0) log_z = wide_add(log_z, conclude(&script, tick - 1, totals, resamples));
      if (halts || tick == last_tick) store_log_z(&script, log_z);
    }
    running &= !halts;
    if (tick == last_tick) return;

    uint parent = min(lane, particles - 1);
    resamples = running && resamples_before(script.thresholds[tick], totals, particles);
    if (LANES > 1 && resamples) {
      const Grid grid = make_grid(totals.mass, particles);
      const BlockPlan plan = plan_block(block, totals, grid, 0, grid_bits(&script, tick), particles);
      ends[item_id()] = children_until(sum, plan, particles, particles);
    }
    FILTER_BARRIER();
    if (resamples) {
      parent = parent_of(parent, ends + place * LANES), log_weight = 0;
    } else if (running) {
      log_weight -= log_mean_weight(totals.mass, totals.largest, particles);
      // The log weight is saved so that, if a check fails in this tick, the host can run the particle again.
      if (READS_LOG_WEIGHT) *own_log_weight = log_weight;
    }
    const Context context = make_context(&script, tick, done, filter_work, sizes);
    if (move_and_weigh(&script, tick, &context, PASS_STAGE_BUFFERS, parents, running ? lane : BLOCK_SIZE, &parent,
                       &log_weight)) {
      faulted[place] = 1;
    } else if (running && tick + 1 == last_tick) {
      *own_log_weight = log_weight;
    }

    global real* const written[2] = {to_even, to_odd};
    to_even = (global real*)from_even, to_odd = (global real*)from_odd;
    from_even = written[0], from_odd = written[1];
  }
}
