// From a work-item's log weights to its block's whole-number weights.

typedef struct {
  real exponent, squares;
  word total, before;  // the block's total, and its running sum before this work-item's particles
} BlockWeights;

// Sets the rounded `weights` and their running `sums` from the block's start.
INLINE BlockWeights quantise(const real* log_weights, real* weights, word* sums, uint particles, local ulong* scratch) {
  real top = log_weights[0];
  FOR_ITEMS(k) top = larger(top, log_weights[k]);
  top = block_max(top, scratch);
  BlockWeights block = {block_exponent(top), 0, 0, 0};
  const bool empty = top == -INFINITY;
  const real base = empty ? 0 : top, remainder = empty ? 0 : block_remainder(top, block.exponent);
  const real offset = rounding_offset(particles);
  word own = 0;
  real squares[ITEMS];
  FOR_ITEMS(k) {
    const real rounded = exp2_of_weight(fma(log_weights[k] - base, LOG2_E, remainder)) + offset;
    sums[k] = own += as_word(rounded) - as_word(offset);
    weights[k] = rounded - offset;
    squares[k] = weights[k] * weights[k];
  }
  block.before = block_sum_before(own, &block.total, scratch);
  FOR_ITEMS(k) sums[k] += block.before;
  block.squares = block_sum_of(squares, scratch);
  return block;
}

// A work-item whose particles start at `first` may lie past the last block; then it reads and writes nothing.
INLINE bool in_blocks(uint first, uint particles) { return first / BLOCK_SIZE < blocks_of(particles); }

// Gives zero weight to the unused entries after a filter's last particle.
INLINE void clear_padding(real* log_weights, uint first, uint particles) {
  if (first + ITEMS > particles) FOR_ITEMS(k) log_weights[k] = first + k < particles ? log_weights[k] : -INFINITY;
}

// Each block's exponent, total and squares, in three rows so that four neighbours are read together.
typedef struct {
  global real* exponents;
  global word* totals;
  global real* squares;
} BlockRows;

INLINE BlockRows block_rows(global real* blocks, uint filter, uint particles) {
  const uint count = (blocks_of(particles) + 3) / 4 * 4;
  global real* own = blocks + (ulong)filter * 3 * count;
  const BlockRows rows = {own, (global word*)(own + count), own + 2 * count};
  return rows;
}

INLINE void store_block(BlockWeights block, const word* sums, global word* all_sums, BlockRows rows, uint first) {
  store_words(all_sums + first, sums, ITEMS);
  if (first % BLOCK_SIZE != 0) return;
  const uint index = first / BLOCK_SIZE;
  rows.exponents[index] = block.exponent, rows.totals[index] = block.total, rows.squares[index] = block.squares;
}

// Sets `first_blocks` to `block` for every tile whose first particle is a child of this block. The block's children run
// from `begin` to `end`. One more entry follows the last tile's. Every work-item of a group must make the call.
INLINE void claim_tiles(global uint* first_blocks, uint filter, uint block, uint begin, uint end, uint tile_size,
                        uint particles) {
  global uint* own = first_blocks + filter * ((particles - 1) / tile_size + 2);
  uint first = (begin + tile_size - 1) / tile_size;
  const uint last = (end + tile_size - 1) / tile_size + (begin < end && end == particles);
#if SHUFFLE  // if a block's children cover many tiles, the whole warp helps to write them
  const bool heavy = last - first > 32;
  for (uint waiting = warp_ballot(heavy); waiting != 0; waiting &= waiting - 1) {
    const uint lane = 31 - clz(waiting & -waiting), its_last = from_uint(last, lane),
               its_block = from_uint(block, lane);
    for (uint tile = from_uint(first, lane) + item_id() % 32; tile < its_last; tile += 32) own[tile] = its_block;
  }
  if (heavy) return;
#endif
  for (; first < last; ++first) own[first] = block;
}
