#include "model/sources.hpp"

#include <algorithm>
#include <utility>

#include "compiler/passes.hpp"
#include "trace/tags.hpp"

namespace shoal {
namespace {

constexpr double question = 1;  // Stored in a comparison's unused `value`, to show that ask_missing() made it.

}  // namespace

Bool ask_missing(const Real& value) {
  Recorder& recorder = Recorder::current("missing()");
  const Slot slot = recorder.read(value);
  return Recorder::condition(recorder.value({.op = Op::NotEqual, .in = {slot, slot, none}, .value = question}));
}

bool asks_missing(const Instruction& at) { return at.op == Op::NotEqual && at.value == question; }

Sources::Sources(const Vector& values, std::size_t since)
    : tape_(Recorder::active()->tape()), marks_(tape_.declared_at.size()) {
  for (const Slot slot : slots_of(values)) mark(slot, Read);
  for (std::size_t at = tape_.instructions.size(); at-- > since;) {
    const Instruction& instruction = tape_.instructions[at];
    if (instruction.op == Op::End) {
      visit_region(at = begin_of(at));
    } else if (begins_region(instruction.op)) {
      // The region is still open, so its condition decides whether this point is reached.
      mark(instruction.in[0], Read);
    } else {
      visit(instruction, true);
    }
  }
}

void Sources::mark(Slot slot, unsigned marks) {
  if (slot == none || (marks_[slot] | marks) == marks_[slot]) return;
  marks_[slot] |= marks;
  ++changes_;
}

std::size_t Sources::begin_of(std::size_t end) const {
  std::size_t at = end;
  while (!begins_region(tape_.instructions[at].op) || tape_.instructions[at].index != end) --at;
  return at;
}

// If an instruction's result is marked as a source of the values in question, marks its operands too. If it is
// `certain` to have run, the earlier value of the variable that it writes is not a source.
unsigned Sources::visit(const Instruction& instruction, bool certain) {
  unsigned marks = 0;
  for_each_written(tape_, instruction, [&](Slot slot) { marks |= marks_[slot]; });
  if (marks == 0) return 0;
  if (certain && instruction.out != none) marks_[instruction.out] = 0;
  reads_table_ |= instruction.op == Op::Lookup;
  has_density_ |= has_tag(instruction, Tag::Density);

  for (const Slot slot : instruction.in) mark(slot, asks_missing(instruction) ? unsigned{Asked} : marks);
  if (instruction.op == Op::Call || instruction.op == Op::Load) {
    for (const Slot slot : tape_.arrays[instruction.index]) mark(slot, marks);
  }
  return marks;
}

// Marks the sources within a finished branch or loop. It repeats until nothing changes, since a loop carries values
// from one pass to the next.
unsigned Sources::visit_region(std::size_t begin) {
  const std::size_t end = tape_.instructions[begin].index;
  unsigned marks = 0;
  for (std::size_t seen = SIZE_MAX; std::exchange(seen, changes_) != changes_;) {
    for (std::size_t at = end; --at > begin;) {
      marks |=
          tape_.instructions[at].op == Op::End ? visit_region(at = begin_of(at)) : visit(tape_.instructions[at], false);
    }
    mark(tape_.instructions[begin].in[0], marks);
    mark(tape_.instructions[end].in[0], marks);
  }
  return marks;
}

std::set<std::size_t> columns_behind_outputs(const Tape& tape) {
  Graph graph = simplify(tape, Purpose::Explain, std::vector<bool>(tape.arrays.size())).graph;
  for (Region& region : graph.regions) std::erase_if(region.body, [&](Id id) { return graph[id].op == Op::Check; });
  remove_dead_code(graph);
  std::set<std::size_t> columns;
  for_nodes(graph, 0, [&](Id id) {
    if (graph[id].op == Op::Column) columns.insert(graph[id].index);
  });
  return columns;
}

bool draws_since(std::size_t since) {
  const std::vector<Instruction>& all = Recorder::active()->tape().instructions;
  return std::any_of(all.begin() + static_cast<std::ptrdiff_t>(since), all.end(),
                     [](const Instruction& i) { return is_draw(i.op); });
}

}  // namespace shoal
