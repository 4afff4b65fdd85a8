#pragma once
// One rank's share of a filter that is split among ranks, and all that it says to the others.
//
// A slice is a run of whole blocks. A backend runs it as it would a filter, with the whole filter's size in the
// weights' arithmetic and the whole filter's places in the addresses of draws. Between ticks the ranks add up their
// whole-number masses, which gives each the very children that its parents would have in one process. Most of those lie
// in its own slice. A parent with children in another is sent there once, with their number, as a parent.

#include <shoal/support/communicator.hpp>

#include "backend/common/compiled_plan.hpp"
#include "backend/common/weights.hpp"

namespace shoal {

// Where the children lie along the cumulative mass.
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

// A backend's parents, once their weights are summed up. Only blocks with children in other slices are read.
class ParentReader {
 public:
  struct BlockPlan {
    std::uint64_t start, slope;
  };

  virtual ~ParentReader() = default;
  // Of the blocks from `first`. The block after the last has a start too.
  virtual void read_plans(const ChildGrid& child_grid, std::size_t first, std::span<BlockPlan> plans) const = 0;
  // The running sums and then each column of `count` particles from `first`, in the working precision.
  virtual void read_particles(std::size_t first, std::size_t count, std::byte* rows) const = 0;
};

// The parents that other ranks sent for a tick. Children are numbered within the slice.
struct RemoteParents {
  // The parent of a child outside [own_first, own_last).
  std::size_t of(std::size_t child) const;

  std::uint32_t own_first = 0, own_last = 0;  // the children of the slice's own parents
  std::vector<std::uint32_t> ends;            // of each parent's children
  std::vector<std::byte> values;              // [column][parent], in the working precision
};

// The moments of 2^level blocks, which start at a multiple of that.
struct MomentSubtree {
  std::uint32_t first, level;
  Weights<double>::Moments moments;

  void serialize(Archive& archive) { archive.block(this, sizeof *this); }
};

class Slice {
 public:
  struct Sums {
    double largest;  // exponent
    std::uint64_t mass, squares;
  };

  // With fewer blocks than ranks, each rank has the whole filter, and talks to nobody.
  Slice(const Communicator& ranks, std::size_t whole, std::size_t columns, Precision precision);

  const Communicator ranks;
  const std::size_t whole, columns;
  const Precision precision;
  const std::size_t unit;  // every slice starts at a multiple of this many blocks, which is a power of two
  const std::size_t first, count;

  Extent share(std::size_t rank) const;

  // Sums up the whole filter, or gives nothing if a particle has failed on any rank. sum(least) sums up this slice,
  // with a largest exponent of `least` or more. It is called again only if the slices' largest differ.
  std::optional<Sums> sum_over_ranks(const std::function<Sums(double least)>& sum,
                                     const std::function<bool()>& faulted);
  void report_fault() {
    sum_over_ranks([](double) { return Sums(); }, [] { return true; });
  }
  std::uint64_t mass_before() const { return mass_before_; }

  // After sum_over_ranks(), for a tick that resamples.
  void exchange_parents(const ParentReader& parents, Resampler resampler, const Tick& tick, const PhiloxKey& key);
  const RemoteParents& remote_parents() const { return remote_; }
  // The columns of the parent of a child of the last exchange_parents(), if it was a parent.
  std::optional<std::vector<double>> remote_parent_columns(std::size_t child) const;

  // After sum_over_ranks(), all of Population::resample_from() but the tally. Positions must have no offset.
  void resample_into(Population& to, const Slice& its_slice, const ParentReader& parents, Resampler resampler,
                     const Tick& tick, const PhiloxKey& key) const;

  // Takes the moments of this slice's next 2^level blocks, for one of Records::moments.
  void add_moments(std::size_t entry, std::size_t level, const Weights<double>::Moments& moments);
  // By entry, the largest subtrees of the tree that lie within this slice.
  std::vector<std::vector<MomentSubtree>> subtrees;

 private:
  Sums totals_ = {};
  std::uint64_t mass_before_ = 0, own_mass_ = 0;
  RemoteParents remote_;
};

// The root of the tree, from all its subtrees in order.
Records::Moments merge_subtrees(std::span<const MomentSubtree> subtrees, Precision precision);

// Why a plan cannot run on slices, if it cannot.
std::optional<std::string> obstacle_to_splitting(const Plan& plan);

}  // namespace shoal
