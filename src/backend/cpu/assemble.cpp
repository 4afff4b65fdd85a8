// Turns a Listing into Code. It joins runs of cheap arithmetic into chains (see link.hpp), gives each varying value a
// slot (scratch memory for one tile of it), and chooses the size of a tile.

#include <algorithm>
#include <numeric>
#include <utility>

#include "backend/cpu/code.hpp"
#include "backend/cpu/kernels.hpp"
#include "backend/cpu/native/generator.hpp"
#include "support/environment.hpp"
#include "trace/many_states_mark.hpp"

namespace shoal::cpu {
namespace {

using Kind = TileOp::Kind;
using Value = std::uint32_t;

struct Life {
  std::size_t first = SIZE_MAX, last = 0;
};

// The first and last operation of each loop.
std::vector<Life> loops_in(const Listing& listing) {
  std::vector<Life> loops;
  std::vector<std::size_t> labels(listing.labels);
  for (std::size_t at = 0; at < listing.tile_ops.size(); ++at) {
    const TileOp& tile_op = listing.tile_ops[at];
    if (tile_op.kind == Kind::Label) labels[tile_op.index] = at;
    if (tile_op.kind == Kind::Repeat || tile_op.kind == Kind::Count) loops.push_back({labels[tile_op.index], at});
  }
  return loops;
}

// The live range of each varying value. A value that enters or leaves a loop is live throughout the loop.
std::vector<Life> lives_in(const Listing& listing) {
  std::vector<Life> lives(listing.varying_values);
  for (std::size_t at = 0; at < listing.tile_ops.size(); ++at) {
    const TileOp& tile_op = listing.tile_ops[at];
    const auto mention = [&](Value value) {
      if (is_varying(value)) lives[value - first_varying] = {std::min(lives[value - first_varying].first, at), at};
    };
    std::ranges::for_each(tile_op.in, mention);
    std::ranges::for_each(tile_op.out, mention);
  }
  for (const Life& loop : loops_in(listing)) {
    const auto inside = [&](std::size_t at) { return loop.first <= at && at <= loop.last; };
    const auto extend = [&](Value value) {
      if (!is_varying(value)) return;
      Life& life = lives[value - first_varying];
      if (inside(life.first) != inside(life.last))
        life = {std::min(life.first, loop.first), std::max(life.last, loop.last)};
    };
    for (std::size_t at = loop.first; at <= loop.last; ++at) {
      std::ranges::for_each(listing.tile_ops[at].in, extend);
      std::ranges::for_each(listing.tile_ops[at].out, extend);
    }
  }
  return lives;
}

struct Slots {
  std::vector<std::uint32_t> of;  // each varying value's slot, or `none` if it needs no memory
  std::uint32_t count = 0;
};

// Gives the varying values their slots of scratch memory, by linear-scan register allocation. The slot that was freed
// last is reused first: it is still in the cache, and copying its last value into it then needs no work.
Slots allocate(const Listing& listing, const std::vector<bool>& wanted) {
  const std::vector<Life> lives = lives_in(listing);
  std::vector<std::vector<Value>> born(listing.tile_ops.size()), ended(listing.tile_ops.size());
  for (Value value = 0; value < lives.size(); ++value) {
    if (lives[value].first == SIZE_MAX || !wanted[value]) continue;
    born[lives[value].first].push_back(value);
    if (lives[value].last > lives[value].first) ended[lives[value].last].push_back(value);
  }
  Slots slots = {std::vector<std::uint32_t>(lives.size(), none)};
  std::vector<std::uint32_t> free;
  for (std::size_t at = 0; at < born.size(); ++at) {
    for (const Value value : ended[at]) free.push_back(slots.of[value]);
    for (const Value value : born[at]) {
      if (free.empty()) free.push_back(slots.count++);
      slots.of[value] = free.back();
      free.pop_back();
    }
    for (const Value value : born[at]) {
      if (lives[value].last == at) free.push_back(slots.of[value]);
    }
  }
  return slots;
}

// Chooses the number of particles in a tile: as many as keep the stage's scratch memory in the first-level cache, but
// at least as many as the interpreter holds in registers. A stage with divergent branches gets more, since few of a
// tile's particles may take a branch.
//
// The particles' arrays are kept within the second-level cache. A stage of many states gets long tiles even so: its
// columns outgrow that cache anyway, and a short tile would read them in pieces too small for the memory to stream.
std::size_t tile_for(const Graph& graph, const Tape& tape, const Listing& listing, std::size_t slots) {
  constexpr std::size_t cache_bytes = 24 << 10, accumulator_bytes = 1 << 10;
  const bool many_states = has_many_states(tape);
  const std::size_t array_bytes = many_states ? 16 << 20 : 1 << 20;
  constexpr std::size_t many_slots = 128;  // with this many no tile fits the cache, so longer tiles are better
  const std::size_t bytes = bytes_of(graph.precision);
  const std::size_t elements = std::accumulate(graph.array_sizes.begin(), graph.array_sizes.end(), std::size_t{0});
  const std::size_t least = listing.frames > 1 || many_states ? max_tile / 2
                            : slots > many_slots              ? block_size
                                                              : accumulator_bytes / bytes;
  std::size_t tile = max_tile;
  while (tile > least && (slots + elements) * tile * bytes > cache_bytes) tile /= 2;
  while (tile > granule && elements * tile * bytes > array_bytes) tile /= 2;
  return tile;
}

bool is_scalar(Kind kind) {
  return kind == Kind::Scalar || kind == Kind::Entry || kind == Kind::Fetch || kind == Kind::Require;
}

bool jumps(Kind kind) {
  return (kind >= Kind::JumpUnless && kind <= Kind::EnterBranch) || kind == Kind::FindLeavers ||
         kind == Kind::DropLeavers;
}

// A Listing in which each run of cheap arithmetic has become one Chain operation, whose `index` points into `chains`.
// Its jumps have their final targets.
struct Chained {
  Chained(const Listing& listing, std::size_t longest) : read_by_ops(listing.varying_values) {
    std::vector<std::uint32_t> labels(listing.labels);
    std::vector<TileOp> open;
    const auto end_chain = [&] {
      if (open.empty()) return;
      tile_ops.push_back({.kind = Kind::Chain, .index = static_cast<std::uint32_t>(chains.size())});
      chains.push_back(std::exchange(open, {}));
    };
    for (const TileOp& tile_op : listing.tile_ops) {
      // An operation on scalars does not end the open chain, since it can run before the chain does.
      if (tile_op.kind == Kind::Link ? open.size() == longest : !is_scalar(tile_op.kind)) end_chain();
      if (tile_op.kind == Kind::Label) {
        labels[tile_op.index] = static_cast<std::uint32_t>(tile_ops.size());
      } else {
        (tile_op.kind == Kind::Link ? open : tile_ops).push_back(tile_op);
      }
    }
    end_chain();
    for (TileOp& tile_op : tile_ops) {
      if (jumps(tile_op.kind)) tile_op.index = labels[tile_op.index];
      for (const Value value : tile_op.in) mark(read_by_ops, value);
      if (tile_op.kind == Kind::Unpack) mark(read_by_ops, tile_op.out[0]);
    }
  }

