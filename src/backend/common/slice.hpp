#pragma once
// One rank's share of a filter that is split among ranks, and the messages that it exchanges with the other shares.
//
// A slice is a run of whole blocks. A backend runs it as it would a filter, but uses the whole filter's size in the
// weights' arithmetic and the whole filter's particle indices in the addresses of draws. Between ticks the ranks add up
// their whole-number masses, so each parent gets exactly the children that it would have in one process. Most of those
// lie in the parent's own slice. A parent with children in another slice is sent there once, with their number.

#include <shoal/support/communicator.hpp>

#include "backend/common/compiled_plan.hpp"
#include "backend/common/weights.hpp"

namespace shoal {

// Maps a cumulative mass to the number of children below it, under systematic or stratified resampling.
struct ChildGrid {
  using Grid = Weights<double>::Grid;

  ChildGrid(std::uint64_t mass, std::size_t children, bool stratified, std::uint64_t grid_bits);

  std::uint64_t position(std::uint64_t mass_before) const {
    return Weights<double>::grid_position(grid, mass_before) + offset;
  }
  std::uint32_t children_before(std::uint64_t position) const;

  Grid grid;
  std::uint64_t offset, grid_bits;
  bool stratified;
};

// How a slice reads a backend's particles, once their weights are summed. It reads only the blocks that have children
// in other slices.
class ParentReader {
 public:
  struct BlockPlan {
    std::uint64_t start, slope;
  };

  virtual ~ParentReader() = default;
  // Gives the starting position and slope of the blocks from `first` on. The block past the last has a start too.
  virtual void read_plans(const ChildGrid& child_grid, std::size_t first, std::span<BlockPlan> plans) const = 0;
  // Gives the running sums and then each column of `count` particles from `first`, in the working precision.
  virtual void read_particles(std::size_t first, std::size_t count, std::byte* rows) const = 0;
};

// The parents that other ranks sent for a tick. Children are numbered within the slice.
struct RemoteParents {
  // The index of the remote parent of a child outside [own_first, own_last).
  std::size_t of(std::size_t child) const;

  std::uint32_t own_first = 0, own_last = 0;  // The range of the children of the slice's own parents.
  std::vector<std::uint32_t> ends;            // One past the last child of each remote parent.
  std::vector<std::byte> values;              // [column][parent], in the working precision
};

// A node of the tree in moments.inl: the moments of 2^level blocks from `first`, which is a multiple of 2^level.
struct MomentSubtree {
  std::uint32_t first, level;
  Weights<double>::Moments moments;

  void serialize(Archive& archive) { archive.block(this, sizeof *this); }
};

class Slice {
 public:
  struct Sums {
    double largest;  // The largest exponent of any block.
    std::uint64_t mass, squares;
  };

  // With fewer blocks than ranks, each rank has the whole filter, and sends no messages.
  Slice(const Communicator& ranks, std::size_t whole, std::size_t columns, Precision precision);

  const Communicator ranks;
  const std::size_t whole, columns;  // The particles of the whole filter, and the columns of each.
  const Precision precision;
  const std::size_t unit;          // Every slice starts at a multiple of this many blocks, which is a power of two.
  const std::size_t first, count;  // This rank's particles.

  // The range of particles that a given rank holds.
  Extent share(std::size_t rank) const;

  // Sums the weights of the whole filter, or gives nothing if a particle has failed on any rank. sum(least) must sum
  // this slice's weights, taking the largest exponent to be at least `least`. It is called a second time only if
  // another slice has a larger exponent.
  std::optional<Sums> sum_over_ranks(const std::function<Sums(double least)>& sum,
                                     const std::function<bool()>& faulted);
  void report_fault() {
    sum_over_ranks([](double) { return Sums(); }, [] { return true; });
  }
  std::uint64_t mass_before() const { return mass_before_; }

  // After sum_over_ranks(), in a tick that resamples: sends parents to the slices that hold their children.
  void exchange_parents(const ParentReader& parents, Resampler resampler, const Tick& tick, const PhiloxKey& key);
  const RemoteParents& remote_parents() const { return remote_; }
  // The columns of the parent of a child of the last exchange_parents(), if that parent is remote.
  std::optional<std::vector<double>> remote_parent_columns(std::size_t child) const;

  // After sum_over_ranks(), does all of Population::resample_from() except setting the tally.
  void resample_into(Population& to, const Slice& its_slice, const ParentReader& parents, Resampler resampler,
                     const Tick& tick, const PhiloxKey& key) const;

  // Adds the moments of this slice's next 2^level blocks to one entry of Records::moments.
  void add_moments(std::size_t entry, std::size_t level, const Weights<double>::Moments& moments);
  // For each entry, the largest subtrees that lie within this slice.
  std::vector<std::vector<MomentSubtree>> subtrees;

 private:
  Sums totals_ = {};
  std::uint64_t mass_before_ = 0, own_mass_ = 0;
  RemoteParents remote_;
};

// The moments of a whole filter, from the subtrees of all its slices in order.
Records::Moments merge_subtrees(std::span<const MomentSubtree> subtrees, Precision precision);

// Why a plan cannot run on slices, if it cannot.
std::optional<std::string> obstacle_to_splitting(const Plan& plan);

}  // namespace shoal
