// Counting sorted points in local memory.

#define NEARBY (RESIDUAL ? 3 : 4)  // few parents have more points than this

// A search moves a pointer and not an index, which saves an instruction at each step.
#if PTX
typedef uint Address;
#else
typedef size_t Address;
#endif
INLINE int point_after(Address place, const uint ahead) { return ((local const int*)(size_t)place)[ahead]; }

// The first of `size` places whose point is past `reached`. The last is known to be.
INLINE Address first_past(Address place, const uint size, int reached) {
#pragma unroll
  for (uint halvings = 0; halvings < 16; ++halvings) {
    const uint step = ((size - 1 >> halvings) + 1) / 2;
    if (step > 0 && point_after(place, step - 1) <= reached) place += step * (uint)sizeof(int);
  }
  return place;
}

// Passes the `next` point unless it is past `reached`. NVIDIA's compiler would make branches of a run of these.
INLINE void pass_point(Address* place, int* next, int reached) {
#if PTX
  __asm__ volatile("{ .reg .pred p; setp.le.s32 p, %1, %2; @p ld.shared.s32 %1, [%0+4]; @p add.u32 %0, %0, 4; }"
                   : "+r"(*place), "+r"(*next)
                   : "r"(reached));
#else
  if (*next <= reached) *place += sizeof(int), *next = point_after(*place, 0);
#endif
}

// Adds to each of a work-item's `ends` the points up to where it has `reached`. A `size` that is a power of two is slow,
// as the first steps then all fall on one bank.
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
