#include "compiler/graph_replay.hpp"

#include <fmt/core.h>

#include <shoal/trace/control.hpp>

#include "compiler/derivative/tape_extractor.hpp"

namespace shoal {
namespace {

Real only_where_reached(Mask reached, const Real& value, const Real& otherwise) {
  return reached == none ? value : select(condition_in(reached), value, otherwise);
}

}  // namespace

GraphReplay::GraphReplay(const Tape& source, const Graph& graph, SourceLine where)
    : graph_(graph), recorder_(*Recorder::active()), where_(where) {
  for (std::uint32_t array = 0; array < graph.array_sizes.size(); ++array) {
    const std::size_t size = graph.array_sizes[array];
    if (size > source.arrays[array].size()) {
      arrays_.emplace(array, Array::work(size));
    } else if (size > 0) {
      arrays_.emplace(array, Array::zeros(size));
    }
  }
}

Real GraphReplay::value(Id id) const {
  if (id == none) return 0;
  return graph_[id].op == Op::Constant ? Real(graph_[id].value) : read_slot((*slots_)[id]);
}

void GraphReplay::replay(std::vector<Slot>& slots) {
  slots.assign(graph_.nodes.size(), none);
  slots_ = &slots;
  body(graph_.regions[0], none);
}

void GraphReplay::body(const Region& region, Mask reached) {
  for (const Id id : region.body) {
    const Node& node = graph_[id];
    if (node.op == Op::Region && graph_.regions[node.index].kind == Region::Kind::Branch) {
      branch(graph_.regions[node.index], reached);
    } else if (node.op == Op::Region) {
      loop(node.index, reached);
    } else if (node.op == Op::Store || node.op == Op::Check) {
      statement(node, reached);
    } else if (node.op != Op::Output) {
      set(id, compute(node, reached));
      after_node(id);
    }
  }
}

Slot GraphReplay::slot(Id id) const { return id == none ? none : recorder_.read(value(id)); }

Real GraphReplay::compute(const Node& node, Mask reached) const {
  if (node.op == Op::Column && (node.index & outer_variable) != 0) return read_slot(node.index & ~outer_variable);
  if (node.op == Op::Load) return arrays_.at(node.index).load(value(node.in[0]));
  if (is_draw(node.op)) return recorder_.value({.op = node.op});
  Instruction instruction = {
      .op = node.op, .in = {slot(node.in[0]), slot(node.in[1]), slot(node.in[2])}, .index = node.index};
  if (node.op == Op::Recall) {  // Recall's indices are unchecked, and may be in range only inside the branch.
    for (const int k : {0, 1}) instruction.in[k] = recorder_.read(only_where_reached(reached, value(node.in[k]), 0));
  }
  return recorder_.value(instruction);
}

void GraphReplay::statement(const Node& node, Mask reached) const {
  if (node.op == Op::Check) {
    const Mask needed = narrowed(reached, condition(node.in[1]));
    recorder_.statement({.op = Op::Check, .in = {slot(node.in[0]), needed, slot(node.in[2])}, .index = node.index});
    return;
  }
  const Array& array = arrays_.at(node.index);
  array.store(value(node.in[0]), only_where_reached(reached, value(node.in[1]), array.load(value(node.in[0]))));
}

void GraphReplay::branch(const Region& region, Mask reached) {
  body(region, narrowed(reached, condition(region.control)));
  for (const Carried& variable : region.carried) {
    set(variable.result, select(condition(region.control), value(variable.next), value(variable.initial)));
  }
  after_branch(region);
}

void GraphReplay::loop(std::uint32_t index, Mask reached) {
  const Region& region = graph_.regions[index];
  for (const Carried& variable : region.carried) set(variable.result, value(variable.initial));
  before_loop(index);
  const bool counted = region.kind == Region::Kind::Counted;
  const auto pass = [&](const Real& number) {
    if (region.pass != none) (*slots_)[region.pass] = recorder_.read(number);
    for (const Carried& variable : region.carried) set(variable.inside, value(variable.result));
    before_pass(index);
    body(region, none);
    after_pass(index);
    for (const Carried& variable : region.carried) assign((*slots_)[variable.result], value(variable.next));
    return counted ? none : slot(region.control);
  };
  const auto run = [&] {
    const double limit =
        recorder_.message(fmt::format("a loop had not ended after {} passes", max_open_passes), where_);
    recorder_.record_region({.op = counted ? Op::BeginCounted : Op::BeginUntil,
                             .in = {counted ? slot(region.control) : none, none, none},
                             .value = limit},
                            pass, where_);
  };
  if (reached == none) {
    run();
  } else {
    shoal::branch(condition_in(reached), run);
  }
  after_loop(index);
}

}  // namespace shoal
