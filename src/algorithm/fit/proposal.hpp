#pragma once
// Metropolis proposals that take their shape from where the walkers are.

#include <shoal/support/archive.hpp>
#include <span>
#include <vector>

namespace shoal::fit {

enum class Move {
  Walk,  // a normal step from the current point
  Jump   // a draw from a Student-t fitted to the target, which needs far fewer steps when the target is near normal
};

// Some coordinates of each of several points.
struct Cloud {
  const double* values;
  std::size_t count, stride, size;

  const double* operator[](std::size_t point) const { return values + point * stride; }
};

// A mean and a covariance. Matrices are square, row after row, and only their lower triangles are used.
struct MeanCovariance {
  explicit MeanCovariance(std::size_t size) : centre(size), covariance(size * size) {}
  explicit MeanCovariance(const Cloud& cloud);

  std::vector<double> centre, covariance;
};

// Sums of how far chains have strayed from their anchors.
class Excursions {
 public:
  void clear();
  void anchor(const Cloud& chains);
  void add(const Cloud& chains);

  // Of each chain about its own mean, which says something even while the chains are far apart.
  MeanCovariance within() const;
  // Of all of them together, with each chain's mean taken from its entry of `sources`.
  MeanCovariance pooled(std::span<const std::size_t> sources) const;
  // Of a target that both the anchors and the points added are draws from.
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
  static constexpr double jump_freedom = 4;

  struct Step {
    double log_ratio;  // the density of proposing the way back, over that of the way there
    double distance;   // squared, in sds of the target
  };

  // It takes the coordinates for independent, with these sds. Those that are `whole` take whole steps.
  Proposal(const std::vector<double>& sds, std::vector<bool> whole);

  std::size_t size() const { return whole_.size(); }
  double variance(std::size_t k) const { return target_.covariance[k * size() + k]; }
  bool can_jump() const;

  // Takes on an ellipse that rests on about `points` different ones. Too few leave it near what it was.
  void fit(const MeanCovariance& target, double points);
  // A step from each point, to its place in `to`, which has their layout. A point's dice begin with a standard normal
  // for each coordinate, and end with a stretch that makes those a Student-t of jump_freedom.
  void propose(Move move, const Cloud& from, const Cloud& dice, double* to, Step* steps) const;

  void serialize(Archive& archive) {
    archive.record("Proposal")
        .field("scale", scale)
        .field("centre", target_.centre)
        .field("covariance", target_.covariance)
        .field("factor", factor_);
  }

  double scale = 1;  // of a walk, relative to what is best for a normal target

 private:
  void factorise();
  template <class Size>
  void propose(Size size, Move move, const Cloud& from, const Cloud& dice, double* to, Step* steps) const;

  std::vector<bool> whole_;
  MeanCovariance target_;
  std::vector<double> factor_;  // Cholesky's
};

}  // namespace shoal::fit
