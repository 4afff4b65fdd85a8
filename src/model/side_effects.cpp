// Catches a method that changes ordinary C++ variables. Its author expects that to happen at each step or for each
// particle, but it happens only while the method is traced.

#include "model/checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <shoal/support/error.hpp>

#include "trace/recorder.hpp"

namespace shoal::detail {
namespace {

constexpr std::size_t every_body = SIZE_MAX - 1;  // Not SIZE_MAX, so that Recorder::is_only_compared() holds.

// Traces the method down to a nesting depth. Returns nothing if it throws, since the real tracing will report that.
std::optional<Tape> record(const Model& model, const Data& data, Method method, std::size_t deepest_body) {
  try {
    Recorder recorder(Precision::Double);
    recorder.deepest_body = deepest_body;
    Tracer tracer(model, data, nullptr);
    tracer.set_blank_row();
    Call call = {.method = method, .action = Action::Inspect, .bare = true};
    tracer.run(call);
    return std::move(recorder.tape());
  } catch (const Error&) {
    return std::nullopt;
  }
}

// A fingerprint of the instructions down to a nesting depth. Variables are renumbered in order of appearance, so that
// deeper instructions have no effect on it.
struct OuterStatements {
  OuterStatements(const Tape& tape, std::size_t deepest) {
    std::vector<Slot> numbers(tape.declared_at.size(), none);
    Slot next = 0;
    std::size_t depth = 0;
    for (const Instruction& at : tape.instructions) {
      if (at.op == Op::End) {
        --depth;
      } else if (depth <= deepest) {
        words.push_back(static_cast<std::uint64_t>(at.op));
        if (at.op == Op::Constant) words.push_back(std::bit_cast<std::uint64_t>(at.value));
        for (const Slot slot : {at.out, at.in[0], at.in[1], at.in[2]}) {
          if (slot != none && numbers[slot] == none) numbers[slot] = next++;
          if (slot != none) words.push_back(numbers[slot]);
        }
      }
      if (begins_region(at.op)) nesting = std::max(nesting, ++depth);
    }
  }

  std::vector<std::uint64_t> words;
  std::size_t nesting = 0;
};

}  // namespace

void check_no_side_effects(const Model& model, const Data& data, Method method) {
  const std::optional<Tape> whole = record(model, data, method, every_body);
  if (!whole) return;
  const auto changes = [&](std::size_t deepest) {
    const std::optional<Tape> again = record(model, data, method, deepest);
    return again && OuterStatements(*again, deepest).words != OuterStatements(*whole, deepest).words;
  };
  if (changes(every_body)) {
    throw ModelError(fmt::format(
        "{} does something else each time it is called, but it is recorded once for all steps and particles: keep "
        "what changes in a State, not a C++ variable, and take random numbers from draw()",
        name_of(method)));
  }
  for (std::size_t depth = OuterStatements(*whole, 0).nesting; depth-- > 0;) {
    if (!changes(depth)) continue;
    throw ModelError(fmt::format(
        "{} changes a C++ variable inside a branch or loop and reads it afterwards, but a body is recorded once, "
        "whether or not it will run: make the variable a Real",
        name_of(method)));
  }
}

}  // namespace shoal::detail
