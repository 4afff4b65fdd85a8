#pragma once
// The table of vectorised functions that the CPU backend calls. The files in simd/ fill it once for each instruction
// set. Only plain data belongs in this header: the linker might keep an inline function's AVX-512 copy for every
// processor.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "backend/common/histogram.hpp"
#include "backend/common/weights.hpp"
#include "backend/cpu/link.hpp"
#include "trace/op.hpp"

namespace shoal::cpu {

// Kernels round a count of particles up to a multiple of this, so every array is padded to such a multiple.
inline constexpr std::size_t granule = 64;
// The most particles that a graph is run for at once.
inline constexpr std::size_t max_tile = 1024;

// An unsigned integer as wide as a real. Scratch memory for reals may hold these instead.
template <class real>
using Word = std::conditional_t<sizeof(real) == 4, std::uint32_t, std::uint64_t>;

// The memory that a chain of arithmetic (see link.hpp) reads and writes for one tile of particles.
template <class real>
struct Tile {
  real* memory;   // the values that all particles share, and then an array for each varying value
  real* outputs;  // the tile's first particle in output column 0
  std::size_t column_stride;
  real* log_factors;
  std::size_t count;
};

// A subset of a tile's particles, such as those that take a branch: `count` of the first `among`.
struct Selection {
  std::size_t among, count;
  std::uint16_t masks[max_tile / 8];        // a bit mask for each vector, if the instruction set has masks
  std::uint32_t lanes[max_tile + granule];  // the indices of the selected particles, in order
};

// A request for one RandomBlock of draws for each lane.
template <class real>
struct Draws {
  std::uint32_t key[2], step, site, iteration;
  std::uint32_t first;     // the first lane's particle, if the lanes hold consecutive particles
  const real* particles;   // otherwise each lane's particle, as Words
  const real* iterations;  // null when `iteration` serves all
  const real* keys[2];     // the halves of each lane's own key, as Words; null when `key` serves all
  bool normal[2];          // whether each pair of draws is normal, and not uniform
  real* out[4];            // null for an unwanted draw, unless it is in a normal pair whose other draw is wanted
};

// A request for one entry of a table for each lane.
template <class real>
struct Lookups {
  const double* table;
  std::size_t size, width;
  const real *rows, *columns;
  bool rows_vary, columns_vary;  // if not, the first value serves every lane
};

// The totals of one block's weights: see backend/common/weights.inl.
template <class real>
struct BlockWeights {
  std::uint64_t total;        // the sum of its whole-number weights, as an aligned sum
  std::uint64_t mass_before;  // the mass of the earlier blocks in its section of the filter
  real exponent, squares;
};

// A request to set some blocks' log weights to (old - level) + factor, and to round them to whole-number weights.
template <class real>
struct Reweighing {
  const real* old;  // null for zeros
  real level;
  const real* factors;  // null for zeros
  real* log_weights;
  real* weights;  // the rounded weights, each on its block's scale; may alias `factors` or `log_weights`
  Word<real>* running_sums;
  BlockWeights<real>* blocks;
  std::size_t count;
  std::uint32_t particles;  // in the whole filter
};

// A request to set the log weights of a pack of tiny filters to start + factor, and to sum up each filter's weights.
template <class real>
struct PackWeights {
  std::size_t filters, particles;
  const real* start;    // it may be `log_weights` or `normalised`
  const real* factors;  // null for zeros
  real* log_weights;
  real* normalised;       // the log weights less the log of their filter's mean weight
  real* weights;          // scaled so that each filter's largest is 1
  real* log_means;        // by filter; -infinity if it has no weight
  real* effective_sizes;  // by filter
};

// Filters that are neighbours in a pack, and whose values are neighbours in a row of the history.
struct FilterRun {
  std::size_t lane, start, length;  // its first filter's place in the pack and in the row, and its number of filters
};

// All the runs of a pack.
struct FilterRuns {
  const FilterRun* runs;
  std::size_t count, filters;
  std::size_t slot_stride;  // from a row of the history to the same column of the next slot
};

// What systematic resampling needs to count the children of one block: the arguments of Weights::children_through.
struct BlockOffspring {
  std::uint64_t start, slope;
  std::uint32_t end, fraction_bits;
  std::uint32_t first_parent, parents;
  std::uint32_t alignment;  // the shift that aligns a running sum
};

// The sums of some weights and of their squares.
struct Masses {
  std::uint64_t mass, squares;
};

// For residual resampling: the sums of the whole parts of the parents' expected numbers of children, and of the
// fractions.
struct Residuals {
  std::uint64_t whole, mass;
};

// The positions that one block of parents covers among the resampler's random points: see Points, below.
struct BlockParents {
  std::uint64_t start, slope, next_start;  // among the points, for Weights::position_through
  std::uint64_t gap_slope;
  std::uint32_t parents, alignment, earlier_wholes;
};

// The points that a resampling scheme lays over the cumulative weights. Each point that falls on a parent is one child.
struct Points {
  enum Kind : std::uint8_t { Systematic, Stratified, Multinomial } kind;
  bool residual;
  std::uint32_t children, count;  // all the children, and those that the points place
  std::uint32_t fraction_bits;
  std::uint64_t grid_bits;
  // Multinomial points are cumulative sums of exponential spacings. These are the sums within each block of spacings,
  // and the total before each block.
  const std::uint32_t* within;
  const std::uint64_t* starts;
};
inline constexpr std::uint32_t unknown_points = UINT32_MAX;

template <class real>
struct Kernels {
  using Moments = typename Weights<real>::Moments;

