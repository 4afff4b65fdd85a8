#pragma once
// Adaptive Metropolis-Hastings proposals, and the estimates of the target's mean and covariance that shape them.

#include <shoal/support/archive.hpp>
#include <span>
#include <vector>

namespace shoal::fit {

enum class Move {
  RandomWalk,   // A normal step from the current point.
  Independence  // A draw from a Student-t fitted to the target. It mixes far faster when the target is nearly normal.
};

// A view of `size` coordinates of each of `count` points, which lie `stride` numbers apart.
struct PointsView {
  const double* values;
  std::size_t count, stride, size;

  const double* operator[](std::size_t point) const { return values + point * stride; }
};

// A mean and a covariance. Matrices are square, row after row, and only their lower triangles are used.
struct MeanCovariance {
  explicit MeanCovariance(std::size_t size) : centre(size), covariance(size * size) {}
  explicit MeanCovariance(const PointsView& view);

  std::vector<double> centre, covariance;
};

// Running sums from which a warm-up window estimates the target's covariance. They are sums of each chain's
// displacement from an anchor, which is the chain's position when anchor() was last called.
class WindowMoments {
 public:
  void anchor(const PointsView& chains);
  void add(const PointsView& chains);

  // The covariance of each chain about its own mean, averaged over chains. It is useful even while they are far apart.
  MeanCovariance within() const;
  // The mean and covariance of all chains together, with the mean of chain i taken from chain `sources[i]`.
  MeanCovariance pooled(std::span<const std::size_t> sources) const;
  // The covariance of a target from which the anchors and the added points are independent draws.
  MeanCovariance of_pairs() const;

  void serialize(Archive& archive) {
    archive.record("Excursions")
        .field("size", size_)
        .field("count", count_)
        .field("anchors", anchors_)
        .field("sums", sums_)
        .field("products", products_);
  }

 private:
  MeanCovariance scaled_products(double factor) const;

  std::size_t size_ = 0;
  double count_ = 0;
  std::vector<double> anchors_, sums_, products_;
};

class Proposal {
 public:
  static constexpr double degrees_of_freedom = 4;

  // What the acceptance test and the tuning need to know about one proposed move.
  struct Outcome {
    double log_ratio;  // log q(current | proposed) - log q(proposed | current)
    double distance;   // The move's squared length, in sds of the target.
  };

  // Starts with independent coordinates of these sds. Those flagged in `whole` are integers, and take whole steps.
  Proposal(const std::vector<double>& sds, std::vector<bool> whole);

  std::size_t size() const { return whole_.size(); }
  double variance(std::size_t k) const { return target_.covariance[k * size() + k]; }
  bool allows_independence() const;

  // Adopts an estimate of the target's mean and covariance that rests on about `points` distinct points. The fewer they
  // are, the more the covariance is shrunk towards the previous one.
  void fit(const MeanCovariance& target, double points);
  // Proposes a move from each point, and writes it to `to`, which has the layout of `from`. A point's random numbers
  // begin with a standard normal for each coordinate, and end with the factor that makes those a Student-t draw.
  void propose(Move move, const PointsView& from, const PointsView& randoms, double* to, Outcome* outcomes) const;

  void serialize(Archive& archive) {
    archive.record("Proposal")
        .field("scale", scale)
        .field("centre", target_.centre)
        .field("covariance", target_.covariance)
        .field("factor", factor_);
  }

  double scale = 1;  // Of a random walk, relative to the best scale for a normal target.

 private:
  void factorise();
  template <class Size>
  void propose(Size size, Move move, const PointsView& from, const PointsView& randoms, double* to,
               Outcome* outcomes) const;

  std::vector<bool> whole_;
  MeanCovariance target_;
  std::vector<double> factor_;  // The Cholesky factor of the covariance.
};

}  // namespace shoal::fit
