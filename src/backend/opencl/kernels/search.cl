// Counting sorted points in local memory.

#define NEARBY (RESIDUAL ? 3 : 4)  // the points to try in order before bisecting; few parents have more

// A search moves a pointer and not an index, which saves an instruction at each step.
#if PTX
typedef uint Address;
#else
typedef size_t Address;
#endif
INLINE int point_after(Address place, const uint ahead) { return ((local const int*)(size_t)place)[ahead]; }

// Bisects `size` sorted points from `place` for the first that exceeds `reached`. The last point must exceed it.
INLINE Address first_past(Address place, const uint size, int reached) {
#pragma unroll
  for (uint halvings = 0; halvings < 16; ++halvings) {
    const uint step = ((size - 1 >> halvings) + 1) / 2;
    if (step > 0 && point_after(place, step - 1) <= reached) place += step * (uint)sizeof(int);
  }
  return place;
}

// Moves on by one point unless `next` exceeds `reached`. It is in PTX, as NVIDIA's compiler would use branches.
INLINE void pass_point(Address* place, int* next, int reached) {
#if PTX
  __asm__ volatile("{ .reg .pred p; setp.le.s32 p, %1, %2; @p ld.shared.s32 %1, [%0+4]; @p add.u32 %0, %0, 4; }"
                   : "+r"(*place), "+r"(*next)
                   : "r"(reached));
#else
  if (*next <= reached) *place += sizeof(int), *next = point_after(*place, 0);
#endif
}

// Adds to each ends[k] the number of points that are at most reached[k]. A `size` that is a power of two is slow, as
// the first steps of the bisection then all read one bank of local memory.
INLINE void count_points(uint* ends, const int* reached, local const int* points, const uint size) {
  const Address start = (Address)(size_t)points;
  Address place = start;
  int next = INT_MIN;
  FOR_ITEMS(k) {
#pragma unroll
    for (uint child = 0; child < NEARBY; ++child) {
      if (k > 0) pass_point(&place, &next, reached[k]);
    }
    if (next <= reached[k]) place = first_past(start, size, reached[k]), next = point_after(place, 0);
    ends[k] += (uint)(place - start) / (uint)sizeof(int);
  }
}
