// The counts of children that schemes.cl leaves in place of the running sums.
//
// For each block, the .x of `child_offsets` is the number of children of all earlier blocks, and one more entry holds
// the total. Each parent's count includes those of the earlier parents in its block. The counts' low 16 bits come
// first, and the high bits follow only in a block that needs them.

INLINE global ushort* low_halves(global const word* sums, uint parent) {
  return (global ushort*)(sums + parent / BLOCK_SIZE * BLOCK_SIZE) + parent % BLOCK_SIZE;
}
INLINE global ushort* high_halves(global const word* sums, uint parent) {
  return low_halves(sums, parent) + BLOCK_SIZE;
}
INLINE bool has_high_halves(uint children) { return children > USHRT_MAX; }

// The count of one parent, in a block that has `children` children.
INLINE uint count_of(global const word* sums, uint parent, uint children) {
  return *low_halves(sums, parent) | (has_high_halves(children) ? (uint)*high_halves(sums, parent) << 16 : 0);
}

// The children of a parent and of all before it in its filter.
INLINE uint counted_through(global const word* sums, global const ulong2* child_offsets, uint parent) {
  const uint begin = (uint)child_offsets[parent / BLOCK_SIZE].x, end = (uint)child_offsets[parent / BLOCK_SIZE + 1].x;
  return begin + count_of(sums, parent, end - begin);
}
