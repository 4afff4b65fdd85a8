// Records branches, loops and run-time checks on the current tape.

#include <fmt/core.h>

#include <shoal/support/error.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "trace/recorder.hpp"
#include "trace/solver_failure_scope.hpp"

namespace shoal {

void branch(const Bool& condition, const std::function<void()>& body) {
  Recorder& recorder = Recorder::current("branch()");
  const auto record = [&](const Real&) {
    body();
    return none;
  };
  recorder.region({.op = Op::BeginBranch, .in = {recorder.read(condition), none, none}}, record, {});
}

void branch(const Bool& condition, const std::function<void()>& body, const std::function<void()>& otherwise) {
  const Bool rest = !condition;  // Taken first, because `body` may assign to the condition.
  branch(condition, body);
  branch(rest, otherwise);
}

void repeat(const Real& count, const std::function<void()>& body, SourceLine where) {
  const auto ignoring_pass = [&](const Real&) { body(); };
  repeat(count, ignoring_pass, where);
}

void repeat(const Real& count, const std::function<void(const Real&)>& body, SourceLine where) {
  Recorder& recorder = Recorder::current("repeat()");
  const Bool valid = count >= 0 && count <= max_repeats && count == floor(count);
  const Real safe_count =
      checked(select(valid, count, 0), valid,
              fmt::format("repeat: the count must be a whole number from 0 to {}", max_repeats), count, where);
  const double limit = recorder.message(fmt::format("nested loops drew more than {} times", max_repeats), where);
  const auto record = [&](const Real& pass) {
    body(pass);
    return none;
  };
  recorder.region({.op = Op::BeginCounted, .in = {recorder.read(safe_count), none, none}, .value = limit}, record,
                  where);
}

void repeat_while(const std::function<Bool()>& condition, const std::function<void()>& body, SourceLine where) {
  const auto attempt = [&] {
    body();
    return !condition();
  };
  branch(condition(), [&] { repeat_until(attempt, where); });
}

void repeat_until(const std::function<Bool()>& attempt, SourceLine where) {
  Recorder& recorder = Recorder::current("repeat_until()");
  const double limit = recorder.message(fmt::format("a loop had not ended after {} passes", max_open_passes), where);
  const auto record = [&](const Real&) { return recorder.read(attempt()); };
  recorder.region({.op = Op::BeginUntil, .value = limit}, record, where);
}

void require(const Bool& condition, const std::string& message, SourceLine where) {
  Recorder& recorder = Recorder::current("require()");
  recorder.statement({.op = Op::Check,
                      .in = {recorder.read(SolverFailureScope::excused(condition)), none, none},
                      .index = recorder.message(message, where)});
}

Real checked(const Real& value, const Bool& valid, const std::string& message, const Real& shown, SourceLine where) {
  Recorder* recorder = Recorder::active();
  if (recorder == nullptr) {
    if (Real(valid).constant() != 0) return value;
    throw InputError(fmt::format("{}: {}, but it is {}", where.text(), message, shown.constant()));
  }
  return recorder->value(
      {.op = Op::Guard,
       .in = {recorder->read(value), recorder->read(SolverFailureScope::excused(valid)), recorder->read(shown)},
       .index = recorder->message(message, where)});
}

}  // namespace shoal
