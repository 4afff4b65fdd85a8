#include "model/blocks/value_flow.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "compiler/graph.hpp"
#include "trace/work_array.hpp"

namespace shoal {

void add_blocks(SlotBlocks& all, const std::vector<Slot>& slots, const std::vector<std::size_t>& blocks,
                std::size_t outside) {
  for (std::size_t k = 0; k < slots.size(); ++k) {
    const std::size_t block = blocks[k] == Blocks::none ? outside : blocks[k];
    if (block != Blocks::none) all[slots[k]] = block;
  }
}

ValueFlow::ValueFlow(const TapeSegment& segment, const SlotBlocks& sources, TapeSegment::Filter watched)
    : segment_(segment),
      tape_(Recorder::active()->tape()),
      watched_(std::move(watched)),
      most_passes_(sources.size()),
      start_(tape_.instructions.size() - segment.code.size()),
      values_(tape_.declared_at.size()) {
  for (const auto& [slot, block] : sources) source_nodes_[slot] = {values_[slot].node = nodes_++};
  walk(0, segment.code.size());
}

ValueFlow::Node ValueFlow::add_node(std::span<const Node> from) {
  for (const Node node : from) {
    if (node != none) edges_.emplace_back(node, nodes_);
  }
  return nodes_++;
}

void ValueFlow::walk(std::size_t first, std::size_t last) {
  for (std::size_t place = first; place < last; ++place) {
    if (!begins_region(segment_.code[place].op)) {
      run(place);
      continue;
    }
    walk_region(place);
    place = segment_.code[place].index;
  }
}

void ValueFlow::walk_region(std::size_t begin) {
  const Instruction& header = segment_.code[begin];
  const bool open_ended = header.op == Op::BeginUntil;
  const Value control = open_ended ? Value() : values_[header.in[0]];
  if (control.constant <= static_cast<double>(most_passes_)) {
    for (std::size_t pass = 0; pass < static_cast<std::size_t>(control.constant); ++pass) {
      values_[header.out] = {.constant = static_cast<double>(pass)};
      passes_.push_back(pass);
      walk(begin + 1, header.index);
      passes_.pop_back();
    }
    return;
  }
  // A pass may read what the last one assigned, so each such variable needs its node before the body is walked.
  if (header.op != Op::BeginBranch) {
    if (!assigned_.contains(begin)) assigned_[begin] = segment_.assigned_in(begin);
    for (const Slot slot : assigned_[begin]) {
      Value& value = values_[slot];
      value.constant = NAN;
      if (!source_nodes_.contains(slot) && value.doubts == conditions_.size()) value.node = add_node({&value.node, 1});
    }
  }
  const Node condition = open_ended ? add_node({}) : control.node;
  values_[header.out] = {.node = condition};
  conditions_.push_back(condition), passes_.push_back(SIZE_MAX);
  walk(begin + 1, header.index);
  conditions_.pop_back(), passes_.pop_back();
  const Node ending = values_[segment_.control_of(begin)].node;
  if (open_ended && ending != none) edges_.emplace_back(ending, condition);
}

// The elements that a Load, a Store or a Call may touch.
std::span<const Slot> ValueFlow::elements_at(const Instruction& at) const {
  const std::span<const Slot> all = tape_.arrays[at.index];
  const double position = at.op == Op::Call || work_array_size(at) > 0 ? NAN : values_[at.in[0]].constant;
  return position < static_cast<double>(all.size()) ? all.subspan(static_cast<std::size_t>(position), 1) : all;
}

// Gives an instruction's value if it is a constant, or else NaN, and lists the nodes that the value is computed from.
double ValueFlow::compute(const Instruction& at, std::vector<Node>& from) const {
  const auto operand = [&](std::size_t k) { return at.in[k] == none ? Value{.constant = 0} : values_[at.in[k]]; };
  const auto only = [&](const Value& value) { return from.push_back(value.node), value.constant; };
  const Value a = operand(0), b = operand(1), c = operand(2);
  if (at.op == Op::Constant) return at.value;
  if (at.op == Op::Copy || at.op == Op::Guard) return only(a);
  if (at.op == Op::Select && !std::isnan(a.constant)) return only(a.constant != 0 ? b : c);
  if (at.op == Op::Mul && (a.constant == 0 || b.constant == 0)) return 0;
  from = {a.node, b.node, c.node};
  if (at.op == Op::Store) return b.constant;
  if (at.op == Op::Load || at.op == Op::Call) {
    const std::span<const Slot> elements = elements_at(at);
    for (const Slot slot : elements) from.push_back(values_[slot].node);
    return at.op == Op::Load && elements.size() == 1 && work_array_size(at) == 0 ? values_[elements[0]].constant : NAN;
  }
  if (std::isnan(a.constant) || std::isnan(b.constant) || std::isnan(c.constant)) return NAN;
  if (at.op == Op::Lookup) return entry_of(tape_.tables[at.index], a.constant, b.constant);
  return is_arithmetic(at.op) ? evaluate(at.op, a.constant, b.constant, c.constant) : NAN;
}

// Notes an assignment to a variable. One that is certain to happen gives the variable a new node. Any other adds inputs
// to the node that it has.
void ValueFlow::assign(Slot slot, double constant, std::vector<Node> from, bool certain) {
  Value& value = values_[slot];
  if (certain && value.doubts == conditions_.size()) {
    value.constant = constant, value.node = add_node(from);
    if (const auto source = source_nodes_.find(slot); source != source_nodes_.end()) {
      source->second.push_back(value.node);
    }
    return;
  }
  from.insert(from.end(), conditions_.begin() + static_cast<std::ptrdiff_t>(value.doubts), conditions_.end());
  value.constant = NAN;
  if (value.node == none) value.node = add_node({});
  for (const Node node : from) {
    if (node != none) edges_.emplace_back(node, value.node);
  }
}

void ValueFlow::run(std::size_t place) {
  const Instruction& at = segment_.code[place];
  if (at.out == none && !writes_array(at.op)) return;
  std::vector<Node> from;
  const double constant = compute(at, from);
  if (watched_(place)) {
    std::vector<Node> with_conditions = from;
    with_conditions.insert(with_conditions.end(), conditions_.begin(), conditions_.end());
    from = {add_node(with_conditions)};
    visits_[place].push_back({from[0], at.in[2] == none ? none : values_[at.in[2]].node, passes_});
  }
  if (writes_array(at.op)) {
    const std::span<const Slot> elements = elements_at(at);
    const bool certain = at.op == Op::Store && elements.size() == 1 && work_array_size(at) == 0;
    for (const Slot slot : elements) assign(slot, constant, from, certain);
  } else if (tape_.declared_at[at.out] != start_ + place) {
    assign(at.out, constant, std::move(from), true);
  } else {
    const bool traced = std::ranges::any_of(from, [](Node node) { return node != none; });
    values_[at.out] = {traced ? add_node(from) : none, constant, conditions_.size()};
  }
}

ValueFlow::Labels ValueFlow::spread(const SlotBlocks& blocks, bool forward, bool first_wins) const {
  std::vector<std::pair<Node, Node>> edges = edges_;
  for (auto& [from, to] : edges) {
    if (!forward) std::swap(from, to);
  }
  std::ranges::sort(edges);
  Labels labels(nodes_, Blocks::none);
  std::vector<bool> fixed(nodes_);
  std::vector<Node> pending;
  for (const auto& [slot, block] : blocks) {
    for (const Node node : source_nodes_.at(slot)) labels[node] = block, fixed[node] = true, pending.push_back(node);
  }
  for (std::size_t next = 0; next < pending.size(); ++next) {
    const Node from = pending[next];
    const auto first = std::ranges::lower_bound(edges, from, {}, &std::pair<Node, Node>::first);
    const auto last = std::ranges::upper_bound(edges, from, {}, &std::pair<Node, Node>::first);
    for (const auto& edge : std::span(first, last)) {
      std::size_t& label = labels[edge.second];
      if (fixed[edge.second] || label == labels[from] || label == several) continue;
      label = label == Blocks::none ? labels[from] : several;
      fixed[edge.second] = first_wins;
      pending.push_back(edge.second);
    }
  }
  return labels;
}

ValueFlow::Labels ValueFlow::downstream(const SlotBlocks& blocks) const { return spread(blocks, true, false); }

ValueFlow::Labels ValueFlow::upstream(const SlotBlocks& blocks) const { return spread(blocks, false, false); }

ValueFlow::Labels ValueFlow::nearest(const SlotBlocks& blocks) const { return spread(blocks, false, true); }

// Builds a table of the instruction's block. It is a constant if possible, or else indexed by the pass of one loop, or
// else by those of all the loops.
BlockByPass::BlockByPass(const std::vector<ValueFlow::Visit>& visits, const std::vector<std::size_t>& blocks,
                         std::size_t otherwise) {
  std::vector<std::pair<std::size_t, std::size_t>> loops;
  for (std::size_t depth = 0; depth < visits[0].passes.size(); ++depth) {
    std::size_t last = 0;
    for (const ValueFlow::Visit& visit : visits) last = std::max(last, visit.passes[depth]);
    if (last != 0 && last != SIZE_MAX) loops.emplace_back(depth, last + 1);
  }
  const auto fits = [&](std::vector<std::pair<std::size_t, std::size_t>> digits) {
    digits_ = std::move(digits);
    std::size_t size = 1;
    for (const auto& [depth, length] : digits_) size *= length;
    blocks_.assign(size, NAN);
    bool agree = true;
    for (std::size_t k = 0; k < visits.size(); ++k) {
      std::size_t index = 0;
      for (const auto& [depth, length] : digits_) index = index * length + visits[k].passes[depth];
      const bool agrees = std::isnan(blocks_[index]) || blocks_[index] == static_cast<double>(blocks[k]);
      blocks_[index] = static_cast<double>(agrees ? blocks[k] : otherwise);
      agree &= agrees;
    }
    std::ranges::replace_if(
        blocks_, [](double block) { return std::isnan(block); }, 0);
    return agree;
  };
  if (!fits({}) && std::ranges::none_of(loops, [&](const auto& loop) { return fits({loop}); })) fits(loops);
}

std::optional<std::size_t> BlockByPass::constant() const {
  return digits_.empty() ? std::optional(static_cast<std::size_t>(blocks_[0])) : std::nullopt;
}

Real BlockByPass::operator()(std::span<const Slot> passes) const {
  Real index = 0;
  for (const auto& [depth, length] : digits_) index = index * static_cast<double>(length) + read_slot(passes[depth]);
  return Table(blocks_)[index];
}

void rerecord(const TapeSegment& segment,
              const std::function<bool(std::size_t, std::span<const Slot>, Rerecording&)>& replace) {
  segment.erase();
  Rerecording again(segment);
  std::vector<Slot> passes;
  const std::function<void(std::size_t, std::size_t)> record = [&](std::size_t first, std::size_t last) {
    for (std::size_t place = first; place < last; ++place) {
      const Instruction& at = segment.code[place];
      if (!begins_region(at.op)) {
        if (!replace(place, passes, again)) again.record(again.renamed(at));
        continue;
      }
      again.record_region(place, [&] {
        passes.push_back(again.name(at.out));
        record(place + 1, at.index);
        passes.pop_back();
      });
      place = at.index;
    }
  };
  record(0, segment.code.size());
}

}  // namespace shoal
