#pragma once
// The steps from a tape to a graph, in the order that compile() takes them.

#include "compiler/builder.hpp"

namespace shoal {

// Turns slots into values, unrolls short loops, and keeps in memory only the arrays that need it and that
// `in_registers` does not name.
Builder lower(const Tape& tape, Purpose purpose, const std::vector<bool>& in_registers);

// That, with no Guard and no dead code left: the steps before any that suit a graph to a device.
Builder simplify(const Tape& tape, Purpose purpose, const std::vector<bool>& in_registers);

// Adds a Check to the builder's current region, as one statement for each part of its condition.
void add_check(Builder& builder, Purpose purpose, const Node& check);

// Before a region closes, makes each of its Guards a Check of the particles that use the guarded value.
void resolve_guards(Builder& builder, Purpose purpose);

// Joins the stage's checks that the host can make into one for each prologue, and those of one condition into one.
void merge_host_checks(Builder& builder);

// Builds the graph again. A Guard pins all that is made from it, and with the guards gone that work can fold, be shared
// and leave its loops and branches.
Builder hoist(const Graph& graph, Purpose purpose);

// Which of a prologue's inputs stands for a node, if one does.
using InputOf = std::function<std::optional<std::uint32_t>(Id)>;

// The host's program for `results`. It starts from the nodes that `input_of` names, and from those that are given.
Prologue prologue_for(const Graph& graph, const std::vector<Id>& results, const InputOf& input_of = {});

// Moves what the host can compute into the prologues and the tables of passes.
void move_to_host(Graph& graph, Purpose purpose);

// Moves the arithmetic on a table's row to the host, which leaves its results in a new table.
void tabulate(Graph& graph);

// Drops every node and carried variable that no statement needs.
void remove_dead_code(Graph& graph);

void fuse_multiplies(Graph& graph);
void mark_varying(Graph& graph);
void assign_draws(Graph& graph);

// Orders each body so that a value is computed just before its first use, and lists what each region captures.
void schedule(Graph& graph, Purpose purpose);

// Calls `visit(id)` on everything that node `id` reads directly, and may let it change them. For a Region node that is
// what its own workings read, from inside it or outside: not what its body's nodes do.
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

}  // namespace shoal
