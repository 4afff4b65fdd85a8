// The lower pass, which turns a tape into a graph. A tape's variables, called slots, can be assigned many times, and
// this pass replaces them by values that are each defined once. It also unrolls short loops, decides which arrays stay
// in registers, and numbers the iterations of the draws in loops.

#include <algorithm>
#include <map>
#include <shoal/support/error.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/trace.hpp>

#include "compiler/passes.hpp"
#include "trace/failure_tally.hpp"
#include "trace/many_states_mark.hpp"
#include "trace/work_array.hpp"

namespace shoal {
namespace {

// Up to this size, an array indexed at run time stays in registers and is read through selects.
constexpr std::size_t largest_selected_array = 8;

// The most operations that unrolling a loop may make. The budget is larger if it lets an array stay in registers.
constexpr double unroll_budget = 200, unroll_budget_for_arrays = 40'000;
// The budget for arrays in a stage of many states, for a loop whose passes are within `unroll_budget`. Copying the
// states into arrays and out again would take as long as such a loop does.
constexpr double unroll_budget_for_states = max_operations / 2.0;

class Lowering {
 public:
  Lowering(const Tape& tape, Purpose purpose, const std::vector<bool>& in_memory, const std::vector<bool>& in_registers,
           bool many_states)
      : tape_(tape),
        purpose_(purpose),
        in_memory_(in_memory),
        in_registers_(in_registers),
        many_states_(many_states),
        builder_(tape.precision) {
    // Besides the tape's variables there is one for each loop, to count its passes (passes_slot()), and a last one that
    // flags a failed check (failed_slot()).
    values_.assign(tape.declared_at.size() + tape.instructions.size() + 1, builder_.constant(0));
    places_.resize(values_.size());
    for (std::uint32_t array = 0; array < tape.arrays.size(); ++array) {
      const auto size = static_cast<std::uint32_t>(in_memory[array] ? tape.arrays[array].size() : 0);
      builder_.graph.array_sizes.push_back(size);
      for (std::uint32_t i = 0; i < size; ++i) places_[tape.arrays[array][i]] = {array, i};
    }
    for (const Instruction& at : tape.instructions) {
      if (work_array_size(at) > 0) builder_.graph.array_sizes[at.index] = work_array_size(at);
    }
    builder_.graph.tables = tape.tables;
    builder_.graph.calls = tape.calls;
    iteration_ = builder_.constant(0);
  }

  Builder run() {
    lower_range(0, tape_.instructions.size());
    resolve_guards(builder_, purpose_);
    if (tallies_failures_) weigh_and_tally_failures();
    return std::move(builder_);
  }

  std::vector<std::uint32_t> newly_in_memory;  // The arrays that this attempt found must be in memory.

 private:
  // The array and the index of a tape variable that is an element of an array in memory.
  struct Place {
    std::uint32_t array = none, position = 0;
  };

  Id read(Slot slot) {
    if (slot == none) return none;
    const Place place = places_[slot];
    if (place.array == none) return values_[slot];
    return builder_.pinned(
        {.op = Op::Load, .in = {builder_.constant(place.position), none, none}, .index = place.array});
  }

  void write(Slot slot, Id value) {
    const Place place = places_[slot];
    if (place.array == none) {
      values_[slot] = value;
    } else {
      builder_.pinned({.op = Op::Store, .in = {builder_.constant(place.position), value, none}, .index = place.array});
    }
  }

  Slot passes_slot(std::size_t begin) const { return static_cast<Slot>(tape_.declared_at.size() + begin); }
  // In a stage that calls tally_failures(), the variable that is 1 once the particle has failed a check.
  Slot failed_slot() const { return static_cast<Slot>(values_.size() - 1); }

  // Removes the open region's statements that pass `test`, and returns them.
  template <class Test>
  std::vector<Node> take_statements(Test test) {
    std::vector<Node> taken;
    std::erase_if(builder_.region().body, [&](Id id) {
      if (test(id)) taken.push_back(builder_.graph[id]);
      return test(id);
    });
    return taken;
  }

