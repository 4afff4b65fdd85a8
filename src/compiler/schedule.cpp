// The schedule pass, which orders each region's nodes so that few values are live at once.

#include <algorithm>
#include <set>
#include <utility>

#include "compiler/passes.hpp"

namespace shoal {
namespace {

// Whether the order of a stage's Keeps does not matter, because each has a constant slot of its own.
bool keeps_commute(const Graph& graph) {
  std::set<std::pair<std::uint32_t, Id>> places;
  bool commute = true;
  for_nodes(graph, 0, [&](Id id) {
    const Node& node = graph[id];
    if (node.op == Op::Keep)
      commute &= graph[node.in[0]].op == Op::Constant && places.emplace(node.index, node.in[0]).second;
  });
  return commute;
}

// Emits nodes depth first, from each statement in turn. A model with hundreds of states then holds only a few values at
// a time, whereas the written order would hold them all. For the same reason, if `eager`, whatever is computed from a
// new state, such as its term of the weight, follows that state as soon as it can. A graph that explains a fault is not
// eager, because its checks must keep their written order.
class Scheduler {
 public:
  Scheduler(Graph& graph, bool eager)
      : graph_(graph),
        eager_(eager),
        home_(graph.nodes.size(), none),
        done_(graph.nodes.size()),
        users_(graph.nodes.size()),
        available_(graph.nodes.size()) {
    if (eager) find_users();
    const bool keeps_are_outputs = eager && keeps_commute(graph);
    for (std::uint32_t index = 0; index < graph.regions.size(); ++index) {
      const Region& region = graph.regions[index];
      if (region.pass != none) home_[region.pass] = index;
      for (const Carried& variable : region.carried) {
        if (variable.inside != none) home_[variable.inside] = index;
      }
      for (const Id id : region.body) {
        home_[id] = index;
        if (is_draw(graph[id].op)) home_[graph[id].in[0]] = index;
        if (graph[id].op == Op::Output) outputs_.emplace(graph[id].in[0], id);
        if (graph[id].op == Op::Keep && keeps_are_outputs && index == 0) outputs_.emplace(graph[id].in[1], id);
        if (graph[id].op != Op::Region) continue;
        for (const Carried& variable : graph.regions[graph[id].index].carried) home_[variable.result] = index;
      }
    }
  }

  void run(std::uint32_t index) {
    Region& region = graph_.regions[index];
    const std::vector<Id> written = std::exchange(region.body, {});
    for (const Id id : written) {
      if (graph_[id].op == Op::Region) run(graph_[id].index);
    }
    for (const Id id : written) {
      const Op op = graph_[id].op;
      if (is_ordered(op)) emit(index, id);
      if (eager_ && index == 0 && graph_[id].varying && outputs_.contains(id) && op != Op::Column) emit(index, id);
      if (index == 0) follow_outputs();
    }
    for (const Id id : written) {
      if (graph_[id].op == Op::Output) emit(index, id);
    }
    for (const Carried& variable : region.carried) emit(index, variable.next);
    if (region.kind == Region::Kind::Until) emit(index, region.control);
    std::ranges::sort(region.captured);
    region.captured.erase(std::unique(region.captured.begin(), region.captured.end()), region.captured.end());
    graph_.operations += region.body.size();
  }

 private:
  void find_users() {
    std::vector<Id> ids = graph_.regions[0].body;
    std::ranges::sort(ids);
    for (const Id id : ids) {
      const Node& node = graph_[id];
      available_[id] = node.op == Op::FilterValue || node.op == Op::RowValue ||
                       (is_arithmetic(node.op) && !node.varying && ready(id));
      if (!is_arithmetic(node.op) && node.op != Op::Check) continue;
      for (const Id operand : node.in) {
        if (operand != none) users_[operand].push_back(id);
      }
    }
  }

  // Whether every operand of the node has been emitted, or can be computed at any point.
  bool ready(Id id) const {
    return std::ranges::all_of(
        graph_[id].in, [&](Id x) { return x == none || graph_[x].op == Op::Constant || done_[x] || available_[x]; });
  }

  void follow(Id id) { to_follow_.insert(to_follow_.end(), users_[id].rbegin(), users_[id].rend()); }

  // Emits the ready readers of the values that have just been output, and then their readers in turn.
  void follow_outputs() {
    while (!to_follow_.empty()) {
      const Id id = to_follow_.back();
      to_follow_.pop_back();
      if (done_[id] || !ready(id)) continue;
      emit(0, id);
      follow(id);
    }
  }

  std::vector<Id> reads(Id id) const {
    if (graph_[id].op != Op::Region) return {graph_[id].in.begin(), graph_[id].in.end()};
    const Region& nested = graph_.regions[graph_[id].index];
    std::vector<Id> all = nested.captured;
    if (nested.kind != Region::Kind::Until) all.push_back(nested.control);
    for (const Carried& variable : nested.carried) all.push_back(variable.initial);
    return all;
  }

  // Appends `root` to the body of region `index`, after those of its operands that are not there yet.
  void emit(std::uint32_t index, Id root) {
    Region& region = graph_.regions[index];
    std::vector<std::pair<Id, bool>> stack = {{root, false}};  // A node, and whether its operands are done.
    while (!stack.empty()) {
      const auto [id, ready] = stack.back();
      stack.pop_back();
      if (id == none || graph_[id].op == Op::Constant) continue;
      if (home_[id] != index) {
        region.captured.push_back(id);
      } else if (!done_[id] && !ready) {
        stack.emplace_back(id, true);
        const std::vector<Id> operands = reads(id);
        for (auto operand = operands.rbegin(); operand != operands.rend(); ++operand)
          stack.emplace_back(*operand, false);
      } else if (!done_[id]) {
        finish(region, id);
      }
    }
  }

  void finish(Region& region, Id id) {
    done_[id] = true;
    const Op op = graph_[id].op;
    if (op == Op::Output) follow(graph_[id].in[0]);
    if (op == Op::Keep && outputs_.contains(graph_[id].in[1])) follow(graph_[id].in[1]);
    if (!is_draw(op) && op != Op::Carried && op != Op::Pass) region.body.push_back(id);
    for (auto [output, last] = outputs_.equal_range(id); output != last; ++output) {
      if (!done_[output->second]) finish(region, output->second);
    }
  }

  Graph& graph_;
  bool eager_;
  std::vector<std::uint32_t> home_;
  std::vector<bool> done_;
  std::vector<std::vector<Id>> users_;  // The readers of each node, within the outermost region.
  std::vector<bool> available_;         // The node is the same for all particles, and can be computed at any point.
  std::vector<Id> to_follow_;
  // The Outputs of each value, and its Keeps if their order is free. They are emitted right after it.
  std::unordered_multimap<Id, Id> outputs_;
};

}  // namespace

void schedule(Graph& graph, Purpose purpose) { Scheduler(graph, purpose == Purpose::Run).run(0); }

}  // namespace shoal
