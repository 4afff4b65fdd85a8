// The weighted histograms from which quantiles are found: see quantiles.hpp. Every backend shares this arithmetic, so
// it is written in what C++ and OpenCL C have in common. The includer supplies long and ulong of 64 bits, and SHARED
// (how a function is declared).
//
// Values are compared by their keys. A number's key is the bits of its magnitude as an integer, negated if the number
// is negative, so that keys are in the same order as the numbers. A particle's mass is its weight as a whole number.

// A range of one column's keys, divided into bins. Its members are the particles of positive mass with keys in it.
typedef struct {
  long column;
  long low, high;  // The least and greatest key of a member.
  // Most keys belong to tiny numbers, so keys from -gap to gap are first squeezed into one. Bins are then 2^shift wide,
  // and run from `origin` to `last`. The two end bins also take all members beyond those.
  long gap, origin, last, shift;
  long bins;      // The number of bins.
  long capacity;  // The most members to list. If it is 0, FOUND_COUNT, FOUND_ONES and FOUND_ZEROS are not needed.
  long at;        // Where this window's findings start among those of all windows.
} Window;

// What a backend finds in a window (its "findings") is an array of ulongs, which starts with these fields.
enum {
  FOUND_COUNT,      // The number of members. Counting may stop anywhere above the capacity.
  FOUND_ONES,       // The bitwise OR of the members' keys. It may stop being updated once two keys differ.
  FOUND_ZEROS,      // The bitwise OR of their complements. If the two ORs share no bit, all keys are equal.
  FOUND_FRACTIONS,  // This is 0 only if all members are whole numbers.
  FOUND_MASSES      // The mass of each bin starts here. That of the NaNs follows, and then each listed key and mass.
};

// The number of values of each column in a PopulationSummary's sample.
enum { SAMPLE_SIZE = 64 };

SHARED long squeezed(long key, long gap) { return key > gap ? key - gap : key < -gap ? key + gap : 0; }

SHARED long bin_of(Window window, long key) {
  const long place = squeezed(key, window.gap);
  const long held = place < window.origin ? window.origin : place > window.last ? window.last : place;
  return (long)(((ulong)held - (ulong)window.origin) >> window.shift);
}

// Where the list of a window's members starts in the findings.
SHARED long members_at(Window window) { return window.at + FOUND_MASSES + window.bins + 1; }
