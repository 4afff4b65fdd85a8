// The steps that each work-item takes in the resampling schemes of schemes.inl, for large and small filters alike. The
// host defines RESIDUAL as 0 or 1, and POINTS as one of these:
#define SYSTEMATIC_POINTS 0
#define STRATIFIED_POINTS 1
#define MULTINOMIAL_POINTS 2
#define MULTINOMIAL (POINTS == MULTINOMIAL_POINTS)

DEFINE_SCAN(block_count_before, uint, PLUS, 0, LANES)

// The value of the work-item before this one in its block, or 0.
INLINE uint previous_in_block(uint x, local ulong* scratch) {
  const uint id = item_id();
  local uint* shared = (local uint*)scratch;
  uint previous = 0;
#if SHUFFLE
  previous = below_uint(x, 1);
  const uint together = 32;
#else
  const uint together = 1;
#endif
  if (LANES > together) {
    if (id % together == together - 1) shared[id / together] = x;
    local_barrier();
    if (id % together == 0 && id > 0) previous = shared[id / together - 1];
    local_barrier();
  }
  return id % LANES == 0 ? 0 : previous;
}

// Splits each parent's expected number of children into a whole part and a fraction (the residual). It sets the running
// sums of both from the block's start, and returns the block's total residual.
INLINE uint split_gaps(uint* wholes, uint* residuals, const word* sums, ulong slope, uint particles,
                       local ulong* scratch) {
  ulong distances[ITEMS];
  FOR_ITEMS(k) distances[k] = distance_along(aligned(sums[k], particles), slope);
  uint own = 0, last = previous_in_block((uint)distances[ITEMS - 1], scratch), total;
  FOR_ITEMS(k) residuals[k] = own += ((uint)distances[k] - last) & RESIDUAL_MASK, last = (uint)distances[k];
  const uint before = block_count_before(own, &total, scratch);
  FOR_ITEMS(k) residuals[k] += before, wholes[k] = whole_parts(distances[k], residuals[k]);
  return total;
}

INLINE uint spacing_of(uint random_word) {
  const float uniform = fma((float)(int)(random_word >> 1), 0x1p-31f, 0x1p-32f);
#if PTX
  return whole_spacing(approximate_log2(uniform));
#else
  return whole_spacing(log2(uniform));
#endif
}

INLINE void draw_points(uint* points, const Script* script, uint tick, uint first) {
  uint sum = 0;
  UNROLLED for (uint k = 0; k < ITEMS; k += 4) {
    uint4 words = resampling_words(script, tick, SPACING_WORDS, (first + k) / 4);
    if (ITEMS < 4 && first & 2) words.x = words.z, words.y = words.w;
    if (ITEMS < 2 && first & 1) words.x = words.y;
    const uint own[] = {words.x, words.y, words.z, words.w};
    _Pragma("unroll") for (uint j = 0; j < (ITEMS < 4 ? ITEMS : 4); ++j) points[k + j] = sum += spacing_of(own[j]);
  }
}

// Draws a tile's exponential spacings, and sets `points` to their running sums. This work-item's spacings start at
// `first`. Returns the tile's total. Unless they are `needed`, it draws nothing and uses spacings of 1.
INLINE uint draw_tile(uint* points, const Script* script, uint tick, uint first, bool needed, local ulong* scratch) {
  FOR_ITEMS(k) points[k] = k + 1;
  if (needed) draw_points(points, script, tick, first);
  uint sum = points[ITEMS - 1];
  const uint before = group_count_before(sum, &sum, scratch);
  FOR_ITEMS(k) points[k] += before;
  return sum;
}

// The map from a filter's cumulative masses onto the `count` sorted random points that choose the children.
typedef struct {
  Grid grid;
  ulong bits, last_point;
  uint count;
} Scale;

INLINE uint last_spacing(const Script* script, uint tick) {
  return spacing_of(resampling_words(script, tick, LAST_SPACING_WORDS, 0).x);
}

INLINE void set_grid(Scale* scale, ulong mass, uint last_spacing, uint fraction) {
  if (MULTINOMIAL && scale->count > 0) scale->grid = spacing_grid(mass, scale->last_point + last_spacing, fraction);
  if (!MULTINOMIAL && RESIDUAL && scale->count > 0) scale->grid = make_grid(mass, scale->count);
}

// The positions that one block's parents cover: the arguments of position_through() in schemes.inl.
typedef struct {
  ulong start, slope, next_start;
} Span;

// Converts a block's Span from cumulative masses to positions among the random points. `total` is the block's total
// weight, as an aligned sum.
INLINE void place_span(Span* span, ulong total, Scale scale) {
  if (RESIDUAL || MULTINOMIAL) {
    span->start = grid_position(scale.grid, span->start);
    span->next_start = grid_position(scale.grid, span->next_start);
    span->slope = slope_over(span->next_start - span->start, total);
  }
  if (MULTINOMIAL) {  // spacings are drawn past the last point too, so positions are capped at that point
    const ulong last = scale.last_point << scale.grid.fraction_bits;
    span->start = min(span->start, last), span->next_start = min(span->next_start, last);
  } else {
    const ulong offset = grid_offset(scale.grid, scale.bits, POINTS == STRATIFIED_POINTS);
    span->start += offset, span->next_start += offset;
  }
}

// The distance of a work-item's parent `k` along its Span, before it is clamped to the start of the next Span.
INLINE ulong distance_of(uint k, const uint* residuals, const word* sums, ulong slope, uint particles) {
  return RESIDUAL ? short_distance(residuals[k], slope) : distance_along(aligned(sums[k], particles), slope);
}
