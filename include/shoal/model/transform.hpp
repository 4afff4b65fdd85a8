#pragma once
/// \file
/// \ingroup models
/// The map between a model's parameters and unconstrained space, where samplers and optimisers move.

#include <memory>
#include <shoal/model/bound_model.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace shoal {

/// Maps the free parameters to coordinates that may be any real numbers. The map follows the support of a parameter's
/// prior, or its declared support if it has no prior. A bound may depend on earlier parameters.
///
/// | Support | Coordinate of x |
/// |---|---|
/// | real | x |
/// | above a | log(x - a) |
/// | below b | -log(b - x) |
/// | from a to b | log(x - a) - log(b - x) |
/// | simplex of K | log(x[k] / x[K - 1]) for each k below K - 1 |
/// | ordered | as for a number whose lower bound is the element before |
/// | correlations, or their Cholesky factor | atanh of each canonical partial correlation |
///
/// Coordinates are in the order of the parameters. Copies are cheap, and threads may share one.
class Transform {
 public:
  /// What to do about a free parameter that is a whole number.
  enum class Integers {
    Refuse,  ///< Throw a ModelError that names it.
    Keep     ///< Use it as its own coordinate, which must be moved by whole numbers.
  };

  /// One coordinate.
  struct Coordinate {
    std::size_t parameter;  ///< The index of the parameter that it stands for.
    bool whole;             ///< It is a whole number.
    bool identity;          ///< It is the parameter itself.
  };

  /// The parameters and the densities at some coordinates, in traced code.
  struct Point {
    Vector parameters;  ///< All of the model's parameters, including those held fixed.
    /// The log prior density of the free parameters that have a prior. It is -infinity for a point too near a bound to
    /// be told apart from it, and for a whole number outside its support. Even then, `parameters` are within their
    /// supports.
    Real log_prior;
    Real log_jacobian;  ///< Added to `log_prior`, it gives the log density of the coordinates.
    /// The log density of the distribution that draw() draws the parameters from, and -infinity near a bound as
    /// `log_prior` is. For an ordinary prior it is `log_prior`.
    Real log_start;
    /// `log_prior - log_start`, which is exactly 0 for an ordinary prior. Its weights can have an infinite variance, so
    /// a sampler should bring it in gradually, as it does the likelihood.
    Real log_start_weight;
  };

  /// A Point in plain numbers, for use outside traced code.
  struct HostPoint {
    std::vector<double> parameters;  ///< As in Point.
    double log_prior = 0;            ///< As in Point.
    double log_jacobian = 0;         ///< As in Point.
  };

  /// `values` has every parameter's value, as from Outline::values(). Parameters that are not `free` are held at those
  /// values. An empty `free` means all that have a prior. \throws ModelError, or InputError if an array with a joint
  /// support, such as a simplex, is only partly free.
  Transform(const BoundModel& model, std::vector<double> values, std::vector<bool> free = {},
            Integers integers = Integers::Refuse, PriorPart part = {});

  std::size_t size() const { return coordinates_.size(); }                     ///< The number of coordinates.
  const std::vector<Coordinate>& coordinates() const { return coordinates_; }  ///< Describes each one.
  const std::vector<bool>& free() const { return free_; }                      ///< Flags the free parameters.
  const std::vector<double>& values() const { return values_; }                ///< The constructor's `values`.
  /// The coordinates of a parameter or an array. \throws InputError if there is no such parameter, or it is held.
  std::vector<std::size_t> find(std::string_view name) const;
  /// \throws ModelError "MOVE cannot move NAME..." if one of the coordinates is a whole number.
  void require_continuous(const std::string& move, std::span<const std::size_t> coordinates) const;

  /// The parameters at `coordinates`. If `held` is given, it has every parameter and is used in place of values().
  Point constrain(const Vector& coordinates, const Vector& held = {}) const;
  /// The coordinates of all of the model's `parameters`. They are finite even at a bound.
  Vector unconstrain(const Vector& parameters) const;
  /// Whether each free parameter is strictly inside its support, so that its coordinates represent it exactly.
  Bool contains(const Vector& parameters) const;
  /// The coordinates of a fresh draw by ModelTrace::draw_start(), whose weight is Point::log_start_weight. Free
  /// parameters with no prior start at their values().
  Vector draw() const;

  /// constrain() in double precision, outside any trace. \throws ModelError if a check in prior() fails.
  HostPoint constrain_on_host(std::span<const double> coordinates) const;
  /// unconstrain() in double precision, outside any trace. \throws InputError for a parameter that is not strictly
  /// inside its support.
  std::vector<double> unconstrain_on_host(std::span<const double> parameters) const;

 private:
  // Free parameters that are transformed together: one number, or all those of one multivariate draw or simplex.
  struct Group {
    std::size_t first, size, coordinate;
    bool has_prior;
  };
  struct HostCode;

  template <class Choose>
  auto visit(Vector& parameters, Choose choose) const;
  Vector unconstrain(const Vector& parameters, Vector& inside) const;

  BoundModel model_;
  std::vector<double> values_;
  std::vector<bool> free_;
  PriorPart part_;
  std::vector<Group> groups_;  // In order of their first parameters.
  std::vector<Coordinate> coordinates_;
  std::shared_ptr<const HostCode> forward_, backward_;
};

}  // namespace shoal
