// Weighted moments, and greedy EM for a mixture of normal distributions.

#include "algorithm/fit/normal_mixture.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cmath>
#include <numeric>
#include <optional>

#include "algorithm/common/indices.hpp"

namespace shoal::fit {
namespace {

constexpr std::size_t most_components = 6, most_em_steps = 12, cluster_seeds = 8;

// A mixture, with the density of each of its components at each point.
class MixtureFit {
 public:
  MixtureFit(const DistinctPoints& points, std::vector<NormalComponent> first)
      : components(std::move(first)), points_(&points), worth_(effective_count(points.weights)) {
    weigh();
  }

  // The same with one more component, if that is worth its parameters.
  std::optional<MixtureFit> grown() const {
    const auto size = static_cast<double>(points_->size);
    const double penalty = (size + 1) * (size + 2) / 4 * std::log(worth_);
    if (worth_ < static_cast<double>(components.size() + 1) * least_points()) return std::nullopt;
    const std::optional<NormalComponent> seed = best_cluster();
    if (!seed) return std::nullopt;
    std::vector<NormalComponent> more = components;
    for (NormalComponent& component : more) component.log_height += std::log1p(-seed->weight);
    more.push_back(*seed);
    MixtureFit larger(*points_, std::move(more));
    for (std::size_t step = 0; step < most_em_steps; ++step) {
      const double before = larger.log_likelihood_;
      if (!larger.refit()) return std::nullopt;
      if (larger.log_likelihood_ < before + 0.5) break;
    }
    return larger.log_likelihood_ > log_likelihood_ + penalty ? std::optional(std::move(larger)) : std::nullopt;
  }

  std::vector<NormalComponent> components;

 private:
  double least_points() const { return static_cast<double>(2 * points_->size + 6); }
  double total_weight() const { return std::reduce(points_->weights.begin(), points_->weights.end()); }
  double log_density(const NormalComponent& component, std::size_t point) const {
    return component.log_height - component.squared_distance((*points_)[point], component.centre.data()) / 2;
  }

  // A component's covariance is widened by its own uncertainty. There is none if too few points bear it.
  std::optional<NormalComponent> component_of(const std::vector<double>& weights) const {
    const double count = effective_count(weights);
    if (!(count >= least_points())) return std::nullopt;
    MeanCovariance moments = points_->moments(weights);
    for (double& entry : moments.covariance) entry *= 1 + static_cast<double>(points_->size + 2) / count;
    return NormalComponent(moments, std::reduce(weights.begin(), weights.end()) / total_weight());
  }

  // The E step: divides each point's weight among the components.
  void weigh() {
    const std::size_t count = points_->count();
    shares_.assign(components.size(), std::vector<double>(count));
    log_densities_.resize(count);
    for (std::size_t p = 0; p < count; ++p) {
      double top = -INFINITY, total = 0;
      for (std::size_t k = 0; k < shares_.size(); ++k) {
        top = std::max(top, shares_[k][p] = log_density(components[k], p));
      }
      for (std::vector<double>& own : shares_) total += own[p] = std::exp(own[p] - top);
      for (std::vector<double>& own : shares_) own[p] *= points_->weights[p] / total;
      log_densities_[p] = top + std::log(total);
    }
    log_likelihood_ = std::inner_product(log_densities_.begin(), log_densities_.end(), points_->weights.begin(), 0.0) *
                      worth_ / total_weight();
  }

  // The M step, and then the E step. Returns false if a component has lost its points.
  bool refit() {
    for (std::size_t k = 0; k < components.size(); ++k) {
      std::optional<NormalComponent> component = component_of(shares_[k]);
      if (!component) return false;
      components[k] = *std::move(component);
    }
    weigh();
    return true;
  }

  // The gain in log-likelihood from adding a component, with the others left as they are.
  double gain_from(const NormalComponent& added) const {
    double gain = 0;
    for (std::size_t p = 0; p < points_->count(); ++p) {
      const double log_ratio = std::min(log_density(added, p) - log_densities_[p], 700.0);
      gain += points_->weights[p] * std::log(1 - added.weight + std::exp(log_ratio));
    }
    return gain;
  }

  // Tries a small and a large cluster around each of several points, which are spread evenly through their order.
  std::optional<NormalComponent> best_cluster() const {
    const std::size_t count = points_->count();
    std::optional<NormalComponent> best;
    double best_gain = -INFINITY;
    std::vector<double> distances(count), weights(count);
    for (std::size_t seed = 0; seed < cluster_seeds; ++seed) {
      const std::size_t middle = (2 * seed + 1) * count / (2 * cluster_seeds);
      const auto owner = std::ranges::max_element(shares_, {}, [&](const auto& own) { return own[middle]; });
      const NormalComponent& metric = components[static_cast<std::size_t>(owner - shares_.begin())];
      for (std::size_t p = 0; p < count; ++p) distances[p] = metric.squared_distance((*points_)[p], (*points_)[middle]);
      std::vector<double> sorted = distances;
      for (const std::size_t wanted : {count / 4, count / 20}) {
        const std::size_t last = std::min(count - 1, std::max(wanted, static_cast<std::size_t>(1.5 * least_points())));
        std::ranges::nth_element(sorted, sorted.begin() + static_cast<std::ptrdiff_t>(last));
        for (std::size_t p = 0; p < count; ++p) weights[p] = distances[p] < sorted[last] ? points_->weights[p] : 0;
        std::optional<NormalComponent> cluster = component_of(weights);
        const double gain = cluster ? gain_from(*cluster) : NAN;
        if (gain > best_gain) best = std::move(cluster), best_gain = gain;
      }
    }
    return best;
  }

