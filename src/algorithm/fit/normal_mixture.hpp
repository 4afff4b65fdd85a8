#pragma once
// Normal distributions, and mixtures of them, fitted to draws of the parameters.

#include <shoal/support/archive.hpp>
#include <span>
#include <vector>

namespace shoal::fit {

// A mean and a covariance. Matrices are square, row after row, and only their lower triangles are used.
struct MeanCovariance {
  explicit MeanCovariance(std::size_t size) : centre(size), covariance(size * size) {}

  std::vector<double> centre, covariance;
};

// The distinct points among some draws, each weighted by its number of copies.
struct DistinctPoints {
  // `draws` is [draw][coordinate]. Points so large that their squares could overflow are left out, and so is an evenly
  // spread share of the rest if there are more than a fit needs.
  DistinctPoints(std::span<const double> draws, std::size_t size);

  std::size_t count() const { return weights.size(); }
  const double* operator[](std::size_t point) const { return &values[point * size]; }
  // How many different values a coordinate takes.
  std::size_t count_values(std::size_t k) const;
  // The moments of the points when they have these weights in place of their own.
  MeanCovariance moments(std::span<const double> other_weights) const;

  std::size_t size;
  std::vector<double> values, weights;
};

// How many equally weighted points would be as informative as points with these weights (Kish 1965).
double effective_count(std::span<const double> weights);

// A normal distribution, with its share of a mixture.
struct NormalComponent {
  NormalComponent() = default;
  explicit NormalComponent(const MeanCovariance& moments, double weight = 1);

  // The squared length of `point - origin`, in sds of this distribution.
  double squared_distance(const double* point, const double* origin) const;
  // Coordinate k of the displacement that these standard normals stand for.
  double displacement(const double* normals, std::size_t k) const;

  void serialize(Archive& archive) { archive(weight, log_height, centre, factor); }

  double weight = 1;
  double log_height = 0;       // log(weight / determinant of `factor`)
  std::vector<double> centre;  // The mean.
  std::vector<double> factor;  // The Cholesky factor of the covariance.
};

// Starts from `whole`, and adds components one at a time while the Bayesian information criterion improves. Each is
// seeded from a cluster of neighbouring points, and all are then refined by EM (Verbeek, Vlassis and Kröse 2003).
std::vector<NormalComponent> fit_mixture(const DistinctPoints& points, const NormalComponent& whole);

// The mean of a mixture, and the average of its components' covariances.
MeanCovariance within_components(std::span<const NormalComponent> mixture);

}  // namespace shoal::fit
