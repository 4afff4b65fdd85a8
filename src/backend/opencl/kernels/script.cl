// A script as kernels see it, and the bookkeeping between one tick and the next.

#define NO_PARTICLE 0xFFFFFFFFu

// `inputs` and `outcome` point to the same buffer. They can be `restrict` since no section is used through both.
#define SCRIPT_ARGUMENTS                                                                                        \
  global const uchar *restrict inputs, global uchar *restrict outcome, const ulong8 sections, const uint ticks, \
      const uint filters, const uint particles

// The parts of the script, and of its outcome, that concern one filter.
typedef struct {
  global uint* status;
  global real* tally;
  global real* records;  // starts at the batch's first filter
  global const real* filter_values;
  global const real* row_values;  // starts at the first data set
  global const real* thresholds;
  global const uint* ticks;
  global const uint* own;
  uint tick_count, filter_count, filter, particles;
  bool recording;
} Script;

INLINE Script open_script(global const uchar* inputs, global uchar* outcome, ulong8 sections, uint ticks, uint filters,
                          uint particles, uint filter, uint filter_values) {
  const ulong at[8] = {sections.s0, sections.s1, sections.s2, sections.s3,
                       sections.s4, sections.s5, sections.s6, sections.s7};
  const Script script = {(global uint*)(outcome + at[STATUSES_AT]) + (ulong)filter * STATUS_SIZE,
                         (global real*)(outcome + at[TALLIES_AT]) + (ulong)filter * TALLY_SIZE,
                         (global real*)(outcome + at[RECORDS_AT]),
                         (global const real*)(inputs + at[FILTER_VALUES_AT]) + (ulong)filter * filter_values,
                         (global const real*)(inputs + at[ROW_VALUES_AT]),
                         (global const real*)(inputs + at[THRESHOLDS_AT]),
                         (global const uint*)(inputs + at[TICKS_AT]),
                         (global const uint*)(inputs + at[FILTERS_AT]) + (ulong)filter * FILTER_SIZE,
                         ticks,
                         filters,
                         filter,
                         particles,
                         at[RECORDS_AT] != 0};
  return script;
}
#define OPEN_SCRIPT(filter, values) open_script(inputs, outcome, sections, ticks, filters, particles, filter, values)

INLINE uint blocks_of(uint particles) { return (particles - 1) / BLOCK_SIZE + 1; }
INLINE uint tick_field(const Script* script, uint tick, uint field) {
  return script->ticks[(ulong)tick * TICK_SIZE + field];
}
INLINE uint2 filter_key(const Script* script) { return (uint2)(script->own[FILTER_KEY], script->own[FILTER_KEY + 1]); }

// A block of the random words that are set aside for resampling.
INLINE uint4 resampling_words(const Script* script, uint tick, uint purpose, uint index) {
  return random_block(filter_key(script), index, tick_field(script, tick, TICK_STEP),
                      tick_field(script, tick, TICK_SITE) | (RESAMPLING_SITE + purpose), 0);
}

INLINE ulong grid_bits(const Script* script, uint tick) {
  if (tick_field(script, tick, TICK_FLAGS) & FIXED_GRID) {
    return upsample(tick_field(script, tick, TICK_GRID_BITS + 1), tick_field(script, tick, TICK_GRID_BITS));
  }
  const uint4 words = resampling_words(script, tick, GRID_WORDS, 0);
  return upsample(words.y, words.x);
}

// A filter's total mass and sum of squared weights, both scaled by 2^-largest.
typedef struct {
  real largest;  // the largest exponent of any block
  ulong mass, squares;
} Totals;

INLINE bool resamples_before(real threshold, Totals totals, uint particles) {
  if (threshold >= 1 || threshold <= 0) return threshold >= 1;
  return wants_resampling(threshold, effective_size(totals.mass, totals.squares, particles), particles);
}

INLINE WideSum load_log_z(const Script* script) {
  const WideSum sum = {script->tally[TALLY_HIGH], script->tally[TALLY_MIDDLE], script->tally[TALLY_LOW]};
  return sum;
}

INLINE void store_log_z(const Script* script, WideSum sum) {
  script->tally[TALLY_HIGH] = sum.high, script->tally[TALLY_MIDDLE] = sum.middle, script->tally[TALLY_LOW] = sum.low;
}

// Writes the record of a tick in which the filter did not collapse, and returns the tick's increment.
INLINE real conclude(const Script* script, uint tick, Totals totals, bool resampled) {
  const bool neutral = tick_field(script, tick, TICK_FLAGS) & NEUTRAL;
  const real increment = neutral ? 0 : log_mean_weight(totals.mass, totals.largest, script->particles);
  if (script->recording) {
    global real* record = script->records + ((ulong)tick * script->filter_count + script->filter) * RECORD_SIZE;
    record[RECORD_INCREMENT] = increment;
    record[RECORD_ESS] = effective_size(totals.mass, totals.squares, script->particles);
    record[RECORD_RESAMPLED] = resampled;
  }
  return increment;
}

// Stops the filter after `ticks_done` ticks. If that is 0, the halt is reported as being in the first tick.
INLINE void halt(const Script* script, uint ticks_done, bool faulted) {
  script->status[STATUS_HALT] = faulted ? FAULTED : COLLAPSED;
  script->status[STATUS_HALT_TICK] = max(ticks_done, 1u) - 1;
}

// What is added to cumulative weights to place them on the systematic or the stratified grid.
INLINE ulong grid_offset(Grid grid, ulong bits, const bool stratified) {
  return stratified ? STRATIFIED_OFFSET : systematic_offset(grid, bits);
}

INLINE uint children_below(ulong position, ulong bits, uint fraction, const bool stratified) {
  const uint cell = (uint)(position >> fraction);
  if (!stratified) return cell;
  const uint2 words = stratum_words(bits, cell);
  return strata_below(position, cell % 2 ? words.y : words.x, fraction);
}
