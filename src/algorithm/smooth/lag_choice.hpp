#pragma once
// Choosing the lag of a fixed-lag smoother: the data is smoothed with ever longer lags, until two in a row agree.

#include <shoal/algorithm/smooth/smooth.hpp>

#include "algorithm/common/angles.hpp"

namespace shoal {

// A row's estimates are good with this many different particles behind them.
inline constexpr double enough_ancestors = 200;

class LagChoice {
 public:
  std::size_t lag() const { return lag_; }

  // Takes the result of smoothing with lag(). If a longer lag is needed and `longest` allows one, lengthens lag() and
  // returns true.
  bool lengthen(const Smoothing& result, std::size_t longest, const Angles& angles);
  // Turns the last result into the one to report, with a warning if no two lags agreed.
  void conclude(Smoothing& result) const;

  void serialize(Archive& archive);

 private:
  bool differs_from_shorter(const Smoothing& result, const Angles& angles) const;

  std::size_t lag_ = 20;
  Smoothing shorter_;  // the result of the lag before; empty at first
  bool agreed_ = false;
};

}  // namespace shoal