  const DistinctPoints* points_;
  double worth_;                             // The effective number of points.
  double log_likelihood_ = 0;                // Scaled to that number.
  std::vector<std::vector<double>> shares_;  // [component][point]
  std::vector<double> log_densities_;        // By point.
};

}  // namespace

DistinctPoints::DistinctPoints(std::span<const double> draws, std::size_t size) : size(size) {
  constexpr double largest = 1e100;
  const std::size_t enough = std::max<std::size_t>(1000, 200 * size);
  const auto draw = [&](std::size_t i) { return draws.subspan(i * size, size); };
  std::vector<std::size_t> order = consecutive(draws.size() / size), firsts;
  std::erase_if(order, [&](std::size_t i) {
    return std::ranges::any_of(draw(i), [](double x) { return !(std::abs(x) < largest); });
  });
  std::ranges::sort(order, std::ranges::lexicographical_compare, draw);
  for (std::size_t at = 0; at < order.size(); ++at) {
    if (at == 0 || !std::ranges::equal(draw(order[at]), draw(order[at - 1]))) firsts.push_back(at);
  }
  const std::size_t distinct = firsts.size(), kept = std::min(distinct, enough);
  firsts.push_back(order.size());
  for (std::size_t k = 0; k < kept; ++k) {
    const std::size_t at = k * distinct / kept;
    std::ranges::copy(draw(order[firsts[at]]), std::back_inserter(values));
    weights.push_back(static_cast<double>(firsts[at + 1] - firsts[at]));
  }
}

std::size_t DistinctPoints::count_values(std::size_t k) const {
  std::vector<double> column(count());
  for (std::size_t p = 0; p < count(); ++p) column[p] = (*this)[p][k];
  std::ranges::sort(column);
  return std::unique(column.begin(), column.end()) - column.begin();
}

MeanCovariance DistinctPoints::moments(std::span<const double> other_weights) const {
  MeanCovariance moments(size);
  if (count() == 0) return moments;
  const double total = std::reduce(other_weights.begin(), other_weights.end());
  for (std::size_t p = 0; p < count(); ++p) {
    const double share = other_weights[p] / total;
    for (std::size_t k = 0; k < size; ++k) moments.centre[k] += share * (*this)[p][k];
  }
  for (std::size_t p = 0; p < count(); ++p) {
    const double *point = (*this)[p], share = other_weights[p] / total;
    for (std::size_t i = 0; share > 0 && i < size; ++i) {
      const double weighted = share * (point[i] - moments.centre[i]);
      for (std::size_t j = 0; j <= i; ++j)
        moments.covariance[i * size + j] += weighted * (point[j] - moments.centre[j]);
    }
  }
  return moments;
}

double effective_count(std::span<const double> weights) {
  const double total = std::reduce(weights.begin(), weights.end());
  return total > 0 ? total * total / std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0) : 0;
}

// The pivots of the Cholesky factorisation are kept above rounding error, so that collinear or identical points still
// give a distribution.
NormalComponent::NormalComponent(const MeanCovariance& moments, double weight)
    : weight(weight), log_height(std::log(weight)), centre(moments.centre), factor(moments.covariance.size()) {
  const std::size_t n = centre.size();
  for (std::size_t i = 0; i < n; ++i) {
    double* row = &factor[i * n];
    const double least = std::max(1e-14 * moments.covariance[i * n + i], 1e-200);
    for (std::size_t j = 0; j <= i; ++j) {
      const double left = moments.covariance[i * n + j] - std::inner_product(row, row + j, &factor[j * n], 0.0);
      row[j] = j < i ? left / factor[j * n + j] : std::sqrt(std::max(left, least));
    }
    log_height -= std::log(row[i]);
  }
}

double NormalComponent::squared_distance(const double* point, const double* origin) const {
  const std::size_t n = centre.size();
  boost::container::small_vector<double, 32> whitened(n, boost::container::default_init);
  double total = 0;
  for (std::size_t k = 0; k < n; ++k) {
    const double* row = &factor[k * n];
    whitened[k] = (point[k] - origin[k] - std::inner_product(row, row + k, whitened.data(), 0.0)) / row[k];
    total += whitened[k] * whitened[k];
  }
  return total;
}

double NormalComponent::displacement(const double* normals, std::size_t k) const {
  return std::inner_product(normals, normals + k + 1, &factor[k * centre.size()], 0.0);
}

std::vector<NormalComponent> fit_mixture(const DistinctPoints& points, const NormalComponent& whole) {
  MixtureFit fit(points, {whole});
  while (fit.components.size() < most_components) {
    std::optional<MixtureFit> larger = fit.grown();
    if (!larger) break;
    fit = *std::move(larger);
  }
  return fit.components;
}

MeanCovariance within_components(std::span<const NormalComponent> mixture) {
  const std::size_t n = mixture.front().centre.size();
  MeanCovariance moments(n);
  for (const NormalComponent& component : mixture) {
    for (std::size_t i = 0; i < n; ++i) {
      moments.centre[i] += component.weight * component.centre[i];
      for (std::size_t j = 0; j <= i; ++j) {
        moments.covariance[i * n + j] += component.weight * component.displacement(&component.factor[i * n], j);
      }
    }
  }
  return moments;
}

}  // namespace shoal::fit
