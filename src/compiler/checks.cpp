// Turns Guards into Checks, and simplifies and merges Checks. A Guard is a check that is attached to a value, and fails
// only for the particles that use that value. So its Check needs the condition under which the value is used.

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "compiler/passes.hpp"

namespace shoal {
namespace {

// Rewrites a range check of exp(x) as one of x. A scale is often exp(x), and if a density uses only its logarithm, the
// exponential is then never computed.
Id without_exp(Builder& builder, Id valid) {
  const Node test = builder.graph[valid];
  const auto exponent = [&](Id id) { return builder.graph[id].op == Op::Exp ? builder.graph[id].in[0] : none; };
  if (test.op == Op::IsFinite && exponent(test.in[0]) != none) {
    const Id x = exponent(test.in[0]);
    return builder.arithmetic(Op::Less, x, builder.constant(INFINITY));
  }
  if (test.op != Op::Less && test.op != Op::LessEqual) return valid;
  if (const Id x = exponent(test.in[1]); x != none && builder.is(test.in[0], 0)) {
    return builder.arithmetic(test.op, builder.constant(-INFINITY), x);
  }
  if (const Id x = exponent(test.in[0]); x != none && builder.is(test.in[1], INFINITY)) {
    return builder.arithmetic(test.op, x, test.in[1]);
  }
  return valid;
}

bool has_effect(const Graph& graph, Id id) {
  bool found = writes_array(graph[id].op) || is_result(graph[id].op);
  if (graph[id].op == Op::Region)
    for_nodes(graph, graph[id].index, [&](Id inner) { found |= graph[inner].op == Op::Store; });
  return found;
}

// The node that produces a value: for the result of a branch or loop, that is its Region node.
Id source(const Graph& graph, Id id) {
  return graph[id].op == Op::Carried && graph[id].in[0] != none ? graph[id].in[0] : id;
}

// Calls `visit` on each node that `id` reads, including those that a Region node's body reads.
template <class Visit>
void for_reads(Graph& graph, Id id, Visit visit) {
  std::vector<Id> reads;
  const auto collect = [&](Id node) { for_operands(graph, node, [&](Id operand) { reads.push_back(operand); }); };
  collect(id);
  if (graph[id].op == Op::Region) for_nodes(graph, graph[id].index, collect);
  std::ranges::for_each(reads, visit);
}

// For each value that is computed from a Guard, finds the condition under which the region's results depend on it.
class Needs {
 public:
  Needs(Builder& builder, const std::vector<Id>& body) : builder_(builder), graph_(builder.graph) {
    const Id never = builder.constant(0), always = builder.constant(1);
    for (const Id id : body) {
      bool guarded = graph_[id].op == Op::Guard;
      for_reads(graph_, id, [&](Id operand) { guarded |= needs_.contains(source(graph_, operand)); });
      if (guarded) needs_[id] = never;
    }
    if (builder.region().kind == Region::Kind::Until) add(builder.region().control, always);
    for (const Carried& variable : std::vector(builder.region().carried)) add(variable.next, always);
    for (auto id = body.rbegin(); id != body.rend(); ++id) {
      if (needs_.contains(*id)) spread(*id, has_effect(graph_, *id) || graph_[*id].op == Op::Check ? always : of(*id));
    }
  }

  Id of(Id id) const { return needs_.at(id); }

 private:
  void add(Id id, Id when, Id and_when = none) {
    const auto need = needs_.find(source(graph_, id));
    if (need == needs_.end() || builder_.is(need->second, 1)) return;
    if (and_when != none) when = builder_.arithmetic(Op::And, when, and_when);
    need->second = builder_.arithmetic(Op::Or, need->second, when);
  }

  // Notes that a node's operands are needed where the condition `when` holds. An arm of a select is needed only where
  // it is also chosen.
  void spread(Id id, Id when) {
    const Op op = graph_[id].op;
    const auto [a, b, c] = graph_[id].in;
    if (op == Op::Select || op == Op::And || op == Op::Or) {
      const Id not_a = builder_.arithmetic(Op::Not, a);
      add(a, when);
      add(b, when, op == Op::Or ? not_a : a);
      if (op == Op::Select) add(c, when, not_a);
    } else if (op == Op::Region && graph_.regions[graph_[id].index].kind == Region::Kind::Branch) {
      const Region branch = graph_.regions[graph_[id].index];
      add(branch.control, when);
      for (const Carried& variable : branch.carried) add(variable.initial, when);
      for_reads(graph_, id, [&](Id operand) { add(operand, when, branch.control); });
    } else {
      for_reads(graph_, id, [&](Id operand) { add(operand, when); });
    }
  }

