#pragma once
// Whether the code being traced is part of a function that is being differentiated.

#include <optional>
#include <shoal/support/source_line.hpp>

#include "trace/recorder.hpp"

namespace shoal {

// Lives while such a function is traced. They do not nest, since derivatives drop terms that are exactly 0, whose own
// derivatives need not be.
class DerivativeScope {
 public:
  DerivativeScope(Recorder& recorder, SourceLine where);
  DerivativeScope(const DerivativeScope&) = delete;
  DerivativeScope& operator=(const DerivativeScope&) = delete;
  ~DerivativeScope();

  // The place on the current tape where the function starts, if there is one.
  static std::optional<std::size_t> start();

 private:
  Recorder& recorder_;
};

inline bool differentiating() { return DerivativeScope::start().has_value(); }

// `value`. Where `edge` holds, its formula has lost the derivative, as exp(log(x)) does at 0, and `expansion` is one
// with the same value that keeps it. It costs nothing unless a derivative is being taken.
Real with_edge_slope(const Real& value, const Bool& edge, const Real& expansion);

}  // namespace shoal
