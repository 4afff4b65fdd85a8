// Copies whole filters between two buffers laid out as [row][filter][particle], a block for each LANES work-items.

GROUP_KERNEL copy_filters(const uint particles, const uint rows, const uint count,
                          global const uint2* restrict transfers, global const real* restrict from,
                          const uint from_filters, global real* restrict to, const uint to_filters) {
  const ulong padded = (ulong)blocks_of(particles) * BLOCK_SIZE, at = (ulong)get_global_id(0) * ITEMS;
  if (at / padded >= count) return;
  const uint2 transfer = transfers[at / padded];
  for (ulong row = 0; row < rows; ++row) {
    real values[ITEMS];
    load_reals(values, from + (row * from_filters + transfer.x) * padded + at % padded, ITEMS);
    store_reals(to + (row * to_filters + transfer.y) * padded + at % padded, values, ITEMS);
  }
}