  // Replaces the current region's Checks by code that sets the variable failed_slot(). Returns the node that says
  // whether the particle has failed.
  Id absorb_checks() {
    Id failed = builder_.arithmetic(Op::NotEqual, values_[failed_slot()], builder_.constant(0));
    for (const Node& check : take_statements([&](Id id) { return builder_.graph[id].op == Op::Check; })) {
      const Id fails = builder_.arithmetic(Op::And, check.in[1], builder_.arithmetic(Op::Not, check.in[0]));
      failed = builder_.arithmetic(Op::Or, failed, fails);
    }
    values_[failed_slot()] = builder_.arithmetic(Op::Select, failed, builder_.constant(1), builder_.constant(0));
    return failed;
  }

  // Ends a stage that has called tally_failures(): a particle that failed gets weight 0, and the failure is counted.
  void weigh_and_tally_failures() {
    Id failed = absorb_checks(), log_factor = builder_.constant(0);
    const std::vector<Node> weighs = take_statements([&](Id id) { return builder_.graph[id].op == Op::Weigh; });
    if (!weighs.empty()) log_factor = weighs[0].in[0];
    const Id is_weight = builder_.arithmetic(Op::Less, log_factor, builder_.constant(INFINITY));
    failed = builder_.arithmetic(Op::Or, failed, builder_.arithmetic(Op::Not, is_weight));
    log_factor = builder_.arithmetic(Op::Select, failed, builder_.constant(-INFINITY), log_factor);
    if (!weighs.empty()) builder_.pinned({.op = Op::Weigh, .in = {log_factor, none, none}});
    const auto [slot, earlier, increment] = tally_.in;
    const Id total = builder_.arithmetic(Op::Select, failed, builder_.arithmetic(Op::Add, earlier, increment), earlier);
    builder_.pinned({.op = Op::Keep, .in = {slot, total, none}, .index = tally_.index});
  }

  void lower_range(std::size_t first, std::size_t last) {
    for (std::size_t at = first; at < last; ++at) {
      const Instruction& instruction = tape_.instructions[at];
      builder_.origin = static_cast<std::uint32_t>(at);
      if (begins_region(instruction.op)) {
        lower_region(at);
        at = instruction.index;
        continue;
      }
      const Node node = {.op = instruction.op,
                         .in = {read(instruction.in[0]), read(instruction.in[1]), read(instruction.in[2])},
                         .index = instruction.index};
      if (is_failure_tally(instruction)) {
        tally_ = node;
        continue;
      }
      const Id value = instruction.op == Op::Constant ? builder_.constant(instruction.value) : lower_node(node);
      if (instruction.out != none) write(instruction.out, value);
    }
  }

  Id lower_node(const Node& node) {
    const auto [a, b, c] = node.in;
    if (is_arithmetic(node.op)) return builder_.arithmetic(node.op, a, b, c);
    switch (node.op) {
      case Op::Copy:
        return node.index == detached_copy && purpose_ == Purpose::Differentiate && !builder_.value_of(a)
                   ? builder_.pure(node)
                   : a;
      case Op::Guard: return builder_.is(b, 1) ? a : builder_.pinned(node);
      case Op::Check:
        add_check(builder_, purpose_,
                  {.op = Op::Check, .in = {a, b == none ? builder_.constant(1) : b, c}, .index = node.index});
        return none;
      case Op::Uniform:
      case Op::Normal: return builder_.pinned({.op = node.op, .in = {iteration_, none, none}});
      case Op::Lookup: return builder_.lookup(node.index, a, b);
      case Op::Load:
      case Op::Store: return in_memory_[node.index] ? builder_.pinned(node) : access_registers(node);
      default: return is_statement(node.op) || node.op == Op::Recall ? builder_.pinned(node) : builder_.pure(node);
    }
  }

  void require(Id valid, std::uint32_t message) {
    add_check(builder_, purpose_, {.op = Op::Check, .in = {valid, builder_.constant(1), none}, .index = message});
  }

