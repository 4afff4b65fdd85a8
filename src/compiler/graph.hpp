#pragma once
// A tape made ready to run: values in single assignment, simplified and scheduled, with every draw given its address.
// A backend walks regions[0].body in order. `interpret` in interpreter.cpp is the plain statement of what it all means.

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
  bool varying = false;      // may differ between the particles of a filter that reach it together
  bool integer = false;      // a whole number within 2^24, made from constants and passes alone
  std::uint32_t origin = 0;  // the place on the tape of the instruction that it came from
};

// A variable that a region changes. A loop's body reads it as `inside`, which starts at `initial` and becomes `next`
// after each pass (all at once: one's `next` may be another's `inside`). After the region it is `result`: the last
// `next`, or `initial` where the body never ran. A branch has no `inside`.
struct Carried {
  Id inside = none, initial = none, next = none, result = none;
};

struct Region {
  enum class Kind {
    Branch,   // once, where `control` holds
    Counted,  // `control` times, a whole number that may be 0; `pass` counts from 0
    Until     // until `control`, which the body computes, holds; at least once
  };
  Kind kind = Kind::Branch;
  Id control = none;
  Id pass = none;
  bool divergent = false;  // `control` is varying
  std::vector<Carried> carried;
  std::vector<Id> body;      // Constant, Carried, Pass, Uniform and Normal nodes are never listed
  std::vector<Id> captured;  // nodes from outside that the body or its nested regions read, constants aside
};

// One Philox block, with counter (particle, step, site, iteration): see distribution/philox.hpp. It holds four draws in
// single precision and two in double, in pairs of one kind.
struct RandomBlock {
  std::uint32_t site = 0;
  std::array<Op, 2> kinds = {Op::Uniform, Op::Uniform};  // of each pair
  std::array<Id, 4> draws = {none, none, none, none};    // the node that takes each draw, if any
  // The block serves `draws[0]` for that many neighbours: its counter has particle / draws_per_block, and a particle
  // takes draw particle % draws_per_block. Never inside a divergent region.
  bool shared = false;
};

constexpr int draws_per_block(Precision precision) { return precision == Precision::Single ? 4 : 2; }

constexpr std::size_t padded_columns(std::size_t columns) { return columns < 3 ? columns : (columns + 3) / 4 * 4; }

// An entry of a table. A position outside it gives the nearest end, since an unused position may be anything.
inline double entry_of(const Table& table, double row, double column) {
  const double place = row * static_cast<double>(table.columns()) + column;
  const auto last = static_cast<double>(table.values().size()) - 1;
  return table.values()[static_cast<std::int64_t>(place > 0 ? std::min(place, last) : 0)];
}

// What depends only on a filter's inputs, or only on a row's, is computed once on the host, in double precision.
struct Prologue {
  std::vector<Node> nodes;  // in order; a leaf's `index` is an input
  std::vector<Id> results;
  std::vector<Table> tables;  // the graph's, if it has a Lookup
  std::size_t inputs = 0;     // one more than the highest that is read

  // For each of `count` rows of `in`, writes the results to the start of a row of `out`.
  void run(std::size_t count, const double* in, std::size_t in_stride, double* out, std::size_t out_stride) const;
};

// What depends only on the row and on the pass of one counted loop, such as a covariate in a substep. The host computes
// it for every pass, in double precision. The `index` of the loop's Pass is the table's number.
struct PassTable {
  Prologue per_row;   // gives the loop's count, and then the rest of the inputs of `per_pass`
  Prologue per_pass;  // its input 0 is the pass

  // Passes are padded so that a device can read four values at once.
  std::size_t stride() const { return padded_columns(per_pass.results.size()); }
};

// An array that a stage only reads, whose elements all depend on the row alone or all on the filter alone. They lie
// side by side among the results of that prologue, so no particle needs a copy.
struct SharedArray {
  bool per_row = false;
  Prologue elements;
  std::uint32_t first = 0;  // of the results
};

struct Graph {
  Precision precision = Precision::Double;
  std::vector<Node> nodes;      // only those that a region reaches matter
  std::vector<Region> regions;  // the first is the whole stage; only those that it reaches matter
  std::vector<RandomBlock> blocks;
  std::vector<std::uint32_t> array_sizes;  // each particle's own arrays; 0 for one that is not used
  std::vector<Table> tables;
  std::vector<HostCall> calls;
  Prologue per_filter, per_row;
  std::vector<PassTable> pass_tables;
  std::vector<SharedArray> shared_arrays;
  std::size_t operations = 0;  // the total length of the bodies

  const Node& operator[](Id id) const { return nodes[id]; }
};

enum class Purpose {
  Run,           // a Check has no `shown`, and repeated ones are dropped
  Explain,       // the same draws, with what is needed to word a fault
  Differentiate  // as Explain, and a detached Copy stays; never run
};

// Is shown the graph after each of the compiler's passes, with the name of the pass.
using PassObserver = std::function<void(const char* pass, const Graph& graph)>;

Graph compile(const Tape& tape, Purpose purpose = Purpose::Run, const PassObserver& observer = {});

// Throws std::logic_error if a graph breaks a rule that the passes and backends rely on.
void verify(const Graph& graph);

// About what a particle costs, in additions. The results of the per-row prologue for some row tell the length of
// loops such as substeps; other lengths are guessed.
double cost_of(const Graph& graph, std::span<const double> row_values = {});

}  // namespace shoal
