#pragma once
// What the files that implement Tracer share.

#include <shoal/trace/trace.hpp>
#include <utility>

#include "model/sources.hpp"
#include "model/tracer.hpp"
#include "trace/substep_scope.hpp"

namespace shoal::detail {

inline thread_local Tracer* innermost_tracer = nullptr;

inline const SourceLine nowhere("", 0);

// Whether a method sets the initial states, whether it changes the states, and whether it adds to the weight.
inline bool starts(Method method) { return method == Method::Initial || method == Method::ProposeInitial; }
inline bool moves(Method method) {
  return method == Method::Move || method == Method::Propose || method == Method::LookAhead;
}
inline bool weighs(Method method) { return method == Method::Observe || method == Method::LookAhead; }

inline Real load(const std::vector<Vector>& arrays, const Place& place) {
  const Vector& array = arrays[place.declaration];
  return place.position != nullptr ? array[*place.position] : array[static_cast<std::ptrdiff_t>(place.element)];
}

// A call in progress. Its Reals are declared before the method runs, so that changes made in the method's branches and
// loops last.
struct Tracer::Frame {
  Frame(Tracer& tracer, Call& call) : tracer(tracer), call(call), outer(std::exchange(innermost_tracer, &tracer)) {
    tracer.frame_ = this;
  }
  Frame(const Frame&) = delete;
  ~Frame() {
    tracer.frame_ = nullptr;
    innermost_tracer = outer;
  }

  Tracer& tracer;
  Call& call;
  Tracer* outer;
  std::size_t start = tape_end().instruction, depth = nesting_depth();
  const SubstepScope* substep = SubstepScope::current();
  bool in_retracing = retracing();
  bool read_data = false;                       // The method has read an observation, of this row or the previous one.
  std::map<std::size_t, std::size_t> drawn_at;  // For each parameter that was drawn, the instruction after its draw.
  Real total = 0;
  std::vector<Vector> given, draws;      // For each declaration: the values to score, and the run-time count of draws.
  std::vector<Vector> means, variances;  // For each declaration: what Call::moments asks for.
};

}  // namespace shoal::detail