  // Lowers a Load or a Store of an array that is not in memory, so that its elements are separate values.
  Id access_registers(const Node& node) {
    const std::vector<Slot>& slots = tape_.arrays[node.index];
    const Id position = node.in[0];
    const bool store = node.op == Op::Store;
    if (const auto known = builder_.value_of(position)) {
      Id& element = values_[slots[static_cast<std::size_t>(*known)]];
      return store ? element = node.in[1] : element;
    }
    if (slots.size() > largest_selected_array && !in_registers_[node.index]) {
      if (const Id shared = store ? none : load_shared(slots, position); shared != none) return shared;
      newly_in_memory.push_back(node.index);
      return position;  // Any value will do, because lower() starts again.
    }
    Id loaded = values_[slots[0]];
    for (std::size_t i = 0; i < slots.size(); ++i) {
      const Id here = builder_.arithmetic(Op::Equal, position, builder_.constant(static_cast<double>(i)));
      Id& element = values_[slots[i]];
      if (store) element = builder_.arithmetic(Op::Select, here, node.in[1], element);
      if (!store) loaded = builder_.arithmetic(Op::Select, here, element, loaded);
    }
    return loaded;
  }

  // What the elements of an array depend on, such as the row or the filter. When differentiating they count as varying,
  // so that the array is not handed to the host, where its elements would have no derivatives.
  unsigned dependence_of(const std::vector<Slot>& slots) const {
    unsigned dependence = purpose_ == Purpose::Differentiate ? on_anything : on_nothing;
    for (const Slot slot : slots) dependence |= builder_.dependence(values_[slot]);
    return dependence;
  }

  // Reads an element of an array that the host can compute whole. Returns `none` for any other array.
  Id load_shared(const std::vector<Slot>& slots, Id position) {
    const unsigned dependence = dependence_of(slots);
    if (dependence >= on_both) return none;
    std::vector<Id> elements(slots.size());
    std::ranges::transform(slots, elements.begin(), [&](Slot slot) { return values_[slot]; });
    Graph& graph = builder_.graph;
    const std::size_t next = dependence == on_nothing ? graph.tables.size() : graph.shared_arrays.size();
    const auto [known, added] = shared_.emplace(elements, static_cast<std::uint32_t>(next));
    if (dependence != on_nothing) {
      if (added) graph.shared_arrays.push_back({dependence == on_row, prologue_for(graph, elements)});
      // A constant offset is kept apart from the position, so that a device can fetch neighbouring elements together.
      const Node sum = graph[position];
      const bool offset = sum.op == Op::Add && sum.integer && builder_.value_of(sum.in[1]).value_or(0) > 0;
      return builder_.pure({.op = Op::SharedLoad,
                            .in = {offset ? sum.in[0] : position, offset ? sum.in[1] : builder_.constant(0), none},
                            .index = known->second});
    }
    if (added) {
      std::vector<double> constants(elements.size());
      std::ranges::transform(elements, constants.begin(), [&](Id id) { return graph[id].value; });
      graph.tables.emplace_back(std::move(constants));
    }
    return builder_.lookup(known->second, position, builder_.constant(0));
  }

  // The variables from outside that the region at `begin` may change.
  std::vector<Slot> assigned_in(std::size_t begin) const {
    std::vector<Slot> slots;
    const auto note = [&](Slot slot) {
      if (slot != none && tape_.declared_at[slot] < begin && places_[slot].array == none) slots.push_back(slot);
    };
    for (std::size_t at = begin; at < tape_.instructions[begin].index; ++at) {
      const Instruction& instruction = tape_.instructions[at];
      note(instruction.out);
      if (instruction.op == Op::Store) std::ranges::for_each(tape_.arrays[instruction.index], note);
      const bool loops = instruction.op == Op::BeginCounted || instruction.op == Op::BeginUntil;
      if (loops && (at == begin || draws_in(at))) slots.push_back(passes_slot(at));
    }
    if (tallies_failures_) slots.push_back(failed_slot());
    std::ranges::sort(slots);
    slots.erase(std::unique(slots.begin(), slots.end()), slots.end());
    return slots;
  }

