// Resamples into a population of another size, from the counts of children that schemes.cl leaves.

kernel void find_parents(const uint filters, const uint particles, const uint children,
                         global const word* restrict counts, global const ulong2* restrict child_offsets,
                         global uint* restrict parents) {
  const ulong id = get_global_id(0), padded = (ulong)blocks_of(children) * BLOCK_SIZE, filter = id / padded;
  if (filter >= filters) return;
  global const word* own = counts + filter * blocks_of(particles) * BLOCK_SIZE;
  uint low = 0, high = particles - 1;
  while (low < high) {
    const uint middle = low + (high - low) / 2;
    if (counted_through(own, child_offsets + filter * (blocks_of(particles) + 1), middle) <= id % padded) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  parents[id] = low;
}

kernel void gather_rows(const uint filters, const uint particles, const uint children, const uint rows,
                        global const uint* restrict parents, global const real* restrict from,
                        global real* restrict to) {
  const ulong id = get_global_id(0), padded = (ulong)blocks_of(children) * BLOCK_SIZE, filter = id / padded;
  if (filter >= filters) return;
  for (ulong row = 0; row < rows; ++row) {
    to[row * filters * padded + id] = from[(row * filters + filter) * blocks_of(particles) * BLOCK_SIZE + parents[id]];
  }
}
