#pragma once
/// \file
/// \ingroup distributions
/// What a distribution is, and the functions that use one. Derive from Distribution or Multivariate to add your own.

#include <cstddef>
#include <memory>
#include <optional>
#include <shoal/support/source_line.hpp>
#include <shoal/trace/real.hpp>
#include <shoal/trace/vector.hpp>
#include <string>
#include <vector>

namespace shoal {

/// The values that a distribution can give. For a Multivariate, the bounds hold for each element.
struct Support {
  /// The kinds of value that a distribution can have.
  enum class Kind {
    Continuous,  ///< Any real number within the bounds.
    Whole,       ///< Whole numbers within the bounds.
    Simplex,     ///< Elements that are at least 0 and sum to 1.
    Ordered,     ///< Elements that increase, within the bounds.
    /// The elements below the diagonal of a correlation matrix, row after row.
    Correlations,
    /// The elements below the diagonal of the Cholesky factor of a correlation matrix, row after row.
    CholeskyCorrelations
  };

  Kind kind = Kind::Continuous;  ///< The kind of its values.
  std::optional<Real> lower;     ///< The least value, if there is one. It may be -infinity at run time.
  std::optional<Real> upper;     ///< The greatest value, if there is one. It may be infinity at run time.
  bool periodic = false;         ///< Whether values repeat beyond the bounds, as angles do.

  static Support real();                                          ///< Every real number.
  static Support positive();                                      ///< From 0 up.
  static Support interval(const Real& lower, const Real& upper);  ///< From `lower` to `upper`.
  static Support counts();                                        ///< 0, 1, 2 and so on.
  static Support counts(const Real& most);                        ///< 0, 1, 2 and so on up to `most`.
  static Support simplex();                                       ///< Proportions that sum to 1.
  /// Elements that increase. `Support::ordered(0)` is positive as well.
  static Support ordered(const std::optional<Real>& lower = {}, const std::optional<Real>& upper = {});

  /// Whether a kind constrains the elements of a vector together, and not each on its own.
  static bool is_joint(Kind kind) { return kind != Kind::Continuous && kind != Kind::Whole; }

  /// Whether `x` belongs, the bounds included. Every value belongs to a periodic support.
  Bool contains(const Real& x) const;
  /// Whether each element belongs, and together they are of the right kind. A simplex must sum to 1 to rounding.
  Bool contains(const Vector& x) const;
};

/// The conditions that a distribution puts on its arguments. One that fails is an error where the result is used.
class Checks {
 public:
  /// Starts the checks of the distribution called `name`. `drawing` is true for a draw, and false for a density or a
  /// tail.
  Checks(std::string name, bool drawing);

  /// `valid` must hold. The error reads "NAME: MESSAGE, but it is SHOWN".
  void require(const Bool& valid, const std::string& message, const Real& shown);
  void finite(const std::string& argument, const Real& x);        ///< `x` must be finite.
  void positive(const std::string& argument, const Real& x);      ///< `x` must be finite and above 0.
  void non_negative(const std::string& argument, const Real& x);  ///< `x` must be finite and at least 0.
  void scale(const std::string& argument, const Real& x);         ///< As positive(), but a draw may have 0.
  void probability(const std::string& argument, const Real& x);   ///< `x` must be from 0 to 1.
  void count(const std::string& argument, const Real& x);         ///< `x` must be a count that the precision holds.
  void weights(const std::string& argument, const Vector& x);     ///< Each at least 0, with a positive, finite sum.

  /// Adds the conditions of a distribution that this one is built from.
  void include(const Checks& part);
  /// Whether the checks are for a draw.
  bool drawing() const { return drawing_; }
  /// Returns `result`, and makes its use an error at `where` unless every condition holds.
  Real attach(const Real& result, SourceLine where) const;

 private:
  struct Condition {
    Bool valid;
    std::string message;
    Real shown;
  };

  std::string name_;
  bool drawing_;
  std::vector<Condition> conditions_;
};

/// The mean and the variance of one number.
struct MeanVariance {
  Real mean;      ///< The mean.
  Real variance;  ///< The variance, which is infinity if the distribution has none.
};

/// The distribution of one number. Its members do only the arithmetic; draw() and the other free functions add the
/// checks. Override the members that the distribution can provide. The others throw a ModelError that names the member
/// to add. The library's distributions copy their arguments' values when they are constructed.
class Distribution {
 public:
  virtual ~Distribution() = default;

