#pragma once
// The state of a graph that is being recorded back onto the current tape with its derivatives.
//
// This code keeps slots where other code keeps Reals, because it outlives the loops that it records and a Real cannot.

#include <map>

#include "compiler/derivative/activity.hpp"
#include "trace/recorder.hpp"

namespace shoal {

Bool condition_in(Slot slot);
Slot new_variable(const Real& value);  // A new slot that starts with `value`.
void assign(Slot variable, const Real& value);

// The slot of a condition. `none` stands for a condition that always holds.
using Mask = Slot;
Mask narrowed(Mask mask, const Bool& condition);  // Holds where both do.

// An array on the tape.
struct Array {
  static Array zeros(std::size_t size);
  static Array work(std::size_t size);  // A scratch array, stored as a WorkArray is.
  const std::vector<Slot>& slots() const;
  Real load(const Real& position) const;
  void store(const Real& position, const Real& value) const;

  std::uint32_t index;
  double work_size = 0;
};

using Arrays = std::map<std::uint32_t, Array>;  // Keyed by the array's index in the graph.

// The derivatives of a loop's variables by the values that it reads from outside. Each pass updates them in forward
// mode, so no pass has to be stored.
struct Sensitivity {
  struct Row {
    Carried variable;
    std::vector<Slot> by_input;  // For each of `inputs`, the derivative's slot, or `none` if it is always 0.
    Arrays by_array;
  };
  std::vector<Id> inputs;
  std::vector<Row> rows;
};

// The slot on the current tape that holds each node of the graph.
struct ReplayedGraph {
  Real operator[](Id id) const;
  Bool condition(Id id) const { return Recorder::condition((*this)[id]); }

  const Graph& graph;
  const Activity& active;
  std::vector<Slot> slots = std::vector<Slot>(graph.nodes.size(), none);
  std::map<std::uint32_t, Sensitivity> loops = {};  // Keyed by region.
};

}  // namespace shoal
