#pragma once
// The graph: a tape that has been compiled for the backends. Its values are in static single assignment form,
// simplified and scheduled, and every draw has its address. A backend runs regions[0].body in order. interpreter.cpp is
// the reference for what each part means.

#include <algorithm>
#include <array>
#include <functional>
#include <span>
#include <vector>

#include "trace/tape.hpp"

namespace shoal {

using Id = std::uint32_t;

struct Node {
  Op op = Op::Constant;
  std::array<Id, 3> in = {none, none, none};
  std::uint32_t index = 0;
  double value = 0;
  bool varying = false;      // May differ between the particles of a filter that reach it together.
  bool integer = false;      // A whole number within 2^24, made only from constants and pass numbers.
  std::uint32_t origin = 0;  // The index of the tape instruction that it came from.
};

// A variable that a region changes. A loop's body reads it as `inside`, which starts at `initial` and becomes `next`
// after each pass. All of a loop's variables are updated at once, since the `next` of one may be the `inside` of
// another. After the region the variable is `result`, which is the last `next`, or `initial` if the body never ran. A
// branch has no `inside`.
struct Carried {
  Id inside = none, initial = none, next = none, result = none;
};

// A branch or a loop.
struct Region {
  enum class Kind {
    Branch,   // Runs once, where `control` holds.
    Counted,  // Runs `control` times, a whole number that may be 0. `pass` counts from 0.
    Until     // Runs at least once, and until `control`, which the body computes, holds.
  };
  Kind kind = Kind::Branch;
  Id control = none;
  Id pass = none;
  bool divergent = false;  // `control` may differ between particles.
  std::vector<Carried> carried;
  std::vector<Id> body;      // The nodes to run. Constant, Carried, Pass, Uniform and Normal nodes are never listed.
  std::vector<Id> captured;  // The nodes from outside, other than constants, that it or its nested regions read.
};

// One Philox block, with the counter (particle, step, site, iteration): see philox.hpp. It holds four draws in single
// precision and two in double. The two draws of a pair are both uniform or both normal.
struct RandomBlock {
  std::uint32_t site = 0;
  std::array<Op, 2> kinds = {Op::Uniform, Op::Uniform};  // The kind of each pair.
  std::array<Id, 4> draws = {none, none, none, none};    // The node that takes each draw, if any.
  // Whether neighbouring particles share the block, each taking one value for `draws[0]`. The counter then has particle
  // / draws_per_block, and a particle takes draw number particle % draws_per_block. A block inside a divergent region
  // is never shared.
  bool shared = false;
};

constexpr int draws_per_block(Precision precision) { return precision == Precision::Single ? 4 : 2; }

constexpr std::size_t padded_columns(std::size_t columns) { return columns < 3 ? columns : (columns + 3) / 4 * 4; }

// An entry of a table. A position outside the table gives the nearest end, because the position may be anything when
// the result is not used.
inline double entry_of(const Table& table, double row, double column) {
  const double place = row * static_cast<double>(table.columns()) + column;
  const auto last = static_cast<double>(table.values().size()) - 1;
  return table.values()[static_cast<std::int64_t>(place > 0 ? std::min(place, last) : 0)];
}

// A straight-line program for the host. It computes, once and in double precision, the values that depend only on a
// filter's inputs or only on a row's.
struct Prologue {
  std::vector<Node> nodes;  // In order of evaluation. A leaf's `index` is the number of an input.
  std::vector<Id> results;
  std::vector<Table> tables;  // The graph's tables, if any node is a Lookup.
  std::size_t inputs = 0;     // One more than the highest input that is read.

  // For each of `count` rows of `in`, writes the results to the start of a row of `out`.
  void run(std::size_t count, const double* in, std::size_t in_stride, double* out, std::size_t out_stride) const;
};

// Values that depend only on the row and on the pass of one counted loop, such as a covariate in a substep. The host
// computes them for every pass, in double precision. The `index` of the loop's Pass node is the table's number.
struct PassTable {
  Prologue per_row;   // Gives the loop's count, and then the other inputs of `per_pass`.
  Prologue per_pass;  // Its input 0 is the number of the pass.

  // The values of each pass are padded, so that a device can read four at once.
  std::size_t stride() const { return padded_columns(per_pass.results.size()); }
};

// An array that the stage only reads, and whose elements all depend only on the row or all only on the filter. They lie
// side by side among the results of that prologue, so no particle needs its own copy.
struct SharedArray {
  bool per_row = false;
  Prologue elements;
  std::uint32_t first = 0;  // The index of element 0 among the prologue's results.
};

struct Graph {
  Precision precision = Precision::Double;
  std::vector<Node> nodes;      // May include dead nodes, which no region reaches.
  std::vector<Region> regions;  // The first is the whole stage. Those that it does not reach are dead.
  std::vector<RandomBlock> blocks;
  std::vector<std::uint32_t> array_sizes;  // The size of each array that every particle has, or 0 if it is unused.
  std::vector<Table> tables;
  std::vector<HostCall> calls;
  Prologue per_filter, per_row;
  std::vector<PassTable> pass_tables;
  std::vector<SharedArray> shared_arrays;
  std::size_t operations = 0;  // The total length of the bodies.

  const Node& operator[](Id id) const { return nodes[id]; }
};

// What a graph is compiled for.
enum class Purpose {
  Run,  // To run on a backend: Checks have no `shown` operand, and are merged where possible.
  // To find a fault's message: the same draws as for Run, and each Check keeps its message and `shown`.
  Explain,
  Differentiate  // To be differentiated, and never run: as for Explain, but detached() values stay marked.
};

// Called with the graph after each of the compiler's passes, and with the name of the pass.
using PassObserver = std::function<void(const char* pass, const Graph& graph)>;

Graph compile(const Tape& tape, Purpose purpose = Purpose::Run, const PassObserver& observer = {});

// Throws std::logic_error if a graph breaks a rule that the passes and backends rely on.
void verify(const Graph& graph);

// The rough cost of one particle, in additions. `row_values` are the per-row prologue's results for some row, and give
// the lengths of loops such as substeps. Other lengths are guessed.
double cost_of(const Graph& graph, std::span<const double> row_values = {});

}  // namespace shoal
