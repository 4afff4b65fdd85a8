// The passes over a device's population that find quantiles and weigh families: see
// backend/common/quantiles.hpp. The host defines GROUP, BLOCK_SIZE, MOST_BINS, RUN_LENGTH, and from layout.inl
// STATUSES_SECTION and RESAMPLING. Work-items take four particles at a time, since rows are padded to whole blocks.

#define ROWS_ARGUMENTS                                                                                         \
  const uint filters, const uint particles, global const real *restrict even, global const real *restrict odd, \
      global const real *restrict log_weights
#define STRIDE (((ulong)particles + 255) / 256 * 256)
#define COLUMN(column) (((column) % 2 == 0 ? even : odd) + (column) / 2 * (filters * STRIDE))

INLINE long key_of(real x) {
  const long magnitude = (long)as_word(fabs(x));
  return as_word(x) == (word)magnitude ? magnitude : -magnitude;
}

// A particle's whole-number mass. `scale` holds the filter's largest log weight and the mass that stands for it.
INLINE ulong mass_of(real log_weight, real2 scale) {
  return (ulong)(exp2_of_weight((log_weight - scale.x) * REAL(M_LOG2E_F, M_LOG2E)) * scale.y);
}

// Adds atomically to a 64-bit sum that is held as two 32-bit halves, the low one first. The result does not depend on
// the order.
#define DEFINE_WIDE_ADD(name, space)                             \
  INLINE void name(volatile space uint* halves, ulong x) {       \
    const uint low = (uint)x, before = atomic_add(halves, low);  \
    const uint high = (uint)(x >> 32) + (before + low < before); \
    if (high != 0) atomic_add(halves + 1, high);                 \
  }
DEFINE_WIDE_ADD(add_local, local)
DEFINE_WIDE_ADD(add_global, global)

// Fills a PopulationSummary. Each group writes the largest log weight (as a sortable key) and the total mass of one
// part of a filter. The keys of a sample of each column follow in `out`. If `parts` is 0 only the sample is written,
// and unless `scaled` no mass is summed.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void summarize(ROWS_ARGUMENTS, const uint columns,
                                                                      const uint parts, const uint scaled,
                                                                      global const real2* restrict scales,
                                                                      global long* restrict out) {
  local long tops[GROUP];
  local ulong masses[GROUP];
  const uint id = get_local_id(0), group = get_group_id(0), filter = group / max(parts, 1u);
  for (ulong k = get_global_id(0); k < (ulong)columns * SAMPLE_SIZE; k += get_global_size(0)) {
    const ulong place = k % SAMPLE_SIZE;
    out[2 * (ulong)filters * parts + k] =
        key_of(COLUMN(k / SAMPLE_SIZE)[place * filters / SAMPLE_SIZE * STRIDE + place * particles / SAMPLE_SIZE]);
  }
  const real2 scale = scaled ? scales[filter] : (real2)0;
  real top = -INFINITY;
  ulong mass = 0;
  for (ulong first = 4 * ((ulong)(group - filter * parts) * GROUP + id); parts > 0 && first < particles;
       first += 4 * (ulong)parts * GROUP) {
    const real4 four = *(global const real4*)(log_weights + filter * STRIDE + first);
    const real own[] = {four.x, four.y, four.z, four.w};
    _Pragma("unroll") for (uint k = 0; k < 4; ++k) {
      if (first + k >= particles) continue;
      top = larger(top, own[k]);
      if (scale.y > 0) mass += mass_of(own[k], scale);
    }
  }
  tops[id] = key_of(top), masses[id] = mass;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint k = id + 16; id < 16 && k < GROUP; k += 16) tops[id] = max(tops[id], tops[k]), masses[id] += masses[k];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint k = 1; id == 0 && k < 16 && k < GROUP; ++k) tops[0] = max(tops[0], tops[k]), masses[0] += masses[k];
  if (id == 0 && parts > 0) out[2 * (ulong)group] = tops[0], out[2 * (ulong)group + 1] = (long)masses[0];
}

