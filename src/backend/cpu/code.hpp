#pragma once
// The CPU's form of a stage: a list of operations that each work on a whole tile of particles. translate() orders the
// operations and turns the graph's branches and loops into jumps. assemble() gives their values places in memory and
// joins runs of arithmetic into chains. A Machine runs the result.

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
    Link,   // only before assembly: `act`, where a Load is a copy to `out`
    Label,  // only before assembly: number `index`

    Chain,    // the links from `index`, or the generated function there
    Sweep,    // arithmetic `op` on slots
    Scalar,   // arithmetic `op` on scalars
    Entry,    // a Lookup at scalars
    Fetch,    // `count` neighbouring entries from column `first` of the row in[0], as Lookup, SharedLoad or PassValue
    Require,  // a Check of scalars
    Access,   // any other `op`: it reads or writes something outside the machine, or an array
    Draw,     // random block `index`, at iteration in[0]
    Copy,     // of a scalar
    JumpUnless,  // to `index`, unless the scalar in[0] holds
    Repeat,      // the same, backward
    Count,       // adds 1 to out[0], and goes back to `index` if that is below in[0]

    // Where particles take a branch or a loop differently, those that go on are packed side by side, so that vector
    // instructions are not wasted on the rest. Each such packed set is a frame.
    EnterBranch,  // opens a frame of the lanes where in[0] holds, and goes to `index` if there are none
    Pack,         // a value into the frame
    EnterLoop,    // opens a loop's frame, of all lanes
    FindLeavers,  // finds those that leave the loop, where in[0] holds, and goes to `index` if there are none
    Retire,       // a value of those that leave, into the frame outside
    DropLeavers,  // drops them, and goes to `index` if no others remain; Packs must follow
    Close,        // returns to the frame outside
    Unpack        // a value from the frame that was just closed
  };

  Kind kind = Kind::Chain;
  Op op = Op::Copy;
  Act act = Act::Load;
  bool reads_own_place = false;  // a Recall of each particle's own value, which needs no gather
  std::uint32_t index = 0;
  std::array<std::uint32_t, 3> in = {none, none, none};
  std::array<std::uint32_t, 4> out = {none, none, none, none};
  std::uint32_t first = 0, count = 0;
  std::uint32_t origin = 0;  // the place on the tape that it came from
  Activity activity = idle;  // for the profiler
};

// Before assembly, a value is named by the place of a scalar or, if it varies among particles, by its number plus this.
inline constexpr std::uint32_t first_varying = 1U << 31;
constexpr bool is_varying(std::uint32_t value) { return value >= first_varying && value != none; }

// A stage's operations before assembly.
struct Listing {
  std::vector<TileOp> tile_ops;
  std::vector<double> scalars;  // as they start: the filter's values, the row's, then constants and working space
  std::unordered_set<std::uint32_t> constants;    // the scalars that never change
  std::uint32_t zero = 0, one = 0, infinity = 0;  // the places of these constants
  std::uint32_t varying_values = 0, labels = 0;
  std::size_t frames = 1;  // the most frames that are open at once
  double cost = 0;         // a guess at the vector operations for each particle
};

Listing translate(const Graph& graph);

// Appends each chain's links to `links`, and returns where each chain starts. A value is stored to its slot only if
// `read` says that something outside the chains reads it, or if a later link needs it after the accumulator has
// changed.
std::vector<std::uint32_t> link_chains(const std::vector<std::vector<TileOp>>& chains, std::vector<bool> read,
                                       const std::function<std::uint32_t(std::uint32_t)>& address_of,
                                       std::vector<Link>& links);

// A stage that is ready to run. A machine's memory holds the scalars, then the slots, and then the particles' own
// arrays as [array][position][lane].
struct Code {
  std::vector<TileOp> tile_ops;
  std::vector<Link> links;
  std::shared_ptr<const std::byte> generated;  // machine code in place of the links
  std::vector<double> scalars;
  std::size_t frames = 1;
  double cost = 0;
  std::size_t tile = 0;  // the most particles to run at once
  std::uint32_t first_slot = 0;
  std::vector<std::size_t> array_starts;
  std::size_t memory = 0;  // the size of the machine's memory, in reals
};

// Chains become machine code where that can be made, unless the environment has SHOAL_INTERPRET=1.
Code assemble(const Graph& graph, const Tape& tape, InstructionSet instructions);

}  // namespace shoal::cpu
