#include "trace/switches.hpp"

#include <algorithm>
#include <numbers>
#include <shoal/trace/math.hpp>

#include "trace/limits.hpp"

namespace shoal {
namespace {

bool is_ordering(Op op) { return op == Op::Less || op == Op::LessEqual; }

// Finds the values in some traced code that are "timed": they depend on the time, and on nothing else that changes. It
// also records the slopes of those that are linear in the time.
class TimeDependence {
 public:
  TimeDependence(const TapeSegment& segment, Tag time, std::size_t depth, SlotSet changing)
      : roots_(segment.no_slots()) {
    for (std::size_t place = 0; place < segment.code.size(); ++place) {
      const Instruction& at = segment.code[place];
      if (has_tag(at, time) && segment.depths[place] <= depth) {
        roots_[at.out] = true;
      } else if (has_tag(at, Tag::SubstepTime) || has_tag(at, Tag::SolverTime) ||
                 (has_tag(at, Tag::Covariate) && time != Tag::ProbeTime)) {
        changing[at.out] = true;
      }
    }
    varying = segment.varying(std::move(changing));
    const auto continuous = [&](std::size_t place) {
      const Instruction& at = segment.code[place];
      const bool copies = at.op == Op::Copy || at.op == Op::Guard;
      return (copies || (is_arithmetic(at.op) && !is_condition(at.op) && !is_rounding(at.op))) && !varying[at.out];
    };
    timed_ = segment.downstream(roots_, continuous);
    SlotSet bent = segment.no_slots();
    for (const Instruction& at : segment.code) {
      if (is_timed(at.out) && !keeps_straight(at)) bent[at.out] = true;
    }
    curved_ = segment.downstream(std::move(bent), continuous);
  }

  bool is_timed(Slot slot) const { return slot != none && timed_[slot] && !varying[slot]; }
  // Whether the value is a linear function of the time between switches.
  bool is_linear(Slot slot) const { return is_timed(slot) && !curved_[slot]; }
  bool is_curved(Slot slot) const { return is_timed(slot) && curved_[slot]; }

  // The derivative by the time of a linear value, or 0 for a value that does not depend on the time.
  Real slope(Slot slot) const { return is_linear(slot) ? read_slot(slopes_.at(slot)) : Real(0); }

  // Records the slope of an instruction's result, if that is linear.
  void follow(const Instruction& at, const Rerecording& again) {
    if (!is_linear(at.out)) return;
    const Real rate = roots_[at.out] ? Real(1) : slope_of(at, again);
    Recorder& recorder = *Recorder::active();
    if (const auto known = slopes_.find(at.out); known != slopes_.end()) {
      write_slot(known->second, recorder.read(rate));
    } else {
      slopes_[at.out] = recorder.read(rate);
    }
  }

  SlotSet varying;  // The values that depend on something other than the time that changes.

 private:
  // Whether the result is piecewise linear in the time when the operands are.
  bool keeps_straight(const Instruction& at) const {
    switch (at.op) {
      case Op::Copy:
      case Op::Guard:
      case Op::Neg:
      case Op::Abs:
      case Op::Add:
      case Op::Sub:
      case Op::Min:
      case Op::Max:
      case Op::Select: return true;
      case Op::Mul:
      case Op::Fma: return !is_timed(at.in[0]) || !is_timed(at.in[1]);
      case Op::Div:
      case Op::Fmod: return !is_timed(at.in[1]);
      default: return std::ranges::none_of(at.in, [&](Slot slot) { return is_timed(slot); });
    }
  }

  Real slope_of(const Instruction& at, const Rerecording& again) const {
    const auto x = [&](int k) { return again.value(at.in[k]); };
    const auto d = [&](int k) { return slope(at.in[k]); };
    const auto of_product = [&] { return is_timed(at.in[0]) ? d(0) * x(1) : is_timed(at.in[1]) ? x(0) * d(1) : 0; };
    if (std::ranges::none_of(at.in, [&](Slot slot) { return is_timed(slot); })) return 0;
    switch (at.op) {
      case Op::Neg: return -d(0);
      case Op::Abs: return select(x(0) < 0, -d(0), d(0));
      case Op::Add: return d(0) + d(1);
      case Op::Sub: return d(0) - d(1);
      case Op::Mul: return of_product();
      case Op::Fma: return of_product() + d(2);
      case Op::Div: return d(0) / x(1);
      case Op::Min: return select(x(0) < x(1), d(0), d(1));
      case Op::Max: return select(x(0) < x(1), d(1), d(0));
      case Op::Select: return select(Recorder::condition(x(0)), d(1), d(2));
      default: return d(0);
    }
  }

