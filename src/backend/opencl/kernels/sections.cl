// What the kernels that count a large filter's children have in common.

#define SCHEME_ARGUMENTS const uint tick, SCRIPT_ARGUMENTS, const uint children

// Parents and points are totalled in sections, whose size SECTION the host defines as a multiple of TILE.
#define SECTION_BLOCKS (SECTION / BLOCK_SIZE)
INLINE uint sections_of(uint count) { return (count - 1) / SECTION + 1; }

// The buffers `totals` and `starts` have these rows for each filter, with one value for each section. In `totals` it is
// the section's sum, and in `starts` the sum of all earlier sections.
enum { WHOLE_ROW, RESIDUAL_ROW, SPACING_ROW, SCHEME_ROWS };
#define ROW_AT(filter, row) (((ulong)(filter)*SCHEME_ROWS + (row)) * sections_of(max(particles, children)))

INLINE ulong filter_start(uint filter, uint count) { return (ulong)filter * blocks_of(count) * BLOCK_SIZE; }

// Whether the filter resamples in this tick. The answer is the same for a whole group.
INLINE bool resampling(const Script* script) {
  return (script->status[STATUS_HALT] == RUNNING) & (script->status[STATUS_RESAMPLES] != 0);
}

// Sets a work-item's running sums. Past the last block they are 0.
INLINE void load_sums(word* sums, global const word* all_sums, uint first, uint particles) {
  FOR_ITEMS(k) sums[k] = 0;
  if (in_blocks(first, particles)) load_words(sums, all_sums + first, ITEMS);
}

// The number of children that are left to draw after each parent has its whole part.
INLINE uint remaining(global const uint* all_wholes, uint filter, uint children) {
  return children - (RESIDUAL ? min(all_wholes[filter], children) : 0);
}
