// Summing a filter's blocks, and updating its status, record and log Z from the totals.

// The largest exponent of a filter's blocks. Every group finds it for itself, which is quicker than one more launch.
INLINE real largest_exponent(BlockRows rows, uint particles, local ulong* scratch) {
  real largest = -INFINITY;
#pragma unroll 4
  for (uint b = 4 * item_id(); b < blocks_of(particles) / 4 * 4; b += 4 * GROUP) {
    const real4 four = *(global const real4*)(rows.exponents + b);
    largest = larger(larger(larger(four.x, four.y), larger(four.z, four.w)), largest);
  }
  for (uint b = blocks_of(particles) / 4 * 4; b < blocks_of(particles); ++b)
    largest = larger(rows.exponents[b], largest);
  group_fmax_before(largest, &largest, scratch);
  return largest;
}

// Adds the masses and squared weights of some blocks to `totals`. It takes four consecutive blocks at `first`, four
// more at `first` + `stride`, and so on up to `last`. It also adds to `before` the mass of each set of four that starts
// below `split`.
INLINE void add_blocks(Totals* totals, ulong* before, BlockRows rows, uint first, uint last, uint stride, uint split,
                       uint particles) {
#pragma unroll 2
  for (uint b = first; b < last; b += stride) {
    real exponents[4], squares[4];
    word own[4];
    load_reals(exponents, rows.exponents + b, 4);
    load_reals(squares, rows.squares + b, 4);
    load_words(own, rows.totals + b, 4);
    ulong mass = 0;
#pragma unroll
    for (uint k = 0; k < 4; ++k) {
      const uint depth = b + k < last ? block_depth(exponents[k], totals->largest) : 64;
      mass += block_mass(aligned(own[k], particles), depth, particles);
      totals->squares += block_squares(squares[k], depth, particles);
    }
    totals->mass += mass, *before += b < split ? mass : 0;
  }
}

// Writes the record of the tick before `tick` and adds its increment to log Z, and then notes whether `tick` resamples.
// It halts a filter that is not `alive`. One work-item does this for each filter.
INLINE void conclude_tick(const Script* script, uint tick, Totals totals, bool alive, bool resamples) {
  if (script->status[STATUS_HALT] != RUNNING) return;
  if (!alive) {
    halt(script, tick, script->status[STATUS_FAULT_PARTICLE] != NO_PARTICLE);
    return;
  }
  if (tick > 0) {
    const real increment = conclude(script, tick - 1, totals, script->status[STATUS_RESAMPLES]);
    store_log_z(script, wide_add(load_log_z(script), increment));
  }
  script->status[STATUS_RESAMPLES] = resamples;
  if (!resamples) script->tally[TALLY_SHIFT] = log_mean_weight(totals.mass, totals.largest, script->particles);
}
