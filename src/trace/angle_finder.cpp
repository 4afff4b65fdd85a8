#include "trace/angle_finder.hpp"

#include <cmath>
#include <numbers>

#include "trace/recorder.hpp"

namespace shoal {
namespace {

constexpr double two_pi = 2 * std::numbers::pi;

// Whether `period` is one turn: 360 degrees, or 2 pi radians with pi written to at least four digits.
bool is_one_turn(double period) { return std::abs(period - two_pi) < 2e-3 || period == 360; }

}  // namespace

// An angle is recorded as a Copy that has the two bounds as extra operands.
Real as_angle(const Real& x, const Real& lower, const Real& upper) {
  Recorder& recorder = Recorder::current("a draw");
  return recorder.value({.op = Op::Copy, .in = {recorder.read(x), recorder.read(lower), recorder.read(upper)}});
}

void AngleFinder::assume(const Real& variable, const AngleRange& range, std::optional<std::size_t> state) {
  fact_of(variable) = {.angle = range, .state = state};
}

std::optional<AngleRange> AngleFinder::range_of(const Real& value, std::optional<std::size_t> state) {
  const Fact& fact = fact_of(value);
  const bool repeats = fact.confined || (state && fact.state == state);
  return repeats && fact.angle && is_one_turn(fact.angle->period) ? fact.angle : std::nullopt;
}

AngleFinder::Fact& AngleFinder::fact_of(const Real& value) {
  Recorder& recorder = Recorder::current("a model's method");
  const Slot slot = recorder.read(value);
  const Tape& tape = recorder.tape();
  facts_.resize(tape.declared_at.size());
  // An assignment in a branch or loop may not run, so the variable is an angle if its old or its new value is one.
  const auto store = [&](Slot out, const Fact& fact, bool certain) {
    Fact& old = facts_[out];
    if (certain || fact.angle) old = fact;
    if (!certain) old.constant.reset(), old.whole_turns.reset();
  };
  for (; done_ < tape.instructions.size(); ++done_) {
    const Instruction& at = tape.instructions[done_];
    if (begins_region(at.op)) conditions_.push_back(at.in[0] == none ? Fact() : facts_[at.in[0]]);
    if (at.op == Op::End) conditions_.pop_back();
    if (at.op == Op::Store) {
      for (const Slot element : tape.arrays[at.index]) store(element, facts_[at.in[1]], false);
    } else if (at.out != none) {
      const bool certain = conditions_.empty() || tape.declared_at[at.out] == done_;
      store(at.out, certain ? follow(at, tape) : wrapped(follow(at, tape), conditions_.back()), certain);
    }
  }
  return facts_[slot];
}

// Recognises wrapping by hand: subtracting a turn above pi or 2 pi, or adding one below 0 or -pi, gives an angle.
AngleFinder::Fact AngleFinder::wrapped(const Fact& chosen, const Fact& condition) {
  const double period = std::abs(chosen.shift), centre = condition.bound.value_or(NAN) + chosen.shift / 2;
  const bool wraps = is_one_turn(period) && (std::abs(centre) < 1e-3 || std::abs(centre - period / 2) < 1e-3);
  return wraps ? Fact{.angle = AngleRange{period, centre}} : chosen;
}

// What is known of a value after multiplying it by a constant.
AngleFinder::Fact AngleFinder::scaled(Fact fact, double factor) {
  if (factor == 0 || !std::isfinite(factor)) return {};
  if (fact.constant) *fact.constant *= factor;
  fact.shift = 0;
  for (std::optional<AngleRange>* range : {&fact.angle, &fact.whole_turns}) {
    if (*range) *range = AngleRange{(*range)->period * std::abs(factor), (*range)->centre * factor};
  }
  // A state that scales its own angle, as an autoregression does, is no longer periodic.
  if (fact.state && std::abs(factor) != 1) fact.state.reset();
  return fact;
}

// What is known of a + sign * b.
AngleFinder::Fact AngleFinder::summed(const Fact& a, const Fact& b, double sign) {
  if (a.constant && b.constant) return {.constant = *a.constant + sign * *b.constant};
  if (b.whole_turns && sign < 0 && is_one_turn(b.whole_turns->period)) return {.angle = b.whole_turns};
  const double added = sign * b.constant.value_or(0);
  if (!a.angle && !b.angle) return {.shift = added};
  const bool first = a.angle && (a.state || !b.state);
  Fact sum = first ? a : scaled(b, sign);
  const std::optional<double> shift = first ? b.constant : a.constant;
  if (!sum.angle) return {};
  if (shift && !sum.state) sum.angle->centre += first ? sign * *shift : *shift;
  sum.confined = sum.confined && shift;
  sum.shift = added;
  return sum;
}

// What is known of an instruction's result, from what is known of its operands.
AngleFinder::Fact AngleFinder::follow(const Instruction& instruction, const Tape& tape) const {
  static const Fact unknown;
  const auto operand = [&](int k) -> const Fact& {
    return instruction.in.at(k) == none ? unknown : facts_[instruction.in.at(k)];
  };
  const Fact &a = operand(0), &b = operand(1), &c = operand(2);
  const auto angle_in = [](const Fact& fact) { return Fact{{}, fact.angle, {}, fact.state, fact.confined}; };
  switch (instruction.op) {
    case Op::Constant: return {.constant = instruction.value};
    case Op::Copy:
      if (!b.constant || !c.constant) return a;
      return {.angle = AngleRange{*c.constant - *b.constant, (*b.constant + *c.constant) / 2}};
    case Op::Guard: return a;
    case Op::Atan2: return {.angle = AngleRange{two_pi, 0}};
    case Op::Fmod:
      return b.constant && is_one_turn(*b.constant) ? Fact{.angle = AngleRange{*b.constant, *b.constant / 2}} : unknown;
    case Op::Round: return {.whole_turns = AngleRange{1, 0}};
    case Op::Floor: return {.whole_turns = AngleRange{1, 0.5}};
    case Op::Neg: return scaled(a, -1);
    case Op::Mul: return b.constant ? scaled(a, *b.constant) : a.constant ? scaled(b, *a.constant) : unknown;
    case Op::Div: return b.constant ? scaled(a, 1 / *b.constant) : unknown;
    case Op::Add: return summed(a, b, 1);
    case Op::Sub: return summed(a, b, -1);
    case Op::Less:
    case Op::LessEqual: return {.bound = a.constant ? a.constant : b.constant};
    case Op::Select: {
      const Fact first = wrapped(b, a), second = wrapped(c, a);
      return angle_in(first.angle && (first.confined || !second.angle) ? first : second);
    }
    case Op::Load: return angle_in(facts_[tape.arrays[instruction.index].front()]);
    default: return unknown;
  }
}

}  // namespace shoal
