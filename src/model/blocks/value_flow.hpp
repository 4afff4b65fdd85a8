#pragma once
// Follows values through a stretch of tape, pass by pass, to learn which block of a model each one belongs to.
//
// A loop over the units is recorded once, so the tape does not say which element x[u] is. The loops whose counts are
// constants are therefore walked once for each pass, with the arithmetic on constants carried out. The result is a
// graph with a node for each value in each pass. Any other loop or branch is walked once, and a variable from outside
// it gets one node for all that may be assigned to it there.

#include <map>
#include <shoal/model/blocks.hpp>

#include "trace/tape_segment.hpp"

namespace shoal {

// Maps some tape variables to their blocks.
using SlotBlocks = std::map<Slot, std::size_t>;

// Adds to `all` each variable in `slots`, with its entry in `blocks`. One with no block gets `outside`, or is left out
// if that is Blocks::none.
void add_blocks(SlotBlocks& all, const std::vector<Slot>& slots, const std::vector<std::size_t>& blocks,
                std::size_t outside = Blocks::none);

class ValueFlow {
 public:
  using Node = std::uint32_t;
  // For each node, the one block that it is connected to, or else Blocks::none or `several`.
  using Labels = std::vector<std::size_t>;
  static constexpr std::size_t several = Blocks::none - 1;

  // One run of an instruction that the constructor's filter `watched` accepts.
  struct Visit {
    Node result = none;               // The node of its result. It also depends on the conditions around it.
    Node third = none;                // The node of its third operand, if it has one.
    std::vector<std::size_t> passes;  // The pass of each region around it, or SIZE_MAX if that was walked just once.
  };

  // Nodes are made only for the values that are computed from the `sources` or assigned to them. The sources are
  // variables that were declared before the segment. A loop with more passes than there are sources is taken not to run
  // over the units.
  ValueFlow(const TapeSegment& segment, const SlotBlocks& sources, TapeSegment::Filter watched);

  // The runs of each watched instruction, by its index in the segment.
  const std::map<std::size_t, std::vector<Visit>>& visits() const { return visits_; }
  // Labels each value by the blocks of the sources that it is computed from. `blocks` gives those of some sources.
  Labels downstream(const SlotBlocks& blocks) const;
  // Labels each value by the blocks of the sources that it is assigned to. A source keeps its own block, wherever its
  // value goes next.
  Labels upstream(const SlotBlocks& blocks) const;
  // As upstream(), but a value that reaches several blocks has the one that it reaches in the fewest operations.
  Labels nearest(const SlotBlocks& blocks) const;

 private:
  // What is known of a tape variable at present.
  struct Value {
    Node node = none;
    double constant = NAN;
    std::size_t doubts = 0;  // How many regions that are walked just once were open at its declaration.
  };

  void walk(std::size_t first, std::size_t last);
  void walk_region(std::size_t begin);
  void run(std::size_t place);
  double compute(const Instruction& at, std::vector<Node>& from) const;
  std::span<const Slot> elements_at(const Instruction& at) const;
  void assign(Slot slot, double constant, std::vector<Node> from, bool certain);
  Node add_node(std::span<const Node> from);
  Labels spread(const SlotBlocks& blocks, bool forward, bool first_wins) const;

  const TapeSegment& segment_;
  const Tape& tape_;
  const TapeSegment::Filter watched_;
  std::size_t most_passes_, start_;
  std::vector<Value> values_;        // One for each tape variable.
  std::vector<std::size_t> passes_;  // The current pass of each open region.
  // The conditions of the open regions that are walked just once.
  std::vector<Node> conditions_;
  std::map<std::size_t, std::vector<Slot>> assigned_;  // The variables that each of those may change, by its Begin.
  std::map<Slot, std::vector<Node>> source_nodes_;     // Every node that each source has had.
  std::vector<std::pair<Node, Node>> edges_;           // From a value to one that is computed from it.
  Node nodes_ = 0;
  std::map<std::size_t, std::vector<Visit>> visits_;
};

// The block of a watched instruction, as a function of the passes of the loops around it.
class BlockByPass {
 public:
  // `blocks` has one for each visit. Where visits with the same passes disagree, the block is `otherwise`.
  BlockByPass(const std::vector<ValueFlow::Visit>& visits, const std::vector<std::size_t>& blocks,
              std::size_t otherwise);

  // The block, if it is the same in every pass.
  std::optional<std::size_t> constant() const;
  // Records the block, given the pass of each region around the instruction.
  Real operator()(std::span<const Slot> passes) const;

 private:
  std::vector<std::pair<std::size_t, std::size_t>> digits_;  // The depth and the length of each loop that matters.
  std::vector<double> blocks_;
};

// Erases a segment and records it again. `replace(place, passes, again)` is called for each instruction that is not a
// Begin or End. It records something in its place and returns true, or else returns false.
void rerecord(const TapeSegment& segment,
              const std::function<bool(std::size_t, std::span<const Slot>, Rerecording&)>& replace);

}  // namespace shoal
