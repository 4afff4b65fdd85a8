// Random-walk and independence proposals, and the moments that they are fitted to.

#include "algorithm/fit/proposal.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "algorithm/fit/small_sizes.hpp"

namespace shoal::fit {
namespace {

constexpr double optimal_scale = 2.38;  // Divided by the root of the dimension (Roberts, Gelman and Gilks 1997).
constexpr double whole_sd = 0.4;        // Added to an integer's step, so that it does not always round to 0.

// Adds weight * v v' to the lower triangle of `matrix`, where `vector(k)` is element k of v.
template <class Vector>
void add_product(std::vector<double>& matrix, std::size_t size, double weight, Vector vector) {
  for (std::size_t i = 0; i < size; ++i) {
    const double weighted = weight * vector(i);
    for (std::size_t j = 0; j <= i; ++j) matrix[i * size + j] += weighted * vector(j);
  }
}

}  // namespace

MeanCovariance::MeanCovariance(const PointsView& view) : MeanCovariance(view.size) {
  const double share = 1 / static_cast<double>(view.count);
  for (std::size_t p = 0; p < view.count; ++p) {
    for (std::size_t k = 0; k < view.size; ++k) centre[k] += share * view[p][k];
  }
  for (std::size_t p = 0; p < view.count; ++p) {
    add_product(covariance, view.size, share, [&](std::size_t k) { return view[p][k] - centre[k]; });
  }
}

void WindowMoments::anchor(const PointsView& chains) {
  size_ = chains.size;
  anchors_.resize(chains.count * size_);
  for (std::size_t c = 0; c < chains.count; ++c) std::copy_n(chains[c], size_, anchors_.data() + c * size_);
  sums_.resize(anchors_.size());
  products_.resize(size_ * size_);
}

void WindowMoments::add(const PointsView& chains) {
  ++count_;
  for (std::size_t c = 0; c < chains.count; ++c) {
    const auto displacement = [&](std::size_t k) { return chains[c][k] - anchors_[c * size_ + k]; };
    for (std::size_t k = 0; k < size_; ++k) sums_[c * size_ + k] += displacement(k);
    add_product(products_, size_, 1, displacement);
  }
}

MeanCovariance WindowMoments::scaled_products(double factor) const {
  const std::size_t chains = anchors_.size() / size_;
  MeanCovariance moments(size_);
  moments.covariance = products_;
  for (double& entry : moments.covariance) entry *= factor / (count_ * static_cast<double>(chains));
  return moments;
}

MeanCovariance WindowMoments::of_pairs() const { return scaled_products(0.5); }

MeanCovariance WindowMoments::within() const {
  const std::size_t chains = anchors_.size() / size_;
  MeanCovariance moments = scaled_products(1);
  for (std::size_t c = 0; c < chains; ++c) {
    add_product(moments.covariance, size_, -1 / static_cast<double>(chains),
                [&](std::size_t k) { return sums_[c * size_ + k] / count_; });
  }
  return moments;
}

MeanCovariance WindowMoments::pooled(std::span<const std::size_t> sources) const {
  std::vector<double> means;
  for (const std::size_t c : sources) {
    for (std::size_t at = c * size_; at < (c + 1) * size_; ++at) means.push_back(anchors_[at] + sums_[at] / count_);
  }
  MeanCovariance moments(PointsView{means.data(), sources.size(), size_, size_});
  std::ranges::transform(moments.covariance, within().covariance, moments.covariance.begin(), std::plus());
  return moments;
}

Proposal::Proposal(const std::vector<double>& sds, std::vector<bool> whole)
    : whole_(std::move(whole)), target_(size()), factor_(size() * size()) {
  for (std::size_t k = 0; k < size(); ++k) target_.covariance[k * size() + k] = sds[k] * sds[k];
  factorise();
}

bool Proposal::allows_independence() const { return std::ranges::count(whole_, true) == 0; }

void Proposal::fit(const MeanCovariance& target, double points) {
  const double weight = points / (points + static_cast<double>(size()) + 2);
  for (std::size_t at = 0; at < target_.covariance.size(); ++at) {
    target_.covariance[at] = std::lerp(scale * scale * target_.covariance[at], target.covariance[at], weight);
  }
  target_.centre = target.centre;
  scale = 1;
  factorise();
}

// A Cholesky factorisation whose pivots are kept above rounding error, so that collinear or identical points still give
// a proposal.
void Proposal::factorise() {
  const std::size_t n = size();
  for (std::size_t i = 0; i < n; ++i) {
    double* row = &factor_[i * n];
    for (std::size_t j = 0; j <= i; ++j) {
      const double left = target_.covariance[i * n + j] - std::inner_product(row, row + j, &factor_[j * n], 0.0);
      row[j] = j < i ? left / factor_[j * n + j] : std::sqrt(std::max({left, 1e-12 * variance(i), 1e-200}));
    }
  }
}

// `size` is size(), perhaps as a compile-time constant. `whitened` is the current point in the coordinates in which the
// fitted target is a standard Student-t.
template <class Size>
void Proposal::propose(Size size, Move move, const PointsView& from, const PointsView& randoms, double* to,
                       Outcome* outcomes) const {
  const std::size_t n = size;
  const auto dimension = static_cast<double>(n);
  const double *factor = factor_.data(), *centre = target_.centre.data();
  const auto dot = [](const double* a, const double* b, std::size_t count) {
    double total = 0;
#pragma GCC unroll 4
    for (std::size_t k = 0; k < count; ++k) total += a[k] * b[k];
    return total;
  };
  const double step = scale * optimal_scale / std::sqrt(dimension);
  const bool has_whole = !allows_independence();
  std::vector<double> whitened(n);
  for (std::size_t p = 0; p < from.count; ++p, to += from.stride) {
    const double *own = from[p], *normals = randoms[p];
    const double length = dot(normals, normals, n), stretch = normals[randoms.size - 1];
    if (move == Move::RandomWalk) {
#pragma GCC unroll 4
      for (std::size_t k = 0; k < n; ++k) {
        const double shift = step * dot(normals, factor + k * n, k + 1);
        to[k] = own[k] + (has_whole && whole_[k] ? std::round(shift + whole_sd * normals[k]) : shift);
      }
      outcomes[p] = {0, step * step * length};
      continue;
    }
    double from_centre = 0, distance = 0;
#pragma GCC unroll 4
    for (std::size_t k = 0; k < n; ++k) {
      const double* row = factor + k * n;
      const double white = whitened[k] = (own[k] - centre[k] - dot(row, whitened.data(), k)) / row[k];
      from_centre += white * white;
      distance += (white - stretch * normals[k]) * (white - stretch * normals[k]);
      to[k] = centre[k] + stretch * dot(normals, row, k + 1);
    }
    outcomes[p] = {(degrees_of_freedom + stretch * stretch * length) / (degrees_of_freedom + from_centre), distance};
  }
  for (std::size_t p = 0; move == Move::Independence && p < from.count; ++p) {
    outcomes[p].log_ratio = (degrees_of_freedom + dimension) / 2 * std::log(outcomes[p].log_ratio);
  }
}

void Proposal::propose(Move move, const PointsView& from, const PointsView& randoms, double* to,
                       Outcome* outcomes) const {
  with_size(size(), [&](auto size) { propose(size, move, from, randoms, to, outcomes); });
}

}  // namespace shoal::fit
