// What differs when a filter is one rank's slice of a larger one: see backend/common/slice.hpp. For that the host defines
// WHOLE, the larger one's particles. In the kernels `particles` is still the slice's own, except in the weights'
// arithmetic, so that is redirected, here and in mass_bits().

#ifdef WHOLE
#define SLICED 1
#define SLICE_ARGUMENT(declaration) , declaration
#define ORIGIN(context) (context)->origin
#define ALL_SLICES(particles) WHOLE

#define effective_size(mass, squares, particles) effective_size(mass, squares, WHOLE)
#define wants_resampling(threshold, ess, particles) wants_resampling(threshold, ess, WHOLE)
#define log_mean_weight(mass, largest, particles) log_mean_weight(mass, largest, WHOLE)

// Parents from other ranks are numbered on from the slice's own particles.
#define PARENT(column, parent)                         \
  ((parent) <= c->last_particle ? FROM(column)[parent] \
                                : c->remote_parents[(ulong)(column)*c->remote_count + ((parent)-c->last_particle - 1)])

// A child's place in the slice that starts at `origin`, or else the nearer end.
INLINE uint within_slice(uint child, uint origin, uint particles) { return min(child - min(child, origin), particles); }

// Points the children whose parents live on other ranks at the copies of those parents. The children from own.x to
// own.y keep the parents that they found in the slice.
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
