// Sums the masses (whole-number weights) of families of particles, in what C++ and OpenCL C have in common.
// The includer supplies ulong of 64 bits, mul_hi, and SHARED (how a function is declared).
//
// Threads or work-items each take a run of neighbouring particles. A family may span several runs, so each run keeps
// its two unfinished families apart from the rest, and the host joins them.

typedef struct {
  ulong mass;       // The mass of the whole run.
  ulong has_start;  // Whether any family starts in the run.
  ulong head;       // The mass before the first start.
  ulong tail;       // The mass since the last start, or of the whole run if there is none.
  ulong low, high;  // The 128-bit sum of the squared masses of the families between the first start and the last.
} FamilyMasses;

// Adds a 128-bit number to the sum of squares.
SHARED FamilyMasses with_squares(FamilyMasses run, ulong low, ulong high) {
  run.low += low;
  run.high += high + (run.low < low ? 1 : 0);
  return run;
}

// Finishes the current family, because another starts at the next particle.
SHARED FamilyMasses start_family(FamilyMasses run) {
  if (run.has_start != 0) run = with_squares(run, run.tail * run.tail, mul_hi(run.tail, run.tail));
  if (run.has_start == 0) run.head = run.tail;
  run.has_start = 1, run.tail = 0;
  return run;
}

// Extends the run by one particle.
SHARED FamilyMasses with_particle(FamilyMasses run, bool starts_family, ulong mass) {
  if (starts_family) run = start_family(run);
  run.tail += mass, run.mass += mass;
  return run;
}
