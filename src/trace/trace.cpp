// Records a stage's inputs, outputs and basic draws.

#include <cmath>
#include <shoal/trace/control.hpp>
#include <shoal/trace/trace.hpp>

#include "trace/draw_hook.hpp"
#include "trace/log_factor.hpp"
#include "trace/prune.hpp"
#include "trace/recorder.hpp"

namespace shoal {
namespace {

Instruction indexed(Op op, std::size_t index, Slot a = none, Slot b = none) {
  return {.op = op, .in = {a, b, none}, .index = static_cast<std::uint32_t>(index)};
}

}  // namespace

Trace::Trace(Precision precision) : recorder_(std::make_unique<Recorder>(precision)) {}
Trace::~Trace() = default;

Real Trace::column(std::size_t index) { return recorder_->value(indexed(Op::Column, index)); }
Real Trace::filter_input(std::size_t index) { return recorder_->value(indexed(Op::FilterValue, index)); }
Real Trace::row_input(std::size_t index) { return recorder_->value(indexed(Op::RowValue, index)); }
Real Trace::particle() { return recorder_->value({.op = Op::Particle}); }
Real Trace::parent() { return recorder_->value({.op = Op::Parent}); }
Real Trace::log_weight() { return recorder_->value({.op = Op::LogWeight}); }

Real Trace::recall(std::size_t column, const Real& slot, const Real& particle) {
  return recorder_->value(indexed(Op::Recall, column, recorder_->read(slot), recorder_->read(particle)));
}

void Trace::output(std::size_t index, const Real& value) {
  recorder_->outermost_statement(indexed(Op::Output, index, recorder_->read(value)));
}

Real checked_log_factor(const Real& log_factor) {
  return checked(log_factor, log_factor < INFINITY, "a log weight must be a number below infinity", log_factor,
                 SourceLine("", 0));
}

void Trace::weigh(const Real& log_factor) {
  const Real safe = checked_log_factor(log_factor);
  recorder_->outermost_statement(indexed(Op::Weigh, 0, recorder_->read(safe)));
}

void Trace::keep(std::size_t column, const Real& slot, const Real& value) {
  recorder_->statement(indexed(Op::Keep, column, recorder_->read(slot), recorder_->read(value)));
}

std::shared_ptr<const Tape> Trace::finish() {
  prune(recorder_->tape());
  return std::make_shared<const Tape>(std::move(recorder_->tape()));
}

Real standard_uniform() {
  return hooked_draw([] { return Recorder::current("a draw").value({.op = Op::Uniform}); },
                     [](const Real&) { return Real(0); });
}

Real standard_normal() {
  return hooked_draw([] { return Recorder::current("a draw").value({.op = Op::Normal}); },
                     [](const Real& x) { return -0.5 * x * x; });
}

Precision traced_precision() {
  return Recorder::active() != nullptr ? Recorder::active()->tape().precision : Precision::Double;
}

std::size_t nesting_depth() { return Recorder::active() != nullptr ? Recorder::active()->depth() : 0; }
bool retracing() { return Recorder::active() != nullptr && Recorder::active()->retracing(); }

}  // namespace shoal