  static void mark(std::vector<bool>& marks, Value value) {
    if (is_varying(value)) marks[value - first_varying] = true;
  }

  // For each varying value, whether it passes from one operation to another. The rest are used in only one chain.
  std::vector<bool> between_ops() const {
    std::vector<bool> passed = read_by_ops;
    std::vector<std::size_t> set_in(passed.size(), SIZE_MAX);
    for (std::size_t chain = 0; chain < chains.size(); ++chain) {
      for (const TileOp& link : chains[chain]) {
        for (const Value value : link.in) {
          if (is_varying(value) && set_in[value - first_varying] != chain) mark(passed, value);
        }
        if (is_varying(link.out[0])) set_in[link.out[0] - first_varying] = chain;
      }
    }
    for (const TileOp& tile_op : tile_ops) {
      for (const Value value : tile_op.out) mark(passed, value);
    }
    return passed;
  }

  std::vector<TileOp> tile_ops;
  std::vector<std::vector<TileOp>> chains;
  std::vector<bool> read_by_ops;  // whether an operation outside any chain reads each varying value
};

// Tells the profiler which lines of the model each operation comes from. A chain's time is divided equally among the
// operations in it.
void name_activities(Chained& chained, const Tape& tape) {
  const std::vector<std::string> lines = source_lines(tape);
  for (TileOp& tile_op : chained.tile_ops) {
    std::map<std::string, double> weights;
    for (const TileOp& part : tile_op.kind == Kind::Chain ? chained.chains[tile_op.index] : std::vector{tile_op})
      ++weights[lines[part.origin]];
    tile_op.activity = new_activity(weights);
  }
}

// Turns the listing into Code. If `generator` is null, the arithmetic is interpreted and not compiled to machine code.
Code assembled(const Graph& graph, const Tape& tape, const Listing& listing, ChainGenerator* generator) {
  Chained chained(listing, generator != nullptr ? longest_generated_chain : SIZE_MAX);
  if (is_sampling()) name_activities(chained, tape);
  const Slots slots =
      allocate(listing, generator != nullptr ? chained.between_ops() : std::vector<bool>(listing.varying_values, true));
  Code code = {.tile_ops = chained.tile_ops,
               .scalars = listing.scalars,
               .frames = listing.frames,
               .cost = listing.cost,
               .tile = tile_for(graph, tape, listing, slots.count),
               .first_slot = static_cast<std::uint32_t>((listing.scalars.size() + granule - 1) / granule * granule)};
  code.memory = code.first_slot + slots.count * (code.tile + granule);
  for (const std::uint32_t size : graph.array_sizes) {
    code.array_starts.push_back(code.memory);
    code.memory += size * code.tile;
  }

  const std::function address_of = [&](Value value) -> std::uint32_t {
    if (!is_varying(value)) return value == none ? 0 : value;
    const std::uint32_t slot = slots.of[value - first_varying];
    return slot == none ? none : static_cast<std::uint32_t>(code.first_slot + slot * (code.tile + granule));
  };
  std::vector<std::uint32_t> starts;
  if (generator != nullptr) {
    for (const std::vector<TileOp>& chain : chained.chains)
      starts.push_back(generator->add(formulas_of(chain, listing, address_of)));
    code.generated = generator->finish();
  } else {
    starts = link_chains(chained.chains, chained.read_by_ops, address_of, code.links);
  }
  for (TileOp& tile_op : code.tile_ops) {
    if (tile_op.kind == Kind::Chain) tile_op.index = starts[tile_op.index];
    for (Value& value : tile_op.in) value = address_of(value);
    for (Value& value : tile_op.out) value = value == none ? none : address_of(value);
  }
  return code;
}

}  // namespace

Code assemble(const Graph& graph, const Tape& tape, InstructionSet instructions) {
  const Listing listing = translate(graph);
  // A very long stage is interpreted, since its machine code would not fit the cache. A stage with divergent branches
  // is exempt, since each tile runs only a part of its code. So is one with a short loop, such as one over the rows of
  // the data, where it may spend nearly all its time.
  const auto is_short = [](const Life& loop) { return loop.last - loop.first < longest_generated_listing / 8; };
  const bool too_long = listing.frames == 1 && listing.tile_ops.size() > longest_generated_listing &&
                        std::ranges::none_of(loops_in(listing), is_short);
  const bool generates = !too_long && environment("SHOAL_INTERPRET") != "1";
  if (const auto generator = generates ? chain_generator(instructions, graph.precision) : nullptr) {
    if (Code code = assembled(graph, tape, listing, generator.get()); code.generated) return code;
  }
  return assembled(graph, tape, listing, nullptr);
}

}  // namespace shoal::cpu
