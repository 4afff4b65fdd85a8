#include "compiler/gaussian/joint_normal.hpp"

#include <algorithm>
#include <boost/dynamic_bitset.hpp>
#include <optional>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "compiler/gaussian/looped.hpp"
#include "trace/limits.hpp"

namespace shoal {
namespace {

// The predictive variance and covariances of a measurement of h . x.
struct Innovation {
  SparseReal variance;    // in units of its noise's variance, if it has noise
  SparseRow covariances;  // of h . x with each variable
};

// Carlson's (1973) update of the factor for one measurement of `slopes` . x, with noise of that precision or with none.
// It scales each column and adds the later ones to it, so a lower triangle stays one.
Innovation measure(std::vector<SparseRow>& factor, const SparseRow& slopes,
                   const std::optional<SparseReal>& precision) {
  const SparseRow loadings = combine_rows(slopes, factor);
  const auto inverse_root = [&](const SparseReal& x) -> SparseReal {
    if (x.is_zero()) return x;
    return precision ? 1 / sqrt(x.real()) : inverse_root_or_zero(x.real());
  };
  Innovation found = {.variance = precision ? SparseReal(Real(1)) : SparseReal()};
  for (std::size_t j = loadings.size(); j-- > 0;) {
    if (loadings[j].is_zero()) continue;
    const SparseReal weighted = precision ? *precision * loadings[j] : loadings[j];
    const SparseReal before = found.variance, after = before + weighted * loadings[j];
    const SparseReal inverse = inverse_root(before) * inverse_root(after), share = weighted * inverse;
    const SparseReal kept =
        precision ? before * inverse : select_sparse(after.real() < smallest_normal(), Real(1), before * inverse);
    for (std::size_t i = 0; i < factor.size(); ++i) {
      const SparseReal entry = factor[i][j];
      factor[i].set(j, kept * entry - share * found.covariances[i]);
      found.covariances.set(i, found.covariances[i] + loadings[j] * entry);
    }
    found.variance = after;
  }
  return found;
}

using Pattern = boost::dynamic_bitset<>;

// For each row, flags the entries that may be nonzero.
std::vector<Pattern> patterns_of(const std::vector<SparseRow>& rows) {
  std::vector patterns(rows.size(), Pattern(longest_row(rows)));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t j = 0; j < rows[i].size(); ++j) patterns[i][j] = !rows[i][j].is_zero();
  }
  return patterns;
}

// This function and the next count the multiplications in a step of the Kalman filter. They skip the entries that are
// known to be 0, and allow for those that the step makes nonzero.
std::size_t products_to_triangularise(const std::vector<SparseRow>& rows) {
  std::vector<Pattern> patterns = patterns_of(rows);
  std::size_t products = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t k = i + 1; k < rows.size(); ++k) {
      if (patterns[k].intersects(patterns[i])) patterns[k] |= patterns[i], products += 2 * patterns[i].count();
    }
  }
  return products;
}

std::size_t products_to_measure(const std::vector<SparseRow>& factor,
                                const std::vector<QuadraticForm::Square>& squares) {
  std::vector<Pattern> patterns = patterns_of(factor);
  std::size_t products = 0;
  for (const QuadraticForm::Square& square : squares) {
    Pattern loadings(longest_row(factor));
    for (std::size_t k = 0; k < square.base.slopes.size(); ++k) {
      if (!square.base.slopes[k].is_zero()) loadings |= patterns[k];
    }
    for (Pattern& row : patterns) {
      if (row.intersects(loadings)) row |= loadings, products += 2 * loadings.count();
    }
  }
  return products;
}

SparseReal mean_of(const AffineForm& form, const SparseRow& mean) {
  return form.value + inner_product(form.slopes, mean);
}

}  // namespace

AffineForm masked_base(const QuadraticForm::Square& square) {
  const Bool counts = square.weight.real() != 0;
  AffineForm base = {select_sparse(counts, square.base.value, {})};
  for (std::size_t k = 0; k < square.base.slopes.size(); ++k) {
    base.slopes.set(k, select_sparse(counts, square.base.slopes[k], {}));
  }
  return base;
}

Real checked_innovation_variance(const Real& variance) {
  return checked(variance, !(variance <= 0),
                 "a factor outgrows the normal distribution of the states, so the likelihood is infinite: the ratio of "
                 "their precisions after and before it must be positive",
                 variance, SourceLine("", 0));
}

void JointNormal::extend(std::size_t count) {
  for (std::size_t column = columns(); size() < count; ++column) factor.push_back(SparseRow::unit(column));
}

JointNormal JointNormal::image(const std::vector<AffineForm>& forms) const {
  JointNormal result;
  std::vector<SparseRow> slopes;
  std::size_t products = 0;
  for (const AffineForm& form : forms) {
    result.mean.set(slopes.size(), mean_of(form, mean));
    slopes.push_back(form.slopes);
    for (std::size_t k = 0; k < form.slopes.size(); ++k)
      products += form.slopes[k].is_zero() ? 0 : factor[k].nonzeros();
  }
  if (products > most_unrolled_products) return {result.mean, looped_combinations(slopes, factor)};
  for (const SparseRow& row : slopes) result.factor.push_back(combine_rows(row, factor));
  return result;
}

void JointNormal::triangularise() {
  bool triangular = true;
  for (std::size_t i = 0; i < size(); ++i) triangular = triangular && factor[i].size() <= i + 1;
  if (triangular) return;
  const bool large = products_to_triangularise(factor) > most_unrolled_products;
  factor = large ? looped_triangular_factor(factor) : triangular_factor(factor);
}

Real JointNormal::weigh(const QuadraticForm& log_factor) {
  const SparseRow tilt = combine_rows(log_factor.affine.slopes, factor);
  Real total = (mean_of(log_factor.affine, mean) + Real(0.5) * inner_product(tilt, tilt)).real();
  for (std::size_t i = 0; i < size(); ++i) mean.set(i, mean[i] + inner_product(factor[i], tilt));

  if (products_to_measure(factor, log_factor.squares) > most_unrolled_products)
    return total + looped_weigh(*this, log_factor.squares);
  for (const QuadraticForm::Square& square : log_factor.squares) {
    const AffineForm base = masked_base(square);
    const SparseReal precision = Real(-2) * square.weight, residual = mean_of(base, mean);
    const Innovation innovation = measure(factor, base.slopes, precision);
    const Real variance = checked_innovation_variance(innovation.variance.real());
    const SparseReal pull = precision * residual * (1 / variance);
    mean.add(-pull, innovation.covariances);
    total -= 0.5 * (log(variance) + (pull * residual).real());
  }
  return total;
}

SparseReal JointNormal::realise(const AffineForm& form) {
  const SparseReal expected = mean_of(form, mean);
  const Innovation innovation = measure(factor, form.slopes, std::nullopt);
  const SparseReal step = standard_normal() * inverse_root_or_zero(innovation.variance.real());
  mean.add(step, innovation.covariances);
  return expected + step * innovation.variance;
}

SparseRow JointNormal::draw() const {
  SparseRow normals, values;
  for (std::size_t j = 0, count = columns(); j < count; ++j) normals.set(j, standard_normal());
  for (std::size_t i = 0; i < size(); ++i) values.set(i, mean[i] + inner_product(factor[i], normals));
  return values;
}

}  // namespace shoal
