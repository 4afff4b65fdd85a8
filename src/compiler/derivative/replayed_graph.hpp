#pragma once
// The state of a graph that is being recorded back onto the current tape with its derivatives.
//
// This code holds variables by their numbers on the tape (Slots), and not as Reals. It needs them after the loop that
// declared them has ended, when a Real may no longer be used.

#include <map>

#include "compiler/derivative/activity.hpp"
#include "trace/recorder.hpp"

namespace shoal {

Bool condition_in(Slot slot);
Slot new_variable(const Real& value);  // Declares a tape variable that starts with `value`.
void assign(Slot variable, const Real& value);

// A tape variable that holds a condition. `none` stands for a condition that always holds.
using Mask = Slot;
Mask narrowed(Mask mask, const Bool& condition);  // The conjunction of the two.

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
    // For each of `inputs`, the tape variable that holds the derivative, or `none` if it is always 0.
    std::vector<Slot> by_input;
    Arrays by_array;
  };
  std::vector<Id> inputs;
  std::vector<Row> rows;
};

// A graph that has been recorded onto the current tape, with the tape variable that holds each of its nodes.
struct ReplayedGraph {
  Real operator[](Id id) const;
  Bool condition(Id id) const { return Recorder::condition((*this)[id]); }

  const Graph& graph;
  const Activity& active;
  std::vector<Slot> slots = std::vector<Slot>(graph.nodes.size(), none);
  std::map<std::uint32_t, Sensitivity> loops = {};  // Keyed by region.
};

}  // namespace shoal
