// The Particle type and the functions that a step written in OpenCL C can use. The host defines COLUMNS, the number of
// a particle's columns, and an accessor for each named column.

// The first arguments of the kernel. Even and odd columns lie in two buffers: [column / 2][filter][padded particle].
#define PARTICLES                                                                       \
  global real *even_columns, global real *odd_columns, global const uint4 *filter_keys, \
      global const real *filter_inputs, const uint4 batch_shape, const uint2 tick_address, const real iteration

typedef struct {
  bool present;  // false for the work-items that fill up a group, which must not use the accessors
  uint index, filter, count;
  global const real* inputs;  // the filter's inputs, such as its parameters
  global real *even, *odd;
  ulong stride;
  uint2 key, address;
  uint blocks;  // how many sets of four random words the particle has drawn in this tick
} Particle;

#define OPEN_PARTICLE open_particle(even_columns, odd_columns, filter_keys, filter_inputs, batch_shape, tick_address)

// Finds this work-item's particle. `shape` holds four counts: the particles in a filter, the same with padding, the
// filters, and the inputs of each filter. A key's third word is 0 if the filter's weights have vanished.
INLINE Particle open_particle(global real* even, global real* odd, global const uint4* keys, global const real* inputs,
                              uint4 shape, uint2 address) {
  const ulong item = get_global_id(0);
  Particle p;
  p.filter = min((uint)(item / shape.y), shape.z - 1);
  p.index = (uint)(item % shape.y);
  p.count = shape.x;
  p.stride = (ulong)shape.y * shape.z;
  p.present = item < p.stride && p.index < p.count && keys[p.filter].z != 0;
  p.inputs = inputs + (ulong)p.filter * shape.w;
  p.even = even + item, p.odd = odd + item;
  p.key = keys[p.filter].xy, p.address = address, p.blocks = 0;
  return p;
}

// Points at the particle's value in a column. The values of its filter's other particles are before and after it.
INLINE global real* column_at(const Particle* p, uint column) {
  return (column % 2 ? p->odd : p->even) + column / 2 * p->stride;
}

INLINE void weigh(const Particle* p, real log_factor) { *column_at(p, COLUMNS) += log_factor; }

INLINE void accept(const Particle* p, bool accepted) {
  *column_at(p, COLUMNS + 1) += accepted ? 1 : 0;
  *column_at(p, COLUMNS + 2) += 1;
}

INLINE uint4 draw_words(Particle* p) { return random_block(p->key, p->index, p->address.x, p->address.y, p->blocks++); }
INLINE real2 draw_uniforms(Particle* p) { return uniform_pair(draw_words(p), 0); }
INLINE real2 draw_normals(Particle* p) { return normal_pair(draw_words(p), 0); }
INLINE real draw_uniform(Particle* p) { return draw_uniforms(p).x; }
INLINE real draw_normal(Particle* p) { return draw_normals(p).x; }
