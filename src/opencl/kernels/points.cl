// Drawing and counting the multinomial scheme's sorted points, which are the running sums of its spacings.

INLINE uint spacing_of(uint random_word) {
  const float uniform = fma((float)(int)(random_word >> 1), 0x1p-31f, 0x1p-32f);
#if PTX
  return whole_spacing(fmin(approximate_log2(uniform), 0.0f));
#else
  return whole_spacing(log2(uniform));
#endif
}

// Sets the running sums within each section, and its total. The `groups` of a filter take the sections in turn.
SCHEME_KERNEL draw_spacings(SCHEME_ARGUMENTS, const uint groups, global uint* restrict spacings,
                            global ulong* restrict totals) {
  local ulong scratch[SCRATCH_SIZE];
  const Place place = own_place(groups, false);
  const Script script = OPEN_SCRIPT(place.filter, 0);
  if (!resampling(&script)) return;
  ulong wholes = 0;
  if (RESIDUAL) {
    global const ulong* row = totals + ROW_AT(place.filter, WHOLE_ROW);
#pragma unroll 8
    for (uint section = item_id(); section < sections_of(particles); section += GROUP) wholes += row[section];
    group_sum_before(wholes, &wholes, scratch);
  }
  const uint count = remaining(wholes, children);
  for (uint section = place.index; (ulong)section * SECTION < count; section += groups) {
    uint total = 0;
    for (uint tile = section * SECTION; tile < min((section + 1) * SECTION, count); tile += TILE) {
      const uint first = tile + item_id() * ITEMS;
      uint own[ITEMS], sum = 0;
      UNROLLED for (uint k = 0; k < ITEMS; k += 4) {
        const uint4 words = resampling_words(&script, tick, SPACING_WORDS, (first + k) / 4);
        own[k] = sum += spacing_of(words.x), own[k + 1] = sum += spacing_of(words.y);
        own[k + 2] = sum += spacing_of(words.z), own[k + 3] = sum += spacing_of(words.w);
      }
      const uint before = total + group_count_before(sum, &sum, scratch);
      total += sum;
      FOR_ITEMS(k) own[k] += before;
      if (in_blocks(first, children)) store_uints(spacings + filter_start(place.filter, children) + first, own, ITEMS);
    }
    if (item_id() == 0) totals[ROW_AT(place.filter, SPACING_ROW) + section] = total;
  }
}

typedef struct {
  global const uint* within;   // each point, from the start of its section
  global const ulong* starts;  // of the sections
} Points;

INLINE ulong point_at(Points points, uint index) { return points.starts[index / SECTION] + points.within[index]; }

// Spacings have a known mean, so each point that a search meets tells it nearly how many more to pass.
INLINE long points_over(long distance) { return (long)((float)distance * (M_LN2_F * 0x1p-18f)); }

// From `low` to `high` points are at most `reached`.
typedef struct {
  ulong reached;
  uint low, high;
  long guess;
} Search;

// Returns whether it needs more steps. It has no branch, so that two searches wait for memory together.
INLINE bool narrow(Search* search, Points points) {
  const bool open = search->low < search->high;
  const uint middle = open ? (uint)min(max(search->guess, (long)search->low), (long)search->high - 1) : 0;
  const long ahead = (long)(search->reached - point_at(points, middle));
  search->low = open && ahead >= 0 ? middle + 1 : search->low;
  search->high = open && ahead < 0 ? middle : search->high;
  search->guess = middle + points_over(ahead);
  return search->low < search->high;
}

// How many points are at most `reached`, which is `further` than where there are `low`.
NEVER_INLINE uint count_onward(global const uint* within, global const ulong* starts, ulong reached, ulong further,
                               uint low, uint high) {
  const Points points = {within, starts};
  Search search = {reached, low, high, low + points_over((long)further)};
  for (bool open = further > 0; open;) open = narrow(&search, points);
  return search.low;
}

// A block's points usually fit in local memory, as offsets from its start.
#define WINDOW (RESIDUAL ? BLOCK_SIZE : 2 * BLOCK_SIZE)
#define NEARBY (RESIDUAL ? 4 : 8)  // most parents have fewer children than this
typedef struct {
  local int* offsets;  // of the whole group
  uint at;             // where the block's own start
  uint first, used;
} Window;

INLINE bool fits(Window window) { return window.used <= WINDOW - NEARBY; }

// The work-items of a block fill it together. There is no branch, so that all the loads go out at once.
INLINE void fill_window(Window window, Points points, ulong start) {
  UNROLLED for (uint round = 0; round < WINDOW / 4 / LANES; ++round) {
    const uint k = 4 * (round * LANES + item_id() % LANES), index = k < window.used ? window.first + k : 0;
    const uint4 four = *(global const uint4*)(points.within + index) + (uint)(points.starts[index / SECTION] - start);
    *(local uint4*)(window.offsets + window.at + k) = k < window.used ? four : (uint4)(INT_MAX);
  }
}

// Places in a window are in bytes, which saves an instruction at each step of a search.
INLINE int offset_at(Window window, uint place, const uint ahead) {
  return ((local const int*)((local const uchar*)window.offsets + place))[ahead];
}

// The first of `size` places whose offset is past `offset`. The last is known to be.
INLINE uint first_past(Window window, uint place, const uint size, int offset) {
#pragma unroll
  for (uint step = size / 2; step > 0; step /= 2) {
    if (offset_at(window, place, step - 1) <= offset) place += step * (uint)sizeof(int);
  }
  return place;
}

// Adds to each of a work-item's `ends` the points up to its offset.
INLINE void count_in_window(uint* ends, const int* own, Window window) {
  const uint start = window.at * (uint)sizeof(int);
  uint place = start;
  FOR_ITEMS(k) {
    place = k > 0 && offset_at(window, place, NEARBY - 1) > own[k] ? first_past(window, place, NEARBY, own[k])
                                                                   : first_past(window, start, WINDOW, own[k]);
    ends[k] += window.first - window.at + place / (uint)sizeof(int);
  }
}
