// Drawing and finding a large filter's multinomial points, which are the running sums of its spacings.

// Draws the exponential spacings. Each group takes a section of them, and writes their running sums and their total.
GROUP_KERNEL draw_spacings(SCHEME_ARGUMENTS, global const uint* restrict all_wholes, global uint* restrict spacings,
                           global ulong* restrict totals) {
  local ulong scratch[SCRATCH_SIZE];
  const Place place = own_place(false);
  const Script script = OPEN_SCRIPT(place.filter, 0);
  const uint count = remaining(all_wholes, place.filter, children), start = place.index * SECTION;
  if (!resampling(&script) | (start >= count)) return;
  uint total = 0;
  for (uint tile = start; tile < min(start + SECTION, count); tile += TILE) {
    const uint first = tile + item_id() * ITEMS;
    uint own[ITEMS];
    const uint drawn = draw_tile(own, &script, tick, first, true, scratch);
    FOR_ITEMS(k) own[k] += total;
    total += drawn;
    if (in_blocks(first, children)) store_block_of_uints(spacings + filter_start(place.filter, children) + first, own);
  }
  if (item_id() == 0) totals[ROW_AT(place.filter, SPACING_ROW) + place.index] = total;
}

typedef struct {
  global const uint* within;   // each point, from the start of its section
  global const ulong* starts;  // the sum of the spacings before each section
} Points;

#define OWN_POINTS(filter) \
  { spacings + filter_start(filter, children), starts + ROW_AT(filter, SPACING_ROW) }

// About how many points lie within a distance. The spacings' mean is known, so a search can jump almost to its answer.
INLINE long points_over(long distance) { return (long)((float)distance * (M_LN2_F * 0x1p-18f)); }

// A search for the number of points that are at most `reached`. That number is known to lie from `low` to `high`.
typedef struct {
  ulong reached;
  uint low, high;
  long guess;
} Search;

// One step of a Search: compares four consecutive points with `reached`, and returns whether more steps are needed. It
// has no branch, so that the loads of two searches can overlap.
INLINE bool narrow(Search* search, Points points) {
  const bool open = search->low < search->high;
  const uint first = open ? (uint)min(max(search->guess, (long)search->low), (long)search->high - 1) / 4 * 4 : 0;
  const uint4 four = *(global const uint4*)(points.within + first);
  const long ahead = (long)(search->reached - points.starts[first / SECTION]);
  const uint passed = (four.x <= ahead) + (four.y <= ahead) + (four.z <= ahead) + (four.w <= ahead);
  search->low = open && passed > 0 ? first + passed : search->low;
  search->high = open && passed < 4 ? first + passed : search->high;
  search->guess = first + 2 + points_over(ahead - four.y);
  return search->low < search->high;
}

// Counts the points that are at most `reached`, given that `low` of them are at most `reached` - `further`.
INLINE uint count_onward(Points points, ulong reached, ulong further, uint low, uint high) {
  Search search = {reached, low, high, low + points_over((long)further)};
  for (bool open = further > 0; open;) open = narrow(&search, points);
  return search.low;
}

// The points that fall on one block of parents usually fit in local memory. A Window holds them there, as offsets from
// the block's start.
#define WINDOW (RESIDUAL ? BLOCK_SIZE : 2 * BLOCK_SIZE)
#define SEARCHED (WINDOW - WINDOW / 64)
typedef struct {
  local int* offsets;
  uint first, used;
} Window;

INLINE bool fits(Window window) { return window.used < SEARCHED; }

// Loads a block's points into local memory, with all its work-items. There is no branch, so that all the loads start at
// once.
INLINE void fill_window(Window window, Points points, ulong start) {
  enum { ROUNDS = WINDOW / 4 / LANES };
  uint4 fours[ROUNDS];
  uint shifts[ROUNDS];
  UNROLLED for (uint round = 0; round < ROUNDS; ++round) {
    const uint k = 4 * (round * LANES + item_id() % LANES), index = k < window.used ? window.first + k : 0;
    fours[round] = *(global const uint4*)(points.within + index), shifts[round] = (uint)points.starts[index / SECTION];
  }
  UNROLLED for (uint round = 0; round < ROUNDS; ++round) {
    const uint k = 4 * (round * LANES + item_id() % LANES);
    *(local uint4*)(window.offsets + k) =
        k < window.used ? fours[round] + (shifts[round] - (uint)start) : (uint4)(INT_MAX);
  }
}
