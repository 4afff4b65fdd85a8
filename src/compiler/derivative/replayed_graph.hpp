#pragma once
// A graph that is being written back onto the current tape, with its derivatives.
//
// This code keeps slots where other code keeps Reals: it outlives the loops that it records, and a Real may not.

#include <map>
#include <optional>

#include "compiler/derivative/activity.hpp"
#include "trace/recorder.hpp"

namespace shoal {

Bool condition_in(Slot slot);
Slot new_variable(const Real& value);
void assign(Slot variable, const Real& value);

// A condition's slot, where `none` stands for always.
using Mask = Slot;
Mask narrowed(Mask mask, const Bool& condition);

// An array on the tape.
struct Array {
  static Array zeros(std::size_t size);
  static Array work(std::size_t size);  // as a WorkArray is
  const std::vector<Slot>& slots() const;
  Real load(const Real& position) const;
  void store(const Real& position, const Real& value) const;

  std::uint32_t index;
  double work_size = 0;
};

using Arrays = std::map<std::uint32_t, Array>;  // by the graph's array

// The derivatives of a loop's variables by what it reads. Each pass brings them up to date, so none is recorded.
struct Sensitivity {
  struct Row {
    Carried variable;
    std::vector<Slot> by_input;  // `none` where it is always 0
    Arrays by_array;
  };
  std::vector<Id> inputs;
  std::vector<Row> rows;
};

struct ReplayedGraph {
  Real operator[](Id id) const;
  Bool condition(Id id) const { return Recorder::condition((*this)[id]); }

  const Graph& graph;
  const Activity& active;
  std::vector<Slot> slots = std::vector<Slot>(graph.nodes.size(), none);
  std::map<std::uint32_t, Sensitivity> loops = {};  // by region
};

}  // namespace shoal