  Builder& builder_;
  Graph& graph_;
  std::unordered_map<Id, Id> needs_;
};

// Merges the checks x > -infinity and x < infinity into one IsFinite, which replaces the earlier of them. `checks` maps
// each condition to its Check.
void merge_bounds(Builder& builder, const std::unordered_map<Id, Id>& checks, std::vector<Id>& body) {
  Graph& graph = builder.graph;
  std::unordered_set<Id> merged;
  for (const Id id : body) {
    if (graph[id].op != Op::Check) continue;
    const Node upper = graph[graph[id].in[0]];
    if (upper.op != Op::Less || !builder.is(upper.in[1], INFINITY)) continue;
    const auto lower = checks.find(builder.arithmetic(Op::Less, builder.constant(-INFINITY), upper.in[0]));
    if (lower == checks.end() || graph[lower->second].in[1] != graph[id].in[1]) continue;
    const Id finite = builder.arithmetic(Op::IsFinite, upper.in[0]);
    graph.nodes[std::min(id, lower->second)].in[0] = finite;
    merged.insert(std::max(id, lower->second));
  }
  std::erase_if(body, [&](Id id) { return merged.contains(id); });
}

}  // namespace

void add_check(Builder& builder, Purpose purpose, const Node& check) {
  const auto [valid, needed, shown] = check.in;
  if (builder.is(valid, 1) || builder.is(needed, 0)) return;
  if (const Node both = builder.graph[valid]; both.op == Op::And && builder.dependence(valid) > on_row) {
    for (const Id part : {both.in[0], both.in[1]}) {
      add_check(builder, purpose, {.op = Op::Check, .in = {part, needed, shown}, .index = check.index});
    }
    return;
  }
  const bool runs = purpose == Purpose::Run;
  const Node plain = {
      .op = Op::Check, .in = {without_exp(builder, valid), needed, runs ? none : shown}, .index = check.index};
  if (!runs || !builder.hoist_check(plain)) builder.pinned(plain);
}

void merge_host_checks(Builder& builder) {
  Graph& graph = builder.graph;
  const auto joint = [&](Id a, Id b) { return builder.dependence(a) | builder.dependence(b); };
  std::array<Id, on_both> all_valid;  // The conjunction of the host's checks, for each kind of Dependence.
  all_valid.fill(builder.constant(1));
  std::unordered_map<Id, Id> checks;  // The first Check of each condition.
  std::vector<Id> kept;
  for (const Id id : std::exchange(builder.region().body, {})) {
    const auto [valid, needed, shown] = graph[id].in;
    if (graph[id].op == Op::Check && joint(valid, needed) < on_both) {
      Id& all = all_valid[joint(valid, needed)];
      all = builder.arithmetic(Op::And, all, builder.arithmetic(Op::Or, valid, builder.arithmetic(Op::Not, needed)));
      continue;
    }
    if (graph[id].op == Op::Check) {
      const Id first = checks.emplace(valid, id).first->second;
      if (first != id && joint(graph[first].in[1], needed) < on_both) {
        const Id either = builder.arithmetic(Op::Or, graph[first].in[1], needed);
        graph.nodes[first].in[1] = either;
        continue;
      }
    }
    kept.push_back(id);
  }
  merge_bounds(builder, checks, kept);
  for (const Id valid : all_valid) {
    if (!builder.is(valid, 1)) builder.pinned({.op = Op::Check, .in = {valid, builder.constant(1), none}});
  }
  builder.region().body.insert(builder.region().body.end(), kept.begin(), kept.end());
}

void resolve_guards(Builder& builder, Purpose purpose) {
  const std::vector<Id> body = builder.region().body;
  const Needs needs(builder, body);
  const auto check = [&](Id id) {
    const Node guard = builder.graph[id];
    add_check(builder, purpose,
              {.op = Op::Check, .in = {guard.in[1], needs.of(id), guard.in[2]}, .index = guard.index});
  };

  // A check keeps its position when it can, so that the first check to fail names the cause. If a later select decides
  // whether the checked value is used, the check moves to the end of the region. In a graph that explains a fault, the
  // checks of values computed from it move too, which keeps them in order.
  const std::vector<Id> conditions(builder.region().body.begin() + std::ssize(body), builder.region().body.end());
  std::vector<Id> waiting;
  std::vector<bool> downstream(builder.graph.nodes.size());
  builder.region().body.clear();
  for (const Id id : body) {
    builder.region().body.push_back(id);
    for_reads(builder.graph, id, [&](Id operand) {
      if (downstream[source(builder.graph, operand)]) downstream[id] = true;
    });
    if (builder.graph[id].op != Op::Guard) continue;
    if (builder.dependence(needs.of(id)) < on_both && !downstream[id]) {
      check(id);
    } else {
      waiting.push_back(id);
      downstream[id] = purpose == Purpose::Explain;
    }
  }
  builder.region().body.insert(builder.region().body.end(), conditions.begin(), conditions.end());
  std::ranges::for_each(waiting, check);
}

}  // namespace shoal