  /// The name that error messages use.
  virtual std::string name() const = 0;
  /// The values that it can give; every real number, unless overridden.
  virtual Support support() const;
  /// States the conditions on its arguments; none, unless overridden.
  virtual void check(Checks& checks) const;
  /// A fresh draw. Its loops must end on invalid arguments too, as the checks come after it.
  virtual Real sample() const;
  /// The log density or log mass at `x`. What it gives outside the support is ignored.
  virtual Real log_density(const Real& x) const;
  /// `log_factor + log_density(x)`. An override can add the factor to the normalising constant, so that the addition
  /// moves out of a loop over the data.
  virtual Real scaled_log_density(const Real& x, const Real& log_factor) const;
  /// The mean and the variance. Unless overridden it gives nothing, and the ensemble filter then uses draws instead.
  virtual std::optional<MeanVariance> moments() const;
  /// log P(X <= x), for `x` in the support.
  virtual Real log_cdf(const Real& x) const;
  /// log P(X > x), for `x` in the support; from log_cdf(), unless overridden.
  virtual Real log_survival(const Real& x) const;
  /// A distribution that Truncated should use in place of its general method; none, unless overridden.
  virtual std::shared_ptr<const Distribution> truncated(const Real& lower, const Real& upper) const;
  /// For an improper prior, a proper distribution with the same support, from which fits draw their starting values.
  /// `typical` is the parameter's default value. Unless overridden it gives none, which means that this one is proper.
  virtual std::shared_ptr<const Distribution> proper_substitute(double typical) const;
};

/// The distribution of a Vector. As with Distribution, its members do only the arithmetic, and the free functions add
/// the checks.
class Multivariate {
 public:
  virtual ~Multivariate() = default;

  /// The name that error messages use.
  virtual std::string name() const = 0;
  /// The number of elements.
  virtual std::size_t size() const = 0;
  /// The values that it can give; every real vector, unless overridden.
  virtual Support support() const;
  /// States the conditions on its arguments; none, unless overridden.
  virtual void check(Checks& checks) const;
  /// A fresh draw. Its loops must end on invalid arguments too, as the checks come after it.
  virtual Vector sample() const;
  /// The log density or log mass at `x`. What it gives outside the support is ignored.
  virtual Real log_density(const Vector& x) const;
  /// The mean and the variance of each element, given the elements of `x` before it that are not NaN. The variances may
  /// not depend on those values. Unless overridden it gives none, and the ensemble filter then uses draws instead.
  virtual std::vector<MeanVariance> conditional_moments(const Vector& x) const;
  /// The marginal log density of the elements of `x` that are not NaN, each of which is within the support's bounds.
  /// Unless overridden it gives nothing, and a partly missing vector is then an error.
  virtual std::optional<Real> log_marginal_density(const Vector& x) const;
  /// As Distribution::proper_substitute().
  virtual std::shared_ptr<const Multivariate> proper_substitute(double typical) const;
};

/// A fresh draw from `law`.
Real draw(const Distribution& law, SourceLine where = {});

/// A fresh draw from `law`.
Vector draw(const Multivariate& law, SourceLine where = {});

/// The log density or log mass of `law` at `x`: -infinity outside the support, and an error for NaN.
[[nodiscard]] Real log_density(const Distribution& law, const Real& x, SourceLine where = {});

/// The log density or log mass of `law` at `x`: -infinity outside the support, and an error for NaN.
[[nodiscard]] Real log_density(const Multivariate& law, const Vector& x, SourceLine where = {});

/// As log_density(), where a NaN element is missing and is integrated out. With every element missing it is 0.
[[nodiscard]] Real log_marginal_density(const Multivariate& law, const Vector& x, SourceLine where = {});

/// log P(X <= x): the log-likelihood of a value censored on the left at `x`.
[[nodiscard]] Real log_cdf(const Distribution& law, const Real& x, SourceLine where = {});

/// log P(X > x): the log-likelihood of a value censored on the right at `x`.
[[nodiscard]] Real log_survival(const Distribution& law, const Real& x, SourceLine where = {});

}  // namespace shoal
