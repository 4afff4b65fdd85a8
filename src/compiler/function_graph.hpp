#pragma once
// A traced function, taken off the current tape and simplified to a graph, to be analysed and written back.

#include <functional>
#include <string>
#include <utility>

#include "compiler/graph.hpp"

namespace shoal {

struct FunctionGraph {
  // Traces `function(at)`. An array that may hold a value computed from the argument or from a normal draw is turned
  // into variables. Throws a ModelError if the function calls plain C++.
  FunctionGraph(const std::function<Vector(const Vector&)>& function, const Vector& at);

  // The nodes that a node's value is computed from. For a variable that a branch or loop changes, they are its initial
  // value and its new one.
  std::array<Id, 3> operands(Id id) const;
  // For each node, whether it may depend on one of `sources`, through arithmetic, arrays, branches or loops.
  std::vector<bool> downstream(const std::vector<Id>& sources) const;
  // Whether a result or a check may depend on one of `count` elements of the argument, from `first` on.
  bool reads(std::size_t first, std::size_t count = 1) const;
  // " (FILE:LINE)" for the user's statement that a node belongs to, " (near FILE:LINE)" if that statement has no line
  // of its own, and nothing if no line is known.
  std::string line_of(Id id) const;

  Tape tape;
  Graph graph;
  std::vector<Id> inputs;                     // each element of the argument, or `none` if it is not read
  std::vector<Id> results;                    // each element of the function's result
  std::vector<std::pair<Slot, Id>> assigned;  // the variables from outside that it changes
  // Every node that has a value. Each comes after its operands, except for values from a loop's previous pass.
  std::vector<Id> order;
  std::vector<bool> in_loop;  // whether each node is inside a loop

 private:
  void index();
  void list_nodes(std::uint32_t region, bool looped);
  std::vector<std::uint32_t> arrays_with_gaussian_values() const;

  std::vector<Slot> point_;
  std::vector<std::array<Id, 2>> carried_;  // the initial and new value of each Carried node
};

}  // namespace shoal
