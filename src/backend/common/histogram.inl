// Windows on a column's values, and strands of particles, in what C++ and OpenCL C have in common.
// The includer supplies long and ulong of 64 bits, mul_hi, and SHARED (how a function is declared).
//
// A number's key is the bits of its magnitude, negated if it is negative, so that keys are in the numbers' order.

typedef struct {
  long column;
  long low, high;  // its members are the particles of any mass with keys from `low` to `high`
  // Bins are 2^shift wide, from `origin` to `last`, once the magnitudes below `gap` are squeezed out. The two end bins
  // take all that lies beyond.
  long gap, origin, last, shift;
  long bins;
  long capacity;  // how many members are listed; with none, their count and bits are not needed either
  long at;        // where its findings start
} Window;

// A window's findings. The masses of its bins follow, then that of NaNs, then a key and a mass for each listed member.
enum {
  FOUND_COUNT,      // of members; it may stop anywhere above the capacity
  FOUND_ONES,       // the bits that some member's key has; it may stop once two members differ
  FOUND_ZEROS,      // those that some member's key lacks
  FOUND_FRACTIONS,  // 0 only if all members are whole numbers
  FOUND_MASSES
};

// The values of each column that a survey brings.
enum { SAMPLE_SIZE = 64 };

SHARED long squeezed(long key, long gap) { return key > gap ? key - gap : key < -gap ? key + gap : 0; }

SHARED long bin_of(Window window, long key) {
  const long place = squeezed(key, window.gap);
  const long held = place < window.origin ? window.origin : place > window.last ? window.last : place;
  return (long)(((ulong)held - (ulong)window.origin) >> window.shift);
}

SHARED long members_at(Window window) { return window.at + FOUND_MASSES + window.bins + 1; }
