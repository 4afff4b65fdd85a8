#include "trace/derivative_scope.hpp"

#include <shoal/support/error.hpp>

namespace shoal {

DerivativeScope::DerivativeScope(Recorder& recorder, SourceLine where) : recorder_(recorder) {
  if (differentiating()) {
    throw ModelError(where.text() + ": a derivative cannot be taken inside a function that is being differentiated");
  }
  recorder.derivative_start = recorder.tape().instructions.size();
}

DerivativeScope::~DerivativeScope() { recorder_.derivative_start.reset(); }

std::optional<std::size_t> DerivativeScope::start() {
  return Recorder::active() != nullptr ? Recorder::active()->derivative_start : std::nullopt;
}

Real with_edge_slope(const Real& value, const Bool& edge, const Real& expansion) {
  return differentiating() ? select(edge, expansion, value) : value;
}

}  // namespace shoal
