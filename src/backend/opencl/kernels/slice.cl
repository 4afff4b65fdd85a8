// Macros and functions for a filter that is split among MPI ranks, so that this device holds one slice of its
// particles: see backend/common/slice.hpp. The host then defines WHOLE as the number of particles on all ranks. In the
// kernels, `particles` counts only the slice's own. The arithmetic on weights needs the whole count, so the macros
// below and mass_bits() substitute WHOLE.

#ifdef WHOLE
#define SLICED 1
#define SLICE_ARGUMENT(declaration) , declaration
#define ORIGIN(context) (context)->origin
#define ALL_SLICES(particles) WHOLE

#define effective_size(mass, squares, particles) effective_size(mass, squares, WHOLE)
#define wants_resampling(threshold, ess, particles) wants_resampling(threshold, ess, WHOLE)
#define log_mean_weight(mass, largest, particles) log_mean_weight(mass, largest, WHOLE)

// A parent's value in a column. Parents copied from other ranks have the indices after the slice's own particles.
#define PARENT(column, parent)                         \
  ((parent) <= c->last_particle ? FROM(column)[parent] \
                                : c->remote_parents[(ulong)(column)*c->remote_count + ((parent)-c->last_particle - 1)])

// Turns a child's index in the whole filter into its index in the slice that starts at `origin`. The result is clamped
// to the range from 0 to `particles`.
INLINE uint within_slice(uint child, uint origin, uint particles) { return min(child - min(child, origin), particles); }

// Gives each child whose parent is on another rank the index of the local copy of that parent. `ends` holds one past
// the last child of each such parent. The children from own.x up to own.y have parents in this slice, and keep them.
INLINE void adopt_remote_parents(uint* parent, uint first, uint particles, uint2 own, global const uint* ends, uint remote_parents) {
  FOR_ITEMS(k) {
    const uint child = first + k;
    uint low = 0, high = child < own.x || (child >= own.y && child < particles) ? remote_parents : 0;
    const bool foreign = high > 0;
    while (low < high) {
      const uint middle = (low + high) / 2;
      if (ends[middle] <= child) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    parent[k] = foreign ? particles + low : min(parent[k], particles - 1);
  }
}
#else
#define SLICED 0
#define SLICE_ARGUMENT(declaration)
#define ORIGIN(context) 0u
#define ALL_SLICES(particles) (particles)
#define PARENT(column, parent) FROM(column)[parent]
#endif