  // Interprets a chain of arithmetic (see link.hpp). Returns the first lane that failed a check, or at least
  // `tile.count` if none did.
  std::size_t (*chain)(const Link* links, const Tile<real>& tile);
  // Applies a costly function, such as exp, to every lane.
  void (*sweep)(Op op, real* out, const real* a, const real* b, std::size_t count);
  // Writes first, first + 1, ..., as reals or as Words.
  void (*count_up)(real* out, std::size_t first, bool words, std::size_t count);

  void (*draw)(const Draws<real>& draws, std::size_t count);
  // Draws from a block of random words that neighbouring particles share. It sets out[0]. `scratch` holds 2 max_tile
  // numbers.
  void (*draw_shared)(const Draws<real>& draws, real* scratch, std::size_t count);

  // Lists the lanes whose condition equals `wanted`.
  void (*select)(Selection& selection, const real* conditions, bool wanted, std::size_t count);
  // Copies the selected lanes to the front of `out`, and writes up to `granule` zeros after them. `out` may be `in`.
  void (*pack)(real* out, const real* in, const Selection& selection);
  // Undoes pack(), and leaves the lanes that are not selected as they are.
  void (*unpack)(real* out, const real* in, const Selection& selection);
  // Sets out[i] to in[indices[i]], or copies if there are no indices. It may read a granule past the last index.
  void (*gather)(real* out, const real* in, const std::uint32_t* indices, std::size_t count);
  // Reads a row of the history at each of `positions` less `origin`, clamped to the row's size.
  void (*recall)(real* out, const real* row, std::size_t size, const real* positions, real origin, std::size_t count);

  // Reads a table. A position outside it is clamped.
  void (*look_up)(real* out, const Lookups<real>& job, std::size_t count);

  // Rounds up to max_tile log weights to whole-number weights. Returns the largest exponent of their blocks.
  real (*quantise)(const Reweighing<real>& job);
  void (*weigh_pack)(const PackWeights<real>& job);
  // Gives each of a pack's first `count` lanes its filter's value in a row of the history.
  void (*recall_by_filter)(real* out, const real* row, const FilterRuns& runs, std::size_t count);
  // Writes a pack's first `count` lanes to a row of the history.
  void (*keep_by_filter)(real* row, const real* in, const FilterRuns& runs, std::size_t count);
  Masses (*sum_up)(BlockWeights<real>* blocks, std::size_t count, real largest, std::uint32_t particles);
  // The weighted moments of `values` in each block that quantise() has just made.
  void (*block_moments)(Moments* out, const real* values, const Reweighing<real>& job);
  // Merges moments as a balanced tree, and leaves the result in the first.
  void (*merge_moments)(Moments* moments, std::size_t count, std::size_t stride);

  real (*largest_of)(const real* values, std::size_t count);
  // For quantiles: turns log weights into masses that are not yet rounded. It may work in place.
  void (*scale_weights)(real* masses, const real* log_weights, const histogram::Scale& scale, std::size_t count);
  // For quantiles: finds each value's bin of a histogram. Returns whether any value is not a whole number.
  bool (*find_bins)(Word<real>* bins, const real* values, const histogram::Window& window, std::size_t count);
  // Lists the indices of the values that lie between `low` and `high`, and returns how many there are.
  std::size_t (*find_between)(std::uint32_t* places, const real* values, real low, real high, std::size_t count);

  // Among `count` children from `first`, writes each parent's number at its first child. It also overwrites
  // marks[count].
  void (*mark_first_children)(std::uint32_t* marks, std::uint32_t first, std::uint32_t count,
                              const Word<real>* running_sums, const BlockOffspring& offspring);
  // Replaces the marks that mark_first_children() wrote by their running maximum, which is each child's parent.
  void (*spread_marks)(std::uint32_t* marks, std::size_t count);

  Residuals (*total_residuals)(const Word<real>* running_sums, const BlockParents& block_parents);
  // Draws up to max_tile exponential spacings. Sets their running sums within each block, and each block's total.
  void (*draw_spacings)(std::uint32_t* within, std::uint64_t* totals, const Draws<float>& draws, std::size_t count);
  // Replaces a block's running sums of weights by cumulative counts of children. `known` is what the call for the
  // previous block returned, or unknown_points.
  std::uint32_t (*count_children)(Word<real>* running_sums, const BlockParents& block_parents, const Points& points,
                                  std::uint32_t known);
  // Does what mark_first_children() does, but from the counts that count_children() wrote. The block's children start
  // at `begin`.
  void (*mark_counted)(std::uint32_t* marks, std::uint32_t first, std::uint32_t count, const std::uint32_t* counts,
                       std::uint32_t begin, std::uint32_t first_parent, std::uint32_t parents);
};

struct KernelSet {
  Kernels<float> single;
  Kernels<double> wide;
};

extern const KernelSet baseline_kernels, avx2_kernels, avx512_kernels;

}  // namespace shoal::cpu
