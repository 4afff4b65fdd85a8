#include "trace/recorder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <shoal/support/error.hpp>
#include <shoal/trace/trace.hpp>
#include <utility>

#include "trace/prune.hpp"

namespace shoal {
namespace {

thread_local Recorder* innermost = nullptr;

// A tape may be far longer than the limit on a graph, because copies, constants and the filling of large matrices all
// vanish in compilation.
constexpr std::size_t max_instructions = 32 * max_operations;

bool is_in_library(std::string_view file) {
  constexpr std::string_view here = __FILE__;
  return file.starts_with(here.substr(0, here.rfind("trace/"))) ||
         file.find("include/shoal/") != std::string_view::npos;
}

std::uint32_t next_id() {
  static std::atomic<std::uint32_t> last = 0;
  const std::uint32_t id = ++last;
  return id != 0 ? id : ++last;
}

}  // namespace

Recorder::Recorder(Precision precision) : id_(next_id()), outer_(innermost) {
  tape_.precision = precision;
  innermost = this;
}

Recorder::~Recorder() { innermost = outer_; }

Recorder* Recorder::active() { return innermost; }

Recorder& Recorder::current(const char* what) {
  if (innermost == nullptr) {
    throw ModelError(fmt::format("{} works only in traced code, such as a model's move(), while shoal calls it", what));
  }
  return *innermost;
}

Real Recorder::apply(Op op, const Real& a) {
  if (innermost == nullptr) return evaluate(op, a.constant());
  return innermost->value({.op = op, .in = {innermost->read(a), none, none}});
}

Real Recorder::apply(Op op, const Real& a, const Real& b) {
  if (innermost == nullptr) return evaluate(op, a.constant(), b.constant());
  return innermost->value({.op = op, .in = {innermost->read(a), innermost->read(b), none}});
}

Real Recorder::apply(Op op, const Real& a, const Real& b, const Real& c) {
  if (innermost == nullptr) return evaluate(op, a.constant(), b.constant(), c.constant());
  return innermost->value({.op = op, .in = {innermost->read(a), innermost->read(b), innermost->read(c)}});
}

Real Recorder::untraced(double value) {
  Recorder* const recorder = std::exchange(innermost, nullptr);
  const std::unique_ptr<Recorder, void (*)(Recorder*)> resume(recorder, [](Recorder* own) { innermost = own; });
  return value;
}

Slot Recorder::read(const Real& x) {
  if (x.trace_ != id_) return define({.op = Op::Constant, .value = x.constant()});
  if (x.slot_ >= expired_.size() || expired_[x.slot_]) {
    throw ModelError(
        "a Real made inside a branch, loop or differentiated function is used after it: "
        "declare it before, and assign to it inside");
  }
  return x.slot_;
}

Slot Recorder::writable(const Real& x) {
  if (x.trace_ != id_) {
    throw ModelError(
        "traced code assigns to a Real that was made outside it, whose value would not last from step to step: "
        "declare it inside the method, or make it a State");
  }
  if (x.slot_ < held_.size() && held_[x.slot_]) {
    throw ModelError(
        "a loop uses a very large matrix from outside it, and then changes that or a variable that it was made from: "
        "make the matrix inside the loop");
  }
  return read(x);
}

void Recorder::hold(Slot slot, std::size_t loop) {
  if (held_.size() <= slot) held_.resize(expired_.size());
  held_[slot] = true;
  holding_loop_ = std::min(holding_loop_, loop);
}

Slot Recorder::define(Instruction instruction) {
  instruction.out = static_cast<Slot>(expired_.size());
  expired_.push_back(false);
  tape_.declared_at.push_back(static_cast<std::uint32_t>(tape_.instructions.size()));
  statement(instruction);
  return instruction.out;
}

Real Recorder::value(Instruction instruction) { return {id_, define(instruction)}; }

void Recorder::statement(const Instruction& instruction) {
  if (tape_.instructions.size() >= max_instructions) refuse_too_many_operations();
  tape_.instructions.push_back(instruction);
}

void Recorder::outermost_statement(const Instruction& instruction) {
  if (!open_.empty()) throw ModelError("a stage's outputs cannot be set inside a branch or loop");
  statement(instruction);
}

Real Recorder::load(std::uint32_t array, const Real& position, double work_size) {
  return value({.op = Op::Load, .in = {read(position), none, none}, .index = array, .value = work_size});
}

void Recorder::store(std::uint32_t array, const Real& position, const Real& value, double work_size) {
  statement({.op = Op::Store, .in = {read(position), read(value), none}, .index = array, .value = work_size});
}

Real Recorder::lookup(const Table& entries, const Real& row, const Real& column) {
  return value({.op = Op::Lookup, .in = {read(row), read(column), none}, .index = table(entries)});
}

void Recorder::forget(const Real& x) {
  if (x.trace_ == id_ && !open_.empty() && x.slot_ < open_.back().first_slot) open_.back().lost_outer_variable = true;
}

void Recorder::record_region(Instruction begin, const std::function<Slot(const Real&)>& body, SourceLine where) {
  const std::size_t start = tape_.instructions.size();
  const auto first_slot = static_cast<Slot>(expired_.size());
  open_.push_back({first_slot});
  {
    const Real pass = value(begin);
    const Slot done = body(pass);
    tape_.instructions[start].index = static_cast<std::uint32_t>(tape_.instructions.size());
    statement({.op = Op::End, .in = {done, none, none}});
  }
  if (open_.back().lost_outer_variable) {
    throw ModelError(fmt::format(
        "a branch or loop{} replaces or resizes a container of Reals from outside it, so the change would not be "
        "carried: use a shoal::Vector, or assign element by element",
        begin.op == Op::BeginBranch ? "" : " (" + where.text() + ")"));
  }
  open_.pop_back();
  expire_from(first_slot);
  if (start == holding_loop_) held_.clear(), holding_loop_ = SIZE_MAX;
  if (!is_only_compared()) prune(tape_, start, first_slot);
}

void Recorder::expire_from(Slot first) { std::fill(expired_.begin() + first, expired_.end(), true); }

// A loop's body is recorded once for all passes. If the body changes a C++ variable that it also reads, a second
// tracing records something different, which exposes the mistake.
void Recorder::region(Instruction begin, const std::function<Slot(const Real&)>& body, SourceLine where) {
  const auto nothing = [](const Real&) { return none; };
  if (depth() >= deepest_body) return record_region(begin, nothing, where);
  const std::size_t first = tape_.instructions.size();
  const auto first_slot = static_cast<Slot>(expired_.size());
  record_region(begin, body, where);
  if (begin.op == Op::BeginBranch || retracing()) return;

  const std::size_t second = tape_.instructions.size(), arrays = tape_.arrays.size(), messages = tape_.messages.size();
  const auto second_slot = static_cast<Slot>(expired_.size());
  const auto tables = static_cast<std::ptrdiff_t>(tape_.tables.size());
  retraced_ = {first, second};
  ++retracings_;
  record_region(begin, body, where);
  --retracings_;
  if (!repeats(first, second, first_slot, second_slot)) {
    throw ModelError(fmt::format(
        "{}: this loop's body changes a C++ variable that it also reads, but it is recorded once for all passes: "
        "make the variable a Real, or write a C++ for loop",
        where.text()));
  }
  tape_.instructions.resize(second);
  tape_.declared_at.resize(second_slot);
  tape_.arrays.resize(arrays);
  tape_.messages.resize(messages);
  tape_.tables.erase(tape_.tables.begin() + tables, tape_.tables.end());
  expired_.resize(second_slot);
}

// Whether the instructions from `second` on repeat those from `first` to `second`, apart from the numbers of the
// variables that they declare.
bool Recorder::repeats(std::size_t first, std::size_t second, Slot first_slot, Slot second_slot) const {
  const auto same_slot = [&](Slot a, Slot b) {
    return a == none || a < first_slot ? a == b : a - first_slot == b - second_slot;
  };
  const auto same = [&](const Instruction& a, const Instruction& b) {
    const bool same_constant = std::bit_cast<std::uint64_t>(a.value) == std::bit_cast<std::uint64_t>(b.value);
    return a.op == b.op && (a.op != Op::Constant || same_constant) && same_slot(a.out, b.out) &&
           std::equal(a.in.begin(), a.in.end(), b.in.begin(), same_slot);
  };
  const Instruction* all = tape_.instructions.data();
  return std::equal(all + first, all + second, all + second, all + tape_.instructions.size(), same);
}

std::uint32_t Recorder::message(const std::string& text, SourceLine where) {
  tape_.messages.push_back({text, where.text(), where.line != 0 && !is_in_library(where.file)});
  return static_cast<std::uint32_t>(tape_.messages.size() - 1);
}

std::uint32_t Recorder::array(const std::vector<Real>& elements) {
  // A Vector's elements are always the same tape variables, so its first element identifies its array.
  for (std::uint32_t known = 0; known < tape_.arrays.size(); ++known) {
    if (elements[0].trace_ == id_ && tape_.arrays[known][0] == read(elements[0])) return known;
  }
  std::vector<Slot>& slots = tape_.arrays.emplace_back();
  for (const Real& element : elements) slots.push_back(read(element));
  return static_cast<std::uint32_t>(tape_.arrays.size() - 1);
}

std::optional<std::uint32_t> Recorder::array_in_place(const std::vector<Slot>& slots) {
  if (std::ranges::adjacent_find(slots, std::greater_equal()) != slots.end()) return std::nullopt;
  const auto is_among = [&](Slot slot) { return std::ranges::binary_search(slots, slot); };
  for (std::uint32_t known = 0; known < tape_.arrays.size(); ++known) {
    if (tape_.arrays[known] == slots) return known;
    if (std::ranges::any_of(tape_.arrays[known], is_among)) return std::nullopt;
  }
  const auto made = [&](Slot slot) { return tape_.instructions.begin() + tape_.declared_at[slot]; };
  const auto bounds_a_region = [](const Instruction& at) { return begins_region(at.op) || at.op == Op::End; };
  if (std::any_of(made(slots.front()), made(slots.back()) + 1, bounds_a_region)) return std::nullopt;
  tape_.arrays.push_back(slots);
  return static_cast<std::uint32_t>(tape_.arrays.size() - 1);
}

std::uint32_t Recorder::table(const Table& table) {
  for (std::uint32_t known = 0; known < tape_.tables.size(); ++known) {
    if (&tape_.tables[known].values() == &table.values()) return known;
  }
  tape_.tables.push_back(table);
  return static_cast<std::uint32_t>(tape_.tables.size() - 1);
}

void refuse_too_many_operations() {
  throw ModelError(
      fmt::format("the model is past the limit of {} operations in one step: write its long C++ loops with repeat()",
                  max_operations));
}

Real read_slot(Slot slot) { return innermost->value({.op = Op::Copy, .in = {slot, none, none}}); }

void write_slot(Slot slot, Slot value) {
  innermost->statement({.op = Op::Copy, .out = slot, .in = {value, none, none}});
}

std::vector<Slot> slots_of(const Vector& values) {
  std::vector<Slot> slots;
  for (const Real& value : values) slots.push_back(innermost->read(value));
  return slots;
}

}  // namespace shoal
