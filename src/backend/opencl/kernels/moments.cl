// One level of the tree that merges the blocks' moments, for many ticks, filters and monitors (its jobs) at once.
// Each job has `count` Moments, and is left with one for every MERGED_AT_ONCE.

// Merges up to four Moments. It writes to `result` because the Oclgrind simulator cannot run a version that returns
// them.
NEVER_INLINE void merge_four(Moments* result, global const Moments* from, uint first, uint count) {
  Moments four[4];
#pragma unroll
  for (uint k = 0; k < 4; ++k) {
    const Moments nothing = {-INFINITY, 0, 0, 0, 0};
    four[k] = nothing;
    if (first + k < count) four[k] = from[first + k];
  }
  *result = merged(merged(four[0], four[1]), merged(four[2], four[3]));
}

kernel void merge_moments(const ulong jobs, const uint count, global const Moments* restrict from,
                          global uchar* restrict to, const ulong to_offset) {
  const uint left = (count - 1) / MERGED_AT_ONCE + 1;
  const ulong id = get_global_id(0), job = id / left;
  if (job >= jobs) return;
  const uint first = (uint)(id - job * left) * MERGED_AT_ONCE;
  Moments parts[4];
#pragma unroll
  for (uint k = 0; k < 4; ++k) merge_four(parts + k, from + job * count, first + 4 * k, count);
  ((global Moments*)(to + to_offset))[id] = merged(merged(parts[0], parts[1]), merged(parts[2], parts[3]));
}

// Copies one tick's merged means into the history. The first `count` of each filter's `monitors` go to particle 0 of
// the history's rows from `first_row` on, which are laid out as [slot][filter] and lie `stride` apart.
kernel void keep_means(const uint filters, const uint monitors, const uint count, global const uchar* restrict from,
                       const ulong from_offset, global real* restrict history, const ulong first_row,
                       const ulong stride) {
  const ulong row = get_global_id(0), monitor = row / filters, filter = row - monitor * filters;
  if (monitor >= count) return;
  global const Moments* moments = (global const Moments*)(from + from_offset) + filter * monitors + monitor;
  history[(first_row + row) * stride] = moments->centre + moments->offset;
}