  SlotSet roots_, timed_, curved_;
  std::unordered_map<Slot, Slot> slopes_;
};

// Records a segment again, with a tolerance in each comparison and rounding of a linear function of the time.
class SwitchSnapper {
 public:
  SwitchSnapper(const TapeSegment& segment, TimeDependence flow)
      : segment_(segment), flow_(std::move(flow)), again_(segment) {
    SlotSet results = segment.no_slots();
    for (Slot slot = 0; slot < results.size() && !segment.is_inner(slot); ++slot) {
      results[slot] = segment.is_reassigned(slot);
    }
    used_ = segment.upstream(std::move(results));
  }

  void run(const std::function<Real()>& slack) {
    if (std::ranges::none_of(segment_.code, [&](const Instruction& at) { return may_tie(at); })) return;
    segment_.erase();
    slack_ = Recorder::active()->read(slack());
    rewrite(0, segment_.code.size());
  }

 private:
  // Whether the instruction compares or rounds a linear function of the time, and its result is used.
  bool may_tie(const Instruction& at) const {
    if (at.out == none || !used_[at.out]) return false;
    if (is_rounding(at.op)) return flow_.is_linear(at.in[0]);
    if (at.op == Op::Fmod) return flow_.is_linear(at.out);
    if (!is_ordering(at.op) && at.op != Op::Equal && at.op != Op::NotEqual) return false;
    if (at.in[0] == at.in[1] || flow_.is_curved(at.in[0]) || flow_.is_curved(at.in[1])) return false;
    return flow_.is_linear(at.in[0]) || flow_.is_linear(at.in[1]);
  }

  // Rounds a count or an index that is computed from the time. Its check for a whole number has a tolerance, so it may
  // not be exactly whole.
  Slot as_whole(Slot old) const {
    return flow_.is_linear(old) ? Recorder::active()->read(round(again_.value(old))) : again_.name(old);
  }

  void rewrite(std::size_t first, std::size_t last) {
    for (std::size_t place = first; place < last; ++place) {
      const Instruction& at = segment_.code[place];
      if (begins_region(at.op)) {
        again_.record_region(
            place, [&] { rewrite(place + 1, at.index); }, as_whole(at.in[0]));
        place = at.index;
        continue;
      }
      flow_.follow(at, again_);
      if (may_tie(at)) {
        again_.assign(at.out, is_condition(at.op) ? Real(compared(at)) : rounded(at));
        continue;
      }
      Instruction renamed = again_.renamed(at);
      if (at.op == Op::Load || at.op == Op::Store || at.op == Op::Lookup) renamed.in[0] = as_whole(at.in[0]);
      if (at.op == Op::Lookup) renamed.in[1] = as_whole(at.in[1]);
      again_.record(renamed);
    }
  }

  // Records a comparison with a tolerance. The margin is added to the operand that depends on the time, so that the
  // host can compute that operand in double precision whatever the other depends on.
  Bool compared(const Instruction& at) const {
    const Real a = again_.value(at.in[0]), b = again_.value(at.in[1]);
    const Real margin = margin_for(flow_.slope(at.in[0]) - flow_.slope(at.in[1]));
    const bool on_left = flow_.is_linear(at.in[0]);
    const Bool below = on_left ? a + margin < b : a < b - margin, within = on_left ? a - margin <= b : a <= b + margin;
    if (is_ordering(at.op)) return at.op == Op::Less ? below : within;
    return at.op == Op::Equal ? within && !below : !within || below;
  }

  // A rounding or a remainder, where a value within the margin of a jump counts as having reached it.
  Real rounded(const Instruction& at) const {
    const Real x = again_.value(at.in[0]), margin = margin_for(flow_.slope(at.in[0]));
    if (at.op == Op::Floor) return floor(x + margin);
    if (at.op == Op::Ceil) return ceil(x - margin);
    if (at.op != Op::Fmod) return Recorder::apply(at.op, x + copysign(margin, x));
    const Real period = again_.value(at.in[1]), rest = fmod(x, period);
    return select(abs(rest) + margin >= abs(period), 0, rest);
  }

  // How much a value with this slope changes over the tolerance in time.
  Real margin_for(const Real& slope) const { return select(isfinite(slope), abs(slope) * read_slot(slack_), 0); }

  const TapeSegment& segment_;
  TimeDependence flow_;
  Rerecording again_;
  SlotSet used_;
  Slot slack_ = none;
};

// Replaces the traced dynamics by code that computes the time until each of their switches, and keeps the least.
class SwitchFinder {
 public:
  SwitchFinder(const TapeSegment& segment, TimeDependence flow, SlotSet used, const std::optional<Real>& fallback_step)
      : segment_(segment),
        flow_(std::move(flow)),
        again_(segment),
        used_(std::move(used)),
        fallback_step_(fallback_step) {}

