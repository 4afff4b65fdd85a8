#pragma once
// The evidence, from each island's own estimates.

#include <shoal/backend/common/backend.hpp>
#include <shoal/support/archive.hpp>

namespace shoal::tempering {

// The logarithm of the mean of the islands' estimates, each of which is unbiased.
struct Pooled {
  explicit Pooled(const std::vector<double>& log_estimates);

  double log_mean = 0, standard_error = 0;
  std::vector<double> shares;  // of the sum
};

// A mean over the islands.
struct Shift {
  double mean = 0, standard_error = 0;

  // Whether it is above `least`, and not by chance.
  bool exceeds(double least) const { return mean > least && !(mean < 3 * standard_error); }
};

std::vector<double> log_evidences(const Population& population);

// Each island's integral of the mean log-likelihood over the temperature (Gelman and Meng, 1998). It is told of each
// tick, whose first monitor is the log-likelihood.
class PathIntegral {
 public:
  explicit PathIntegral(std::size_t islands) : totals_(islands), lags_(islands), increments_(islands) {}

  void begin_batch(const Records& records);
  void rise(double by, const Records& records);
  void moved(const Records& records);
  const std::vector<double>& totals();

  // Moves leave the mean log-likelihood as it is if the weights were right. If they raise it, they have found mass that
  // the weights missed, and the log evidence falls short by about that change times the rise in temperature.
  Shift last_lag() const;   // of the last rise, by the moves since
  Shift total_lag() const;  // of all of them, after totals()

  void serialize(Archive& archive) {
    archive.record("PathIntegral")
        .field("totals", totals_)
        .field("lags", lags_)
        .field("increments", increments_)
        .field("rise", rise_)
        .field("below", below_)
        .field("weighed", weighed_)
        .field("latest", latest_);
  }

 private:
  void close();
  double lag_of(std::size_t island) const { return rise_ * (latest_[island].first - weighed_[island].first); }

  std::vector<double> totals_, lags_;
  std::vector<double> increments_;                         // of the log evidence, in the last rise
  double rise_ = 0;                                        // the last one, until it is in the totals
  std::vector<std::pair<double, double>> below_, latest_;  // the mean and sd at each end of it
  std::vector<std::pair<double, double>> weighed_;         // those at the upper end, before any move
};

}  // namespace shoal::tempering