  template <class Test>
  double count_in(std::size_t begin, Test test) const {
    const Instruction* all = tape_.instructions.data();
    return std::count_if(all + begin + 1, all + all[begin].index, test);
  }

  bool draws_in(std::size_t begin) const {
    return count_in(begin, [](const Instruction& i) { return is_draw(i.op); }) > 0;
  }

  // Whether to unroll a loop of `count` passes. Its size is estimated from the tape, less the range checks that fold
  // away once indices are constants.
  bool worth_unrolling(std::size_t begin, double count) const {
    if (count <= 1) return true;
    if (count_in(begin, [](const Instruction& i) { return i.op == Op::BeginUntil; }) > 0) return false;
    const double accesses = count_in(begin, [&](const Instruction& i) {
      if ((i.op != Op::Load && i.op != Op::Store) || in_memory_[i.index]) return false;
      const std::vector<Slot>& slots = tape_.arrays[i.index];
      // A matrix that the host computes is read from shared memory, so reading it is no reason to unroll. Nor is
      // reading such an array of a value for each of many states.
      const bool is_large = (many_states_ || slots.size() > 2 * count) && slots.size() > largest_selected_array;
      return count <= slots.size() && !(is_large && i.op == Op::Load && dependence_of(slots) < on_both);
    });
    const double lookups = count_in(begin, [](const Instruction& i) { return i.op == Op::Lookup; });
    const double guards = count_in(begin, [](const Instruction& i) { return i.op == Op::Guard; });
    constexpr double range_check = 7;  // Operations in one range check. A derivative's tape has no Guards left.
    const double work = count_in(begin, [](const Instruction& i) { return is_arithmetic(i.op); }) -
                        range_check * std::min(guards, accesses + 2 * lookups);
    const bool nested = count_in(begin, [](const Instruction& i) { return i.op == Op::BeginCounted; }) > 0;
    const double size = count * std::max(work, 1.0);
    const double budget = many_states_ && work <= unroll_budget ? unroll_budget_for_states : unroll_budget_for_arrays;
    if (accesses > 0 && !nested) return size + static_cast<double>(builder_.graph.nodes.size()) <= budget;
    return size <= unroll_budget && (!nested || count <= largest_selected_array);
  }

  void lower_region(std::size_t begin) {
    const Instruction& header = tape_.instructions[begin];
    const Id control = read(header.in[0]);
    const std::optional<double> times = builder_.value_of(control);
    if (times && (header.op == Op::BeginBranch || worth_unrolling(begin, *times))) {
      for (int pass = 0; pass < *times; ++pass) {
        write(header.out, builder_.constant(pass));
        lower_range(begin + 1, header.index);
      }
    } else {
      lower_rolled(begin, control);
    }
  }

  // Turns a branch or loop into a Region. Each variable from outside that it assigns to becomes a Carried variable.
  void lower_rolled(std::size_t begin, Id control) {
    const Instruction& header = tape_.instructions[begin];
    const auto kind = header.op == Op::BeginBranch    ? Region::Kind::Branch
                      : header.op == Op::BeginCounted ? Region::Kind::Counted
                                                      : Region::Kind::Until;
    const std::vector<Slot> slots = assigned_in(begin);
    const Id outer_iteration = iteration_;
    // Only the addresses of draws need the passes to be counted across the enclosing loops, so a loop that draws
    // nothing starts its count at 0.
    if (!draws_in(begin)) values_[passes_slot(begin)] = builder_.constant(0);
    builder_.open(kind);
    builder_.region().control = control;
    std::vector<Carried> carried;
    for (const Slot slot : slots) {
      carried.push_back({.initial = values_[slot]});
      if (kind != Region::Kind::Branch) values_[slot] = carried.back().inside = builder_.unlisted({.op = Op::Carried});
    }
    if (kind != Region::Kind::Branch) count_pass(begin, control);
    lower_range(begin + 1, header.index);
    if (kind == Region::Kind::Until) control = read(tape_.instructions[header.index].in[0]);
    for (std::size_t i = 0; i < slots.size(); ++i) carried[i].next = values_[slots[i]];
    builder_.region().control = control;
    builder_.region().carried = carried;
    resolve_guards(builder_, purpose_);
    if (tallies_failures_) {
      // A loop that waits for a condition might never end for a particle that has failed.
      const Id failed = absorb_checks();
      builder_.region().carried.back().next = values_[failed_slot()];
      if (kind == Region::Kind::Until) builder_.region().control = builder_.arithmetic(Op::Or, control, failed);
    }

    const std::uint32_t region = builder_.close();
    builder_.origin = static_cast<std::uint32_t>(begin);
    const Id statement = builder_.pinned({.op = Op::Region, .index = region});
    for (std::size_t i = 0; i < slots.size(); ++i) {
      values_[slots[i]] = builder_.graph.regions[region].carried[i].result =
          builder_.unlisted({.op = Op::Carried, .in = {statement, none, none}});
    }
    iteration_ = outer_iteration;
  }

