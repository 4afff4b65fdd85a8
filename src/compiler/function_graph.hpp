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

  // What a node's value is computed from; for a variable that a region changes, its first and later values.
  std::array<Id, 3> operands(Id id) const;
  // By node, whether it may depend on one of `sources`, through arithmetic, arrays, branches or loops.
  std::vector<bool> downstream(const std::vector<Id>& sources) const;
  // Whether a result or a check may depend on one of `count` elements of the argument, from `first` on.
  bool reads(std::size_t first, std::size_t count = 1) const;
  // " (FILE:LINE)" for the user's statement that a node belongs to, " (near FILE:LINE)" if that statement has no line
  // of its own, and nothing if no line is known.
  std::string line_of(Id id) const;

  Tape tape;
  Graph graph;
  std::vector<Id> inputs;                     // by element of the argument; `none` for one that is not read
  std::vector<Id> results;                    // by element of the value
  std::vector<std::pair<Slot, Id>> assigned;  // the variables from outside that it changes
  std::vector<Id> order;                      // every node with a value, after its operands but for a loop's feedback
  std::vector<bool> in_loop;                  // by node

 private:
  void index();
  void list_nodes(std::uint32_t region, bool looped);
  std::vector<std::uint32_t> arrays_with_gaussian_values() const;

  std::vector<Slot> point_;
  std::vector<std::array<Id, 2>> carried_;  // by node
};

}  // namespace shoal