// Each group makes the histogram of one Window over one part of the batch. Neighbouring groups read the same part, and
// so share it in the cache. `request` holds the filters' scales, if they are weighted, and then the windows from
// `windows_at`. `findings` must start as 0, unless there is one part: then each group clears its own.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void histograms(ROWS_ARGUMENTS, const uint window_count,
                                                                    const ulong windows_at,
                                                                    global const long* restrict request,
                                                                    global uint* findings) {
  local uint found[2 * (FOUND_MASSES + MOST_BINS + 1)];
  const Window window = ((global const Window*)(request + windows_at))[get_group_id(0) % window_count];
  const uint id = get_local_id(0), size = FOUND_MASSES + (uint)window.bins + 1;
  for (uint k = id; k < 2 * size; k += GROUP) found[k] = 0;
  for (uint k = id; get_num_groups(0) == window_count && k < 2 * size; k += GROUP) findings[2 * window.at + k] = 0;
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

  global const real* values = COLUMN(window.column);
  global ulong* members = (global ulong*)findings + members_at(window);
  const bool takes_all = window.high == LONG_MAX;
  const real low = copysign(REAL(as_float, as_double)((word)abs(window.low)), (real)(window.low < 0 ? -1 : 1));
  const real high = copysign(REAL(as_float, as_double)((word)abs(window.high)), (real)(window.high < 0 ? -1 : 1));
  bool lists = window.capacity > 0, fractions = false;
  // Consecutive particles in one bin are added at once, since their atomic additions would contend.
  ulong ones = 0, zeros = 0, pending = 0;
  uint pending_bin = 0;
  for (ulong at = 4 * ((ulong)((uint)get_group_id(0) / window_count) * GROUP + id); at < filters * STRIDE;
       at += 4 * (ulong)((uint)get_num_groups(0) / window_count) * GROUP) {
    const real4 four = *(global const real4*)(values + at);
    const real own[] = {four.x, four.y, four.z, four.w};
    bool any_inside = takes_all;
    _Pragma("unroll") for (uint k = 0; k < 4; ++k) any_inside |= own[k] >= low && own[k] <= high;
    if (!any_inside) continue;

    const uint filter = filters == 1 ? 0 : (uint)(at / 256) / (uint)(STRIDE / 256);
    const real2 scale = windows_at > 0 ? ((global const real2*)request)[filter] : (real2)1;
    const real4 four_logs = windows_at > 0 ? *(global const real4*)(log_weights + at) : (real4)0;
    const real logs[] = {four_logs.x, four_logs.y, four_logs.z, four_logs.w};
    _Pragma("unroll") for (uint k = 0; k < 4; ++k) {
      const long key = key_of(own[k]);
      if (at - filter * STRIDE + k >= particles || key < window.low || key > window.high || scale.y == 0) continue;
      const ulong mass = windows_at > 0 ? mass_of(logs[k], scale) : 1;
      if (mass == 0) continue;
      const uint bin = (uint)(isnan(own[k]) ? window.bins : bin_of(window, key));
      if (bin != pending_bin && pending > 0) add_local(found + 2 * (FOUND_MASSES + pending_bin), pending), pending = 0;
      pending_bin = bin, pending += mass;
      fractions |= floor(own[k]) != own[k];
      ones |= key, zeros |= ~key;
      if (!lists) continue;
      const uint place = atomic_inc(findings + 2 * (window.at + FOUND_COUNT));
      lists = place < window.capacity;
      if (lists) members[2 * place] = (ulong)key, members[2 * place + 1] = mass;
    }
  }
  if (pending > 0) add_local(found + 2 * (FOUND_MASSES + pending_bin), pending);
  if (fractions) atomic_or(found + 2 * FOUND_FRACTIONS, 1);
  if (window.capacity > 0 && (ones | zeros) != 0) {
    atomic_or(found + 2 * FOUND_ONES, (uint)ones), atomic_or(found + 2 * FOUND_ONES + 1, (uint)(ones >> 32));
    atomic_or(found + 2 * FOUND_ZEROS, (uint)zeros), atomic_or(found + 2 * FOUND_ZEROS + 1, (uint)(zeros >> 32));
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  for (uint k = id; k < size; k += GROUP) {
    global uint* to = findings + 2 * (window.at + k);
    const ulong own = upsample(found[2 * k + 1], found[2 * k]);
    if (own != 0 && k >= FOUND_MASSES) add_global(to, own);
    if (own != 0 && k < FOUND_MASSES) atomic_or(to, (uint)own), atomic_or(to + 1, (uint)(own >> 32));
  }
}

// Carries families through one resampling. `from` and `to` have a bit for each particle, which is set where a family
// starts. A family's new start is the number of children of all the parents before it. Each work-item takes one word of
// `from` and clears it; `to` must already be clear.
kernel void descend(global const word* restrict counts, global const ulong2* restrict child_offsets,
                    global uint* restrict from, global uint* restrict to, global const uchar* inputs,
                    global const uchar* outcome, const ulong8 sections, const uint ticks, const uint filters,
                    const uint particles) {
  const uint own = get_global_id(0);
  if (own > (particles - 1) / 32) return;
  global const uint* status = (global const uint*)(outcome + sections.STATUSES_SECTION);
  uint left = from[own], at = 0, pending = 0;
  from[own] = 0;
  if (!RESAMPLING(status)) {
    to[own] = left;
    return;
  }
  for (; left != 0; left &= left - 1) {
    const uint parent = 32 * own + 31 - clz(left & (0 - left));
    const uint child = parent == 0 ? 0 : counted_through(counts, child_offsets, parent - 1);
    if (child >= particles) break;
    if (child / 32 != at && pending != 0) atomic_or(to + at, pending), pending = 0;
    at = child / 32, pending |= 1u << child % 32;
  }
  if (pending != 0) atomic_or(to + at, pending);
}

// Sums the masses of the families in a batch of one filter. Each work-item takes RUN_LENGTH consecutive particles.
kernel void family_masses(const uint particles, global const real* restrict log_weights,
                        global const uint* restrict starts, global const real2* restrict scale,
                        global FamilyMasses* restrict runs) {
  const ulong begin = (ulong)get_global_id(0) * RUN_LENGTH, end = min(begin + RUN_LENGTH, (ulong)particles);
  if (begin >= end) return;
  FamilyMasses run = {0, 0, 0, 0, 0, 0};
  for (ulong first = begin; first < end; first += 4) {
    const real4 four = *(global const real4*)(log_weights + first);
    const real own[] = {four.x, four.y, four.z, four.w};
    const uint bits = starts[first / 32] >> (uint)(first % 32);
    _Pragma("unroll") for (uint k = 0; k < 4; ++k) {
      if (first + k < end) run = with_particle(run, (bits >> k & 1) != 0, mass_of(own[k], *scale));
    }
  }
  runs[get_global_id(0)] = run;
}