  std::optional<Real> run(bool has_unsolved_jump) {
    segment_.erase();
    const Real nearest = infinity;
    nearest_ = Recorder::active()->read(nearest);
    again_.record_invariants(flow_.varying, [&](std::size_t place) { visit(segment_.code[place]); });
    if (has_unsolved_jump && fallback_step_) add_candidate(*fallback_step_);
    if (candidates_ > 0) return nearest;
    segment_.erase();
    return std::nullopt;
  }

 private:
  void visit(const Instruction& at) {
    if (at.out == none || flow_.varying[at.out]) return;
    if (has_tag(at, Tag::ProbeTime)) Recorder::active()->tape().instructions.back().value = value_of(Tag::SolverTime);
    flow_.follow(at, again_);
    if (!used_[at.out]) return;
    const auto [a, b, c] = at.in;
    if (is_ordering(at.op) || at.op == Op::Min || at.op == Op::Max) {
      const std::size_t before = candidates_;
      meet(a, b);
      const bool unsolved = candidates_ == before && (flow_.is_timed(a) || flow_.is_timed(b));
      if (unsolved && is_ordering(at.op) && fallback_step_) add_candidate(*fallback_step_);
    } else if (at.op == Op::Abs) {
      reach(a, 0);
    } else if (is_rounding(at.op) && flow_.is_linear(a)) {
      reach_lattice(a, at.op == Op::Round ? 0.5 : 0, 1);
    } else if (at.op == Op::Fmod && flow_.is_linear(a) && !flow_.is_timed(b)) {
      reach_lattice(a, 0, abs(again_.value(b)));
    } else if (fallback_step_ && (at.op == Op::Pow || (at.op == Op::Mul && flow_.is_linear(b)))) {
      if (flow_.is_linear(a)) reach(a, 0);
    } else if (fallback_step_) {
      reach_middle_of_sigmoid(at);
    }
  }

  // A smooth switch may be as abrupt as a jump, so its middle is a candidate. That is x = 0 for tanh(x), erf(x) and
  // atan(x), and x = c for 1 / (c + x) where x is an exponential, a power or another monotonic curve.
  void reach_middle_of_sigmoid(const Instruction& at) {
    if (at.op == Op::Tanh || at.op == Op::Erf || at.op == Op::Erfc || at.op == Op::Atan) return reach(at.in[0], 0);
    if (at.op != Op::Div || !flow_.is_curved(at.in[1])) return;
    Slot divisor = at.in[1];
    while (!segment_.is_reassigned(divisor) && segment_.definition(divisor).op == Op::Copy) {
      divisor = segment_.definition(divisor).in[0];
    }
    if (segment_.is_reassigned(divisor)) return;
    const Instruction& sum = segment_.definition(divisor);
    if (sum.op == Op::Add && !segment_.is_reassigned(sum.in[0]) && !segment_.is_reassigned(sum.in[1])) {
      meet(sum.in[0], sum.in[1]);
    }
  }

  // Keeps `wait` as the time until the next switch, if it is positive and the least so far.
  void add_candidate(const Real& wait) {
    const Real nearest = read_slot(nearest_);
    write_slot(nearest_, Recorder::active()->read(select(wait > 0 && wait < nearest, wait, nearest)));
    ++candidates_;
  }

  // Adds, as a possible next switch, the time at which two values become equal.
  void meet(Slot a, Slot b) {
    if (flow_.is_linear(a) && flow_.is_linear(b)) {
      add_candidate((again_.value(b) - again_.value(a)) / (flow_.slope(a) - flow_.slope(b)));
    } else if (flow_.is_timed(a) != flow_.is_timed(b)) {
      flow_.is_timed(a) ? reach(a, again_.value(b)) : reach(b, again_.value(a));
    }
  }

  // Adds, as a possible next switch, the time at which a linear value next equals `origin` plus a multiple of `period`.
  void reach_lattice(Slot slot, const Real& origin, const Real& period) {
    const Real turns = (again_.value(slot) - origin) / period, slope = flow_.slope(slot);
    add_candidate((select(slope > 0, floor(turns) + 1, ceil(turns) - 1) - turns) * period / slope);
  }

  // Adds, as possible next switches, the times at which the product of two linear values equals `level`.
  void reach_by_product(Slot a, Slot b, const Real& level) {
    const Real first = -again_.value(a) / flow_.slope(a), second = -again_.value(b) / flow_.slope(b);
    const Real radius = sqrt(square(first - second) / 4 + level / (flow_.slope(a) * flow_.slope(b)));
    for (const double side : {-1, 1}) add_candidate((first + second) / 2 + side * radius);
  }

