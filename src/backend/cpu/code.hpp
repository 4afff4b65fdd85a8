#pragma once
// The CPU's form of a stage: a list of operations that each work on a whole tile of particles. translate() orders the
// operations and turns the graph's branches and loops into jumps. assemble() gives their values addresses in scratch
// memory, and joins runs of cheap arithmetic into chains (see link.hpp). A Machine runs the result.

#include <functional>
#include <memory>
#include <shoal/backend/cpu/backend.hpp>
#include <unordered_set>

#include "backend/cpu/link.hpp"
#include "backend/cpu/profiler.hpp"
#include "compiler/graph.hpp"

namespace shoal::cpu {

// One operation on a tile. A scalar is a value that all the tile's particles share; a slot holds a value for each.
struct TileOp {
  enum class Kind : std::uint8_t {
    Link,   // before assembly only: the cheap operation `act`; a Load copies to `out`
    Label,  // before assembly only: the target of jumps to `index`

    Chain,       // runs the chain, interpreted or generated, that starts at `index`
    Sweep,       // applies the costly function `op` to every particle
    Scalar,      // computes `op` once, from scalars
    Entry,       // reads one entry of a table, at a scalar row and column
    Fetch,       // reads `count` entries of a table's row in[0], from column `first`, into scalars
    Require,     // makes a check that is the same for all particles
    Access,      // any other `op`: it reads or writes columns, the history or an array
    Draw,        // draws random block `index`, at iteration in[0]
    Copy,        // copies a scalar
    JumpUnless,  // jumps to `index`, unless the scalar in[0] holds
    Repeat,      // jumps back to `index`, unless the scalar in[0] holds
    Count,       // adds 1 to out[0], and goes back to `index` if that is below in[0]

    // Where particles take a branch or a loop differently, those that go on are packed side by side, so that vector
    // instructions are not wasted on the rest. Each such packed set is a frame.
    EnterBranch,  // opens a frame of the lanes where in[0] holds, and goes to `index` if there are none
    Pack,         // copies a value into the frame
    EnterLoop,    // opens a loop's frame, of all lanes
    FindLeavers,  // finds the lanes that leave the loop, where in[0] holds; goes to `index` if none do
    Retire,       // copies a value of the leaving lanes into the frame outside
    DropLeavers,  // drops the leaving lanes, and goes to `index` if none remain; Packs must follow
    Close,        // returns to the frame outside
    Unpack        // copies a value out of the frame that was just closed
  };

  Kind kind = Kind::Chain;
  Op op = Op::Copy;
  Act act = Act::Load;
  bool reads_own_place = false;  // a Recall of each particle's own value, which needs no gather
  std::uint32_t index = 0;
  std::array<std::uint32_t, 3> in = {none, none, none};
  std::array<std::uint32_t, 4> out = {none, none, none, none};
  std::uint32_t first = 0, count = 0;
  std::uint32_t origin = 0;  // the index of the tape instruction that it came from
  Activity activity = idle;  // for the profiler
};

// Before assembly, a scalar is identified by its index in Listing::scalars. A value that varies among particles is
// identified by its number plus this constant.
inline constexpr std::uint32_t first_varying = 1U << 31;
constexpr bool is_varying(std::uint32_t value) { return value >= first_varying && value != none; }

// A stage's operations before assembly.
struct Listing {
  std::vector<TileOp> tile_ops;
  // The scalars' initial values: the filter's, the row's, then constants and working space.
  std::vector<double> scalars;
  std::unordered_set<std::uint32_t> constants;    // the scalars that never change
  std::uint32_t zero = 0, one = 0, infinity = 0;  // the indices of these constants in `scalars`
  std::uint32_t varying_values = 0, labels = 0;
  std::size_t frames = 1;  // the most frames that are open at once
  double cost = 0;         // a guess at the vector operations for each particle
};

Listing translate(const Graph& graph);

// Appends each chain's interpreter instructions to `links`, and returns where each chain starts. A value is stored in
// memory only if `read` says that something outside the chains reads it, or if a later instruction needs it after the
// accumulator has changed.
std::vector<std::uint32_t> link_chains(const std::vector<std::vector<TileOp>>& chains, std::vector<bool> read,
                                       const std::function<std::uint32_t(std::uint32_t)>& address_of,
                                       std::vector<Link>& links);

// A stage that is ready to run. A Machine's memory holds the scalars, then one tile of each varying value, and then the
// particles' arrays as [array][position][lane].
struct Code {
  std::vector<TileOp> tile_ops;
  std::vector<Link> links;
  std::shared_ptr<const std::byte> generated;  // if set, machine code that replaces `links`
  std::vector<double> scalars;
  std::size_t frames = 1;
  double cost = 0;
  std::size_t tile = 0;  // the most particles to run at once
  std::uint32_t first_slot = 0;
  std::vector<std::size_t> array_starts;
  std::size_t memory = 0;  // the size of the machine's memory, in reals
};

// Compiles a graph for the CPU. Its arithmetic becomes machine code where that can be made, unless the environment has
// SHOAL_INTERPRET=1.
Code assemble(const Graph& graph, const Tape& tape, InstructionSet instructions);

}  // namespace shoal::cpu
