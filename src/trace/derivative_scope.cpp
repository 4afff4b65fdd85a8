#include "trace/derivative_scope.hpp"

#include <shoal/support/error.hpp>

namespace shoal {
namespace {

thread_local const DerivativeScope* innermost_scope = nullptr;

}  // namespace

DerivativeScope::DerivativeScope(Recorder& recorder, SourceLine where)
    : recorder_(recorder), start_(recorder.tape().instructions.size()), outer_(innermost_scope) {
  if (differentiating()) {
    throw ModelError(where.text() + ": a derivative cannot be taken inside a function that is being differentiated");
  }
  innermost_scope = this;
}

DerivativeScope::~DerivativeScope() { innermost_scope = outer_; }

std::optional<std::size_t> DerivativeScope::start() {
  if (innermost_scope == nullptr || &innermost_scope->recorder_ != Recorder::active()) return std::nullopt;
  return innermost_scope->start_;
}

Real with_edge_slope(const Real& value, const Bool& edge, const Real& expansion) {
  return differentiating() ? select(edge, expansion, value) : value;
}

}  // namespace shoal
