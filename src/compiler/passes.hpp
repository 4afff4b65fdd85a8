#pragma once
// The compiler's passes from a tape to a graph, which compile() runs in order.

#include <string>

#include "compiler/builder.hpp"
#include "compiler/graph.hpp"
#include "trace/tape.hpp"

namespace shoal {

// Turns the tape's variables into values that are each defined once, and unrolls short loops. An array is kept in
// memory only if it must be, and never if it is flagged in `in_registers`.
Builder lower(const Tape& tape, Purpose purpose, const std::vector<bool>& in_registers);

// Runs lower(), and then removes dead code and turns the checks that are attached to values (Guards) into statements.
// The result is not yet specialised for a device.
Builder simplify(const Tape& tape, Purpose purpose, const std::vector<bool>& in_registers);

// Adds a Check to the builder's current region, as one statement for each part of its condition.
void add_check(Builder& builder, Purpose purpose, const Node& check);

// Call this before a region closes. For each Guard (a value with an attached check) it adds a Check, which applies only
// to the particles that use the value.
void resolve_guards(Builder& builder, Purpose purpose);

// Merges the checks that the host can make into one for each prologue. Other checks of the same condition merge too.
void merge_host_checks(Builder& builder);

// Builds the graph again without its Guards. Nothing that is computed from a Guard can be moved, so only now can that
// work be folded, merged, and taken out of its loops and branches.
Builder hoist(const Graph& graph, Purpose purpose);

// Gives the number of the prologue's input that stands for a node, if there is one.
using InputOf = std::function<std::optional<std::uint32_t>(Id)>;

// The host's program that computes `results`. Its leaves are the nodes that `input_of` names, the constants, and the
// filter's or row's inputs.
Prologue prologue_for(const Graph& graph, const std::vector<Id>& results, const InputOf& input_of = {});

// Moves what the host can compute into the prologues and the tables of passes.
void move_to_host(Graph& graph, Purpose purpose);

// Does the arithmetic on each row of a data table once, on the host, and makes the graph read it from a new table.
void tabulate(Graph& graph);

// Drops every node and carried variable that no statement needs.
void remove_dead_code(Graph& graph);

// Forms fused multiply-adds.
void fuse_multiplies(Graph& graph);
// Sets Node::varying and Region::divergent.
void mark_varying(Graph& graph);
// Groups the draws into RandomBlocks.
void assign_draws(Graph& graph);

// Orders each body so that a value is computed just before its first use, and lists what each region captures.
void schedule(Graph& graph, Purpose purpose);

// Calls `visit(id)` on each operand of node `id`, by reference. A Region node's operands are its control and the
// initial and next values of its variables, but not the operands of its body's nodes.
template <class MaybeConstGraph, class Visit>
void for_operands(MaybeConstGraph& graph, Id id, Visit&& visit) {
  for (auto& operand : graph.nodes[id].in) {
    if (operand != none) visit(operand);
  }
  if (graph[id].op != Op::Region) return;
  auto& region = graph.regions[graph[id].index];
  visit(region.control);
  for (auto& variable : region.carried) {
    visit(variable.initial);
    visit(variable.next);
  }
}

// Calls `visit(id)` on each node listed in a region or in those nested in it.
template <class Visit>
void for_nodes(const Graph& graph, std::uint32_t region, Visit&& visit) {
  for (const Id id : graph.regions[region].body) {
    visit(id);
    if (graph[id].op == Op::Region) for_nodes(graph, graph[id].index, visit);
  }
}

// Returns the stage changed so that, after it computes and writes column k, it continues with the value of column
// `given` + k. The tape is returned unchanged if that would alter its draws.
Tape with_outputs_substituted(const Tape& tape, std::uint32_t given);

// Prints a tape, with a line for each instruction. Variables are named s0, s1...
std::string print(const Tape& tape);

// A line for each live node, after the host's programs. Values are numbered as they first appear, so that the text does
// not depend on what the passes removed. A value is named v0, v1... if mark_varying() has found that it varies between
// particles, and otherwise u0, u1...
std::string print(const Graph& graph);

// Prints the tape, and its graph after the named pass, or after every pass if the name is "all". Throws an InputError
// that lists the passes if there is no such pass.
std::string print_compilation(const Tape& tape, const std::string& pass);

}  // namespace shoal
