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

// The masses of the lines of descent in a run of particles.
typedef struct {
  ulong mass;       // of the whole run
  ulong cut;        // whether a line starts in the run
  ulong head;       // the mass before the first that does
  ulong open;       // that since the last did, or of the whole run if none does
  ulong low, high;  // the halves of the sum of the squared masses of the lines between those two
} Strand;

SHARED Strand with_squares(Strand run, ulong low, ulong high) {
  run.low += low;
  run.high += high + (run.low < low ? 1 : 0);
  return run;
}

// A line starts at the next particle.
SHARED Strand cut_strand(Strand run) {
  if (run.cut != 0) run = with_squares(run, run.open * run.open, mul_hi(run.open, run.open));
  if (run.cut == 0) run.head = run.open;
  run.cut = 1, run.open = 0;
  return run;
}

SHARED Strand with_particle(Strand run, bool starts_line, ulong mass) {
  if (starts_line) run = cut_strand(run);
  run.open += mass, run.mass += mass;
  return run;
}