  // Sets `iteration_` for a loop's body. It is part of each draw's address, and is the number of passes that the loop
  // has made for this particle, in total over all passes of the loops around it.
  void count_pass(std::size_t begin, Id count) {
    const Instruction& header = tape_.instructions[begin];
    const bool counted = header.op == Op::BeginCounted, outermost = builder_.value_of(iteration_).has_value();
    if (counted) {
      const Id pass = builder_.pass(builder_.value_of(count).value_or(max_repeats) - 1);
      write(header.out, builder_.region().pass = pass);
      if (outermost) {
        iteration_ = pass;
        return;
      }
    }
    Id& passes = values_[passes_slot(begin)];
    iteration_ = passes;
    passes = builder_.arithmetic(Op::Add, passes, builder_.constant(1));
    if (!counted || draws_in(begin)) {
      require(builder_.arithmetic(Op::Less, iteration_, builder_.constant(counted ? max_repeats : max_open_passes)),
              static_cast<std::uint32_t>(header.value));
    }
  }

  const Tape& tape_;
  Purpose purpose_;
  const std::vector<bool>& in_memory_;
  const std::vector<bool>& in_registers_;
  bool many_states_;  // See many_states_mark.hpp.
  Builder builder_;
  // For each variable of the tape, the node that holds its latest value.
  std::vector<Id> values_;
  // For each variable of the tape, where it is in memory, if anywhere.
  std::vector<Place> places_;
  // The index of the shared array or constant table that load_shared() has made for each list of elements.
  std::map<std::vector<Id>, std::uint32_t> shared_;
  // How many passes the enclosing loop has made: see count_pass(). It is part of each draw's address in the random
  // stream, so that each pass draws anew.
  Id iteration_;
  bool tallies_failures_ = std::ranges::any_of(tape_.instructions, is_failure_tally);
  Node tally_;  // The statement that tally_failures() recorded.
};

Builder lowered(const Tape& tape, Purpose purpose, const std::vector<bool>& in_registers, bool many_states) {
  // Which arrays must be in memory is known only after unrolling, so lowering starts again whenever it finds a new one.
  std::vector<bool> in_memory(tape.arrays.size());
  for (const Instruction& instruction : tape.instructions) {
    if (instruction.op == Op::Call || work_array_size(instruction) > 0) in_memory[instruction.index] = true;
  }
  for (;;) {
    Lowering attempt(tape, purpose, in_memory, in_registers, many_states);
    Builder builder = attempt.run();
    if (attempt.newly_in_memory.empty()) return builder;
    for (const std::uint32_t array : attempt.newly_in_memory) in_memory[array] = true;
  }
}

}  // namespace

Builder lower(const Tape& tape, Purpose purpose, const std::vector<bool>& in_registers) {
  if (!has_many_states(tape)) return lowered(tape, purpose, in_registers, false);
  try {
    return lowered(tape, purpose, in_registers, true);
  } catch (const ModelError&) {  // The stage may be past the limit on operations only because its loops were unrolled.
    return lowered(tape, purpose, in_registers, false);
  }
}

}  // namespace shoal
