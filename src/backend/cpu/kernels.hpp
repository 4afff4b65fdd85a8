#pragma once
// All that the CPU backend does with vector instructions, as a table that simd/ fills once for each instruction set.
// Only plain data belongs here: an inline function compiled for AVX-512 could be the copy that the linker keeps.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "backend/common/histogram.hpp"
#include "backend/common/weights.hpp"
#include "backend/cpu/link.hpp"
#include "trace/op.hpp"

namespace shoal::cpu {

// Kernels may work on up to the next multiple of this many particles, so every array is padded to it.
inline constexpr std::size_t granule = 64;
// The most particles that a graph is run for at once.
inline constexpr std::size_t max_tile = 1024;

// A whole number as wide as a real. A slot of reals may hold these instead.
template <class real>
using Word = std::conditional_t<sizeof(real) == 4, std::uint32_t, std::uint64_t>;

// What a chain works on.
template <class real>
struct Tile {
  real* memory;   // scalars, then slots
  real* outputs;  // the tile's place in column 0
  std::size_t column_stride;
  real* log_factors;
  std::size_t count;
};

// Some of a tile's lanes.
struct Selection {
  std::size_t among, count;
  std::uint16_t masks[max_tile / 8];        // for each vector, where the instruction set can use them
  std::uint32_t lanes[max_tile + granule];  // in order
};

// A RandomBlock for each lane.
template <class real>
struct Draws {
  std::uint32_t key[2], step, site, iteration;
  std::uint32_t first;     // the first lane's particle, when the rest follow it
  const real* particles;   // or else each lane's, as Words
  const real* iterations;  // null when `iteration` serves all
  bool normal[2];          // by pair
  real* out[4];            // null for one that is not wanted, unless its pair is normal and wanted
};

// Each lane's entry of a table.
template <class real>
struct Lookups {
  const double* table;
  std::size_t size, width;
  const real *rows, *columns;
  bool rows_vary, columns_vary;  // or else the first serves all
};

// The weights of block_size particles.
template <class real>
struct Block {
  std::uint64_t total;        // aligned
  std::uint64_t mass_before;  // in its section of the filter
  real exponent, squares;
};

// The new log weights of some blocks are (old - level) + factor.
template <class real>
struct Reweighing {
  const real* old;  // null for zeros
  real level;
  const real* factors;  // null for zeros
  real* log_weights;
  real* weights;  // as they were rounded, each on its block's scale; it may be `factors` or `log_weights`
  Word<real>* running_sums;
  Block<real>* blocks;
  std::size_t count;
  std::uint32_t particles;  // in the whole filter
};

// The children of one block, for Weights::children_through.
struct BlockOffspring {
  std::uint64_t start, slope;
  std::uint32_t end, fraction_bits;
  std::uint32_t first_parent, parents;
  std::uint32_t alignment;  // the shift that aligns a running sum
};

struct Masses {
  std::uint64_t mass, squares;
};

// Sums of the two parts of parents' expected counts.
struct Residuals {
  std::uint64_t whole, mass;
};

// The parents of one block.
struct BlockParents {
  std::uint64_t start, slope, next_start;  // among the points, for Weights::position_through
  std::uint64_t gap_slope;
  std::uint32_t parents, alignment, earlier_wholes;
};

// The children that a scheme places among the parents' masses.
struct Points {
  enum Kind : std::uint8_t { Systematic, Stratified, Multinomial } kind;
  bool residual;
  std::uint32_t children, count;  // in all, and of these points
  std::uint32_t fraction_bits;
  std::uint64_t grid_bits;
  // The running sums of the spacings in each block of them, and the sum before each block.
  const std::uint32_t* within;
  const std::uint64_t* starts;
};
inline constexpr std::uint32_t unknown_points = UINT32_MAX;

template <class real>
struct Kernels {
  using Moments = typename Weights<real>::Moments;

