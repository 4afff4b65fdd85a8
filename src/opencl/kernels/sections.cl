// What the kernels of schemes.inl have in common. The host defines RESIDUAL as 0 or 1, and POINTS as one of these:
#define SYSTEMATIC_POINTS 0
#define STRATIFIED_POINTS 1
#define MULTINOMIAL_POINTS 2
#define MULTINOMIAL (POINTS == MULTINOMIAL_POINTS)

#define SCHEME_ARGUMENTS const uint tick, SCRIPT_ARGUMENTS, const uint children
#define SCHEME_KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void

// Parents and points are totalled in sections, whose size SECTION the host defines as a multiple of TILE.
#define SECTION_BLOCKS (SECTION / BLOCK_SIZE)
INLINE uint sections_of(uint count) { return (count - 1) / SECTION + 1; }

// Each filter has these rows, of a value for each section: in `totals` the section's own, and in `starts` the sum of
// those before.
enum { WHOLE_ROW, RESIDUAL_ROW, SPACING_ROW, SCHEME_ROWS };
#define ROW_AT(filter, row) (((ulong)(filter)*SCHEME_ROWS + (row)) * sections_of(max(particles, children)))

INLINE ulong filter_start(uint filter, uint count) { return (ulong)filter * blocks_of(count) * BLOCK_SIZE; }

typedef struct {
  uint filter, index;
} Place;

// Of a group, among the `groups` that each filter has.
INLINE Place own_place(uint groups, bool down) {
  const uint group = group_in_order(down), filter = group < groups ? 0 : group / groups;
  const Place place = {filter, group - filter * groups};
  return place;
}

// The same for a whole group.
INLINE bool resampling(const Script* script) {
  return (script->status[STATUS_HALT] == RUNNING) & (script->status[STATUS_RESAMPLES] != 0);
}

// Sets the running sums before a work-item's first parent and after each. Past the last block they are 0.
INLINE void load_sums(word* sums, global const word* all_sums, uint filter, uint first, uint particles) {
  global const word* own = all_sums + filter_start(filter, particles) + first;
  UNROLLED for (uint k = 0; k <= ITEMS; ++k) sums[k] = 0;
  if (!in_blocks(first, particles)) return;
  load_words(sums + 1, own, ITEMS);
  if (first % BLOCK_SIZE != 0) sums[0] = own[-1];
}

// The children that the whole parts leave.
INLINE uint remaining(ulong wholes, uint children) { return children - (uint)min(wholes, (ulong)children); }
