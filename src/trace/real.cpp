// Real and Bool: inside a trace each operation goes to the Recorder, and outside one it is computed at once.

#include <shoal/support/error.hpp>
#include <shoal/trace/real.hpp>

#include "trace/recorder.hpp"

namespace shoal {

Real::Real(double value) : constant_(value) {
  if (Recorder* recorder = Recorder::active()) {
    slot_ = recorder->define({.op = Op::Constant, .value = value});
    trace_ = recorder->id_;
  }
}

Real::Real(const Real& other) {
  if (Recorder* recorder = Recorder::active()) {
    slot_ = recorder->define({.op = Op::Copy, .in = {recorder->read(other), none, none}});
    trace_ = recorder->id_;
  } else {
    constant_ = other.constant();
  }
}

Real& Real::operator=(const Real& other) {  // NOLINT(bugprone-unhandled-self-assignment): it owns nothing
  if (Recorder* recorder = Recorder::active()) {
    recorder->statement({.op = Op::Copy, .out = recorder->writable(*this), .in = {recorder->read(other), none, none}});
  } else {
    constant_ = other.constant();
    trace_ = 0;
  }
  return *this;
}

Real::~Real() {
  if (Recorder* recorder = Recorder::active()) recorder->forget(*this);
}

double Real::constant() const {
  if (trace_ != 0) {
    throw ModelError(
        "a Real from another trace is used: it means something only during the call that made it, "
        "so a value that must last has to be a State");
  }
  return constant_;
}

Real& Real::operator+=(const Real& other) { return *this = *this + other; }
Real& Real::operator-=(const Real& other) { return *this = *this - other; }
Real& Real::operator*=(const Real& other) { return *this = *this * other; }
Real& Real::operator/=(const Real& other) { return *this = *this / other; }

Real operator+(const Real& x) { return x; }
Real operator-(const Real& x) { return Recorder::apply(Op::Neg, x); }
Real operator+(const Real& a, const Real& b) { return Recorder::apply(Op::Add, a, b); }
Real operator-(const Real& a, const Real& b) { return Recorder::apply(Op::Sub, a, b); }
Real operator*(const Real& a, const Real& b) { return Recorder::apply(Op::Mul, a, b); }
Real operator/(const Real& a, const Real& b) { return Recorder::apply(Op::Div, a, b); }
Real operator%(const Real& a, const Real& b) { return Recorder::apply(Op::Fmod, a, b); }

Bool operator<(const Real& a, const Real& b) { return Recorder::condition(Recorder::apply(Op::Less, a, b)); }
Bool operator<=(const Real& a, const Real& b) { return Recorder::condition(Recorder::apply(Op::LessEqual, a, b)); }
Bool operator>(const Real& a, const Real& b) { return b < a; }
Bool operator>=(const Real& a, const Real& b) { return b <= a; }
Bool operator==(const Real& a, const Real& b) { return Recorder::condition(Recorder::apply(Op::Equal, a, b)); }
Bool operator!=(const Real& a, const Real& b) { return Recorder::condition(Recorder::apply(Op::NotEqual, a, b)); }

Bool operator!(const Bool& a) { return Recorder::condition(Recorder::apply(Op::Not, a)); }
Bool operator&&(const Bool& a, const Bool& b) { return Recorder::condition(Recorder::apply(Op::And, a, b)); }
Bool operator||(const Bool& a, const Bool& b) { return Recorder::condition(Recorder::apply(Op::Or, a, b)); }

Real select(const Bool& condition, const Real& chosen, const Real& other) {
  return Recorder::apply(Op::Select, condition, chosen, other);
}

}  // namespace shoal