  // Returns the first lane that failed a requirement, which means none if it is `count` or more.
  std::size_t (*chain)(const Link* links, const Tile<real>& tile);
  // A function that no link computes.
  void (*sweep)(Op op, real* out, const real* a, const real* b, std::size_t count);
  // Counts up from `first`, in reals or in Words.
  void (*count_up)(real* out, std::size_t first, bool words, std::size_t count);

  void (*draw)(const Draws<real>& draws, std::size_t count);
  // For a block that neighbours share. It sets out[0], and `scratch` holds 2 max_tile numbers.
  void (*draw_shared)(const Draws<real>& draws, real* scratch, std::size_t count);

  // The lanes whose condition is `wanted`.
  void (*select)(Selection& selection, const real* conditions, bool wanted, std::size_t count);
  // Moves selected lanes to the front, and follows them with a granule of zeros at most. It may work in place.
  void (*pack)(real* out, const real* in, const Selection& selection);
  // Puts them back, and leaves the other lanes alone.
  void (*unpack)(real* out, const real* in, const Selection& selection);
  // It may read a granule past the last index. With no indices it copies.
  void (*gather)(real* out, const real* in, const std::uint32_t* indices, std::size_t count);
  // Reads a row at each of `positions` less `origin`, held within its size.
  void (*recall)(real* out, const real* row, std::size_t size, const real* positions, real origin, std::size_t count);

  // A position outside the table is held within it.
  void (*look_up)(real* out, const Lookups<real>& job, std::size_t count);

  // Returns the largest exponent. `count` is at most max_tile.
  real (*quantise)(const Reweighing<real>& job);
  Masses (*sum_up)(Block<real>* blocks, std::size_t count, real largest, std::uint32_t particles);
  // Of each block that quantise() made.
  void (*block_moments)(Moments* out, const real* values, const Reweighing<real>& job);
  // Leaves the root of their balanced tree in the first.
  void (*merge_moments)(Moments* moments, std::size_t count, std::size_t stride);

  real (*largest_of)(const real* values, std::size_t count);
  // Gives masses, with their fractions. It may work in place.
  void (*scale_weights)(real* masses, const real* log_weights, const histogram::Scale& scale, std::size_t count);
  // Returns whether any value is no whole number.
  bool (*find_bins)(Word<real>* bins, const real* values, const histogram::Window& window, std::size_t count);
  // Lists the places of the values from `low` to `high`, and returns how many they are.
  std::size_t (*find_between)(std::uint32_t* places, const real* values, real low, real high, std::size_t count);

  // Of `count` children from `first`, marks each parent's eldest with its number. marks[count] is overwritten too.
  void (*mark_eldest)(std::uint32_t* marks, std::uint32_t first, std::uint32_t count, const Word<real>* running_sums,
                      const BlockOffspring& brood);
  // Gives each child the largest mark so far, which is its parent.
  void (*spread_marks)(std::uint32_t* marks, std::size_t count);

  Residuals (*total_residuals)(const Word<real>* running_sums, const BlockParents& litter);
  // Sets the running sums of up to max_tile spacings, and the total of each block of them.
  void (*draw_spacings)(std::uint32_t* within, std::uint64_t* totals, const Draws<float>& draws, std::size_t count);
  // Replaces a block's running sums by counts. `known` is what the call for the block before returned, if any.
  std::uint32_t (*count_children)(Word<real>* running_sums, const BlockParents& litter, const Points& points,
                                  std::uint32_t known);
  // mark_eldest() for such counts. The block's children start at `begin`.
  void (*mark_counted)(std::uint32_t* marks, std::uint32_t first, std::uint32_t count, const std::uint32_t* counts,
                       std::uint32_t begin, std::uint32_t first_parent, std::uint32_t parents);
};

struct KernelSet {
  Kernels<float> single;
  Kernels<double> wide;
};

extern const KernelSet baseline_kernels, avx2_kernels, avx512_kernels;

}  // namespace shoal::cpu
