#pragma once
// The algebra of the twisted filter (Guarniero, Johansen and Lee 2017; Vihola, Helske and Franks 2020), in traced code.
//
// A Gaussian move is x = mean + noise z, where z is standard normal. The twist psi(x) approximates the likelihood of
// this row and all later ones, and its logarithm is quadratic. So the move times psi is Gaussian too. It is worked out
// as a distribution of z, which needs no inverse of the noise, so the noise may be singular.

#include <functional>
#include <shoal/trace/matrix.hpp>

namespace shoal::twisted {

// slope' u - u' curvature u / 2, where u is the offset from a centre that is held elsewhere. Measuring from a centre
// near the particles keeps the digits of states that lie far from 0.
struct Quadratic {
  explicit Quadratic(std::size_t size) : slope(size), curvature(size, size) {}
  Quadratic(const Vector& slope, const Matrix& curvature) : slope(slope), curvature(curvature) {}

  Real operator()(const Vector& offset) const { return dot(offset, slope - 0.5 * (curvature * offset)); }
  Vector slope_at(const Vector& offset) const { return slope - curvature * offset; }

  Vector slope;
  Matrix curvature;  // symmetric and positive semi-definite
};

// The spread of z under a twist: its covariance is root' root, the inverse of I + noise' curvature noise.
struct TwistedSpread {
  explicit TwistedSpread(std::size_t draws) : root(Matrix::identity(draws)) {}  // with no twist
  TwistedSpread(const Matrix& noise, const Matrix& curvature);

  // The mean of z, where log psi has this slope at the untwisted mean of the move.
  Vector mean(const Matrix& noise, const Vector& slope) const;

  Matrix root;  // lower triangular
  Real log_determinant = 0;
};

// What the filter needs to know at one row.
struct Twist {
  // No twist. `draws` is the size of `spread`, which is 0 if each particle must find its own.
  Twist(std::size_t states, std::size_t draws) : centre(states), psi(states), look_ahead(states), spread(draws) {}

  // The log of the factor by which resampling favours these states, for the sake of the later rows.
  Real look_ahead_at(const Vector& states) const;

  // Visits each of its numbers, in the order in which they are stored.
  void for_each(const std::function<void(Real&)>& visit);
  static std::size_t size(std::size_t states, std::size_t draws);

  Vector centre;         // of both quadratics
  Quadratic psi;         // approximates the log-likelihood of this row and all later ones
  Quadratic look_ahead;  // approximates that of the later rows alone
  TwistedSpread spread;  // shared by all particles, if the noise does not depend on the states
  // Where the likelihood has heavier tails than psi, the twist is psi plus a constant. That is a defensive mixture
  // (Hesterberg 1995), in which some particles make the model's own move. This is their share among those that start
  // from the last centre, and it rises to 1 among those that start far from it. It is the same at every row.
  Real untwisted_share = 0;
};

// Visits the elements on and below the diagonal, row by row.
void for_lower_triangle(Matrix& matrix, const std::function<void(Real&)>& visit);
// The same for a symmetric matrix, whose upper triangle then mirrors the lower.
void for_symmetric(Matrix& matrix, const std::function<void(Real&)>& visit);

constexpr std::size_t triangle_size(std::size_t side) { return side * (side + 1) / 2; }

// The inverse of a lower triangular matrix. A zero on the diagonal gives a row of zeros, as in a generalised inverse.
Matrix lower_inverse(const Matrix& lower);

struct TwistedDraw {
  Vector states;
  Real log_weight;  // of the model's move over the one that was made
};

// Draws from the move times the twist. `look_ahead` is the last row's at the states that the move starts from.
TwistedDraw draw_twisted(const Vector& mean, const Matrix& noise, const Twist& twist, const TwistedSpread& spread,
                         const Real& look_ahead);

}  // namespace shoal::twisted
