#pragma once
// Two estimates of the log evidence from the islands: by the product of the mean weights, and by path sampling.

#include <shoal/backend/common/backend.hpp>
#include <shoal/support/archive.hpp>

namespace shoal::tempering {

// The spread of a few islands is itself uncertain. This is the variance of Student's t for their mean, by which the
// square of a standard error is multiplied. It is 1 where there are too few islands for that to be finite.
double student_variance(std::size_t islands);

// The logarithm of the mean of the islands' estimates, each of which is unbiased.
struct PooledEvidence {
  explicit PooledEvidence(const std::vector<double>& log_estimates);

  double log_mean = 0, standard_error = 0;
  std::vector<double> shares;  // each island's share of the sum of the estimates
};

// A mean over the islands, and its standard error.
struct IslandMean {
  double mean = 0, standard_error = 0;

  // Whether the mean is above `least`, and at least 3 standard errors above 0.
  bool exceeds(double least) const { return mean > least && !(mean < 3 * standard_error); }
};

// Path sampling (Gelman and Meng 1998): each island's integral of the mean log-likelihood over the temperature. It must
// be given the records of every tick, whose first monitor is the log-likelihood.
class PathIntegral {
 public:
  explicit PathIntegral(std::size_t islands) : totals_(islands), shortfalls_(islands), increments_(islands) {}

  void begin_batch(const Records& records);
  void rise(double by, const Records& records);
  void moved(const Records& records);
  const std::vector<double>& totals();

  // If the weights were right, moves leave the mean log-likelihood as it is. If moves raise it, they have found mass
  // that the weights missed, and the log evidence falls short by about that change times the rise in temperature.
  IslandMean last_shortfall() const;   // of the last rise, as the moves since then show it
  IslandMean total_shortfall() const;  // of all the rises; call totals() first

  // How far the last moves raised the mean log-likelihood, in units of its sd after them.
  IslandMean last_climb() const;

  void serialize(Archive& archive) {
    archive.record("PathIntegral")
        .field("totals", totals_)
        .field("lags", shortfalls_)
        .field("increments", increments_)
        .field("rise", rise_)
        .field("below", below_)
        .field("weighed", weighed_)
        .field("latest", latest_);
  }

 private:
  // Adds the last rise to the totals.
  void close();
  double shortfall_of(std::size_t island) const { return rise_ * (latest_[island].first - weighed_[island].first); }

  std::vector<double> totals_, shortfalls_;
  std::vector<double> climbs_;      // Only the moves that have just been made set these, so they are not saved.
  std::vector<double> increments_;  // of the log evidence, in the last rise
  double rise_ = 0;                 // the last rise, until close()
  std::vector<std::pair<double, double>> below_, latest_;  // the log-likelihood's mean and sd at each end of it
  std::vector<std::pair<double, double>> weighed_;         // those at the upper end, before any move
};

}  // namespace shoal::tempering
