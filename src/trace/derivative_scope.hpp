#pragma once
// Whether the code being traced is part of a function that is being differentiated.

#include <optional>
#include <shoal/support/source_line.hpp>
#include <utility>

#include "trace/recorder.hpp"

namespace shoal {

// Exists while a function is traced in order to be differentiated. Scopes cannot nest, because a derivative drops terms
// that are exactly 0, and the derivatives of those terms need not be 0.
class DerivativeScope {
 public:
  // Sets aside any scope while it exists, for an inner derivative that the outer one will treat as a constant.
  class Pause {
   public:
    explicit Pause(Recorder& recorder) : recorder_(recorder), start_(std::exchange(recorder.derivative_start, {})) {}
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause() { recorder_.derivative_start = start_; }

   private:
    Recorder& recorder_;
    std::optional<std::size_t> start_;
  };

  DerivativeScope(Recorder& recorder, SourceLine where);
  DerivativeScope(const DerivativeScope&) = delete;
  DerivativeScope& operator=(const DerivativeScope&) = delete;
  ~DerivativeScope();

  // The index of the first instruction of the function that is being differentiated, if there is one.
  static std::optional<std::size_t> start();

 private:
  Recorder& recorder_;
};

inline bool differentiating() { return DerivativeScope::start().has_value(); }

// Returns `value`, with its derivative repaired at a boundary. Where `edge` holds, the formula for `value` has no
// usable derivative, as with exp(log(x)) at 0, and `expansion` is used: an equal value whose derivative is right. This
// costs nothing unless a derivative is being taken.
Real with_edge_slope(const Real& value, const Bool& edge, const Real& expansion);

}  // namespace shoal