  // Adds, as possible next switches, the times at which a value equals `level`. A nonlinear value is inverted one
  // operation at a time, until a linear one is reached.
  void reach(Slot slot, const Real& level) {
    if (flow_.is_linear(slot)) return add_candidate((level - again_.value(slot)) / flow_.slope(slot));
    if (!flow_.is_timed(slot) || segment_.is_reassigned(slot)) return;
    const Instruction& at = segment_.definition(slot);
    const Slot a = at.in[0], b = at.in[1];
    if (std::ranges::any_of(at.in, [&](Slot operand) { return operand != none && segment_.is_reassigned(operand); })) {
      return;
    }
    if (at.op == Op::Mul && a == b) return reach(a, sqrt(level)), reach(a, -sqrt(level));
    if (at.op == Op::Mul && flow_.is_linear(a) && flow_.is_linear(b)) return reach_by_product(a, b, level);
    if (at.op != Op::Guard && flow_.is_timed(a) && flow_.is_timed(b)) return;
    const bool first = flow_.is_timed(a);
    const Slot inner = first ? a : b;
    const auto other = [&] { return again_.value(first ? b : a); };
    constexpr double pi = std::numbers::pi;
    switch (at.op) {
      case Op::Copy:
      case Op::Guard: return reach(a, level);
      case Op::Neg: return reach(a, -level);
      case Op::Abs: return reach(a, level), reach(a, -level);
      case Op::Add: return reach(inner, level - other());
      case Op::Sub: return reach(inner, first ? level + other() : other() - level);
      case Op::Mul: return reach(inner, level / other());
      case Op::Div: return reach(inner, first ? level * other() : other() / level);
      case Op::Exp: return reach(a, log(level));
      case Op::Log: return reach(a, exp(level));
      case Op::Sqrt: return reach(a, square(level));
      case Op::Pow:
        if (!first) return reach(b, log(level) / log(other()));
        return reach(a, pow(level, 1 / other())), reach(a, -pow(level, 1 / other()));
      case Op::Sin:
      case Op::Cos:
        if (!flow_.is_linear(a)) return;
        for (const double side : {-1, 1})
          reach_lattice(a, (at.op == Op::Sin ? pi / 2 : 0) + side * acos(level), 2 * pi);
        return;
      default: return;
    }
  }

  const TapeSegment& segment_;
  TimeDependence flow_;
  Rerecording again_;
  SlotSet used_;
  const std::optional<Real>& fallback_step_;
  Slot nearest_ = none;
  std::size_t candidates_ = 0;
};

}  // namespace

void snap_to_switches(TapePlace start, Tag time, std::size_t depth, const std::function<Real()>& slack,
                      const std::vector<Slot>& changing) {
  if (Recorder::current("a loop or a solver").is_only_compared()) return;
  const TapeSegment segment(start);
  SwitchSnapper(segment, TimeDependence(segment, time, depth, segment.set_of(changing))).run(slack);
}

std::optional<Real> time_to_switch(const std::function<Vector(const Vector&)>& dynamics, const Vector& state,
                                   const std::optional<Real>& fallback_step) {
  if (Recorder::current("a loop or a solver").is_only_compared()) return std::nullopt;
  const Vector own = state;  // NOLINT(performance-unnecessary-copy-initialization): `state` itself is held fixed
  const TapePlace start = tape_end();
  const std::vector<Slot> results = slots_of(dynamics(own));
  const TapeSegment segment(start);
  const std::vector<Slot> elements = slots_of(own);
  const TimeDependence flow(segment, Tag::ProbeTime, 0, segment.set_of(elements));
  const SlotSet used = segment.upstream(segment.set_of(results));

  // An element of the state with a constant slope acts as a clock. A jump that depends only on such elements is a
  // switch on time too, although its time is not computed.
  SlotSet clocks = segment.no_slots(), others = segment.no_slots();
  for (std::size_t i = 0; i < std::min(elements.size(), results.size()); ++i) {
    (flow.varying[results[i]] || flow.is_timed(results[i]) ? others : clocks)[elements[i]] = true;
  }
  clocks = segment.downstream(std::move(clocks));
  others = segment.varying(std::move(others));
  const bool jumps_by_clock = std::ranges::any_of(segment.code, [&](const Instruction& at) {
    return (is_ordering(at.op) || is_rounding(at.op)) && used[at.out] && clocks[at.out] && !others[at.out];
  });
  return SwitchFinder(segment, flow, used, fallback_step).run(jumps_by_clock);
}

}  // namespace shoal
