// Where things lie in the buffer that carries a script to the device and its outcome back. Host and device both include
// this, since they need not lay a struct out alike.

// Indices into the list of the sections' byte offsets. If the offset at RECORDS_AT is 0, no records are wanted.
enum { FILTER_VALUES_AT, ROW_VALUES_AT, THRESHOLDS_AT, TICKS_AT, FILTERS_AT, STATUSES_AT, TALLIES_AT, RECORDS_AT };

enum { FILTER_KEY, FILTER_DATA_SET = 2, FILTER_LIVE, FILTER_SIZE };

enum { TICK_STAGE, TICK_STEP, TICK_SITE, TICK_FLAGS, TICK_GRID_BITS, TICK_SIZE = 6 };
enum {
  NEUTRAL = 1,
  FIXED_GRID = 2,          // TICK_GRID_BITS stands in for the resampler's draw
  STORES_LOG_WEIGHTS = 4,  // the log weights will be read later, so the tick must store them
  STORES_PARENTS = 8
};

// The fields that the device updates for each filter: its status, as integers, and its tally and records, as reals.
enum { STATUS_RESAMPLES, STATUS_HALT, STATUS_HALT_TICK, STATUS_FAULT_PARTICLE, STATUS_FAULT_PARENT, STATUS_SIZE };
enum { RUNNING, COLLAPSED, FAULTED };
enum { TALLY_HIGH, TALLY_MIDDLE, TALLY_LOW, TALLY_SHIFT, TALLY_SIZE };

enum { RECORD_INCREMENT, RECORD_ESS, RECORD_RESAMPLED, RECORD_SIZE };

// The Moments of a block or, once merged, of a filter.
enum { MOMENT_EXPONENT, MOMENT_WEIGHT, MOMENT_CENTRE, MOMENT_OFFSET, MOMENT_VARIANCE, MOMENT_SIZE };
enum { MERGED_AT_ONCE = 16 };
