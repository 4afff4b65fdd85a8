// Random-walk and independence proposals.

#include "algorithm/fit/proposal.hpp"

#include <cmath>
#include <shoal/trace/math.hpp>
#include <shoal/trace/trace.hpp>

#include "algorithm/common/indices.hpp"

namespace shoal::fit {
namespace {

constexpr double optimal_scale = 2.38;  // Divided by the root of the dimension (Roberts, Gelman and Gilks 1997).
constexpr double whole_sd = 0.4;        // Added to an integer's step, so that it does not always round to 0.
// The share of independence proposals that are Student-t draws, their degrees of freedom, and their extra width.
constexpr double student_share = 0.2, student_freedom = 4, student_width = 1.25;
constexpr double probe_share = 0.15, probe_range = 100;

double log_sum(double a, double b) {
  const double top = std::max(a, b);
  return top == -INFINITY ? top : top + std::log1p(std::exp(std::min(a, b) - top));
}

double log_student_height(double size) {
  return std::log(student_share / (1 - student_share)) + std::lgamma((student_freedom + size) / 2) -
         std::lgamma(student_freedom / 2) - size / 2 * std::log(student_freedom / 2 * student_width * student_width);
}

}  // namespace

Vector Proposal::draw_randoms(std::size_t size) {
  static_assert(student_freedom == 4, "two uniforms make a chi-squared of 4");
  Vector numbers(Normals + size);
  numbers[LogUniform] = log(standard_uniform());
  const Real first = standard_uniform();
  const Real stretch = student_width * sqrt(-2 / log(first * standard_uniform()));
  numbers[Stretch] = select(standard_uniform() < student_share, stretch, 1);
  numbers[Choice] = standard_uniform();
  numbers[ProbeScale] = exp(std::log(probe_range) * (2 * standard_uniform() - 1));
  for (std::size_t k = 0; k < size; ++k) numbers[Normals + k] = standard_normal();
  return numbers;
}

Proposal::Proposal(const std::vector<double>& sds, std::vector<bool> whole)
    : whole_(std::move(whole)), log_student_height_(log_student_height(static_cast<double>(size()))), target_(size()) {
  constexpr double largest_sd = 1e100;
  for (std::size_t k = 0; k < size(); ++k)
    target_.covariance[k * size() + k] = std::pow(std::min(sds[k], largest_sd), 2);
  set_walk(target_);
  mixture_ = {walk_};
}

bool Proposal::allows_independence() const { return std::ranges::count(whole_, true) == 0; }

// The fewer the points, the more their covariance is shrunk towards the random walk's. That is first narrowed in any
// coordinate in which the points show it to be far too wide, as it is when it comes from a vague prior. A
// coordinate in which all points agree shows only that no step in it was accepted, so its sd is guessed from its size.
MeanCovariance Proposal::shrunk_moments(const DistinctPoints& points) const {
  constexpr double most_times_wider = 10, least_narrowing = 0.1;
  const std::size_t n = size();
  MeanCovariance moments = points.moments(points.weights);
  std::vector<double> narrowing(n, std::max(scale, least_narrowing));
  for (std::size_t k = 0; k < n; ++k) {
    if (points.count_values(k) == 1) {
      const double sd =
          std::min(narrowing[k] * std::sqrt(target_.covariance[k * n + k]), std::max(std::abs(points[0][k]), 1.0));
      moments.covariance[k * n + k] = sd * sd;
    }
    const double ratio = std::sqrt(moments.covariance[k * n + k] / target_.covariance[k * n + k]);
    if (ratio > 0) narrowing[k] = std::min(narrowing[k], most_times_wider * ratio);
  }
  const double count = std::max(effective_count(points.weights) - 1, 0.0);
  const double weight = count / (count + static_cast<double>(n) + 2);
  for (std::size_t at = 0; at < n * n; ++at) {
    moments.covariance[at] =
        std::lerp(narrowing[at / n] * narrowing[at % n] * target_.covariance[at], moments.covariance[at], weight);
  }
  return moments;
}

void Proposal::fit_mixture_to(std::span<const double> draws) {
  const DistinctPoints points(draws, size());
  const NormalComponent whole(shrunk_moments(points));
  // Where many points share a value, a component would shrink onto it.
  const auto is_varied = [&](std::size_t k) { return !whole_[k] && 3 * points.count_values(k) > 2 * points.count(); };
  mixture_ = std::ranges::all_of(consecutive(size()), is_varied) ? fit_mixture(points, whole) : std::vector{whole};
}

void Proposal::set_walk(MeanCovariance target) {
  target_ = std::move(target);
  walk_ = NormalComponent(target_);
  scale = 1;
}

void Proposal::fit(std::span<const double> draws) {
  fit_mixture_to(draws);
  set_walk(within_components(mixture_));
}

void Proposal::fit(std::span<const double> draws, std::span<const double> walk_draws) {
  fit_mixture_to(draws);
  set_walk(shrunk_moments(DistinctPoints(walk_draws, size())));
}

// When the log-likelihood estimate has a normal error of variance v, even a step of length 0 is accepted with
// probability only erfc(sqrt(v) / 2). The wanted acceptance rate is scaled by that. Two imagined steps at that rate
// keep a few real ones from changing the scale much.
void Proposal::rescale(const MoveStatistics& walks, double variance) {
  const double ceiling = std::erfc(std::sqrt(variance) / 2);
  const double wanted = std::max(0.04, (0.24 + 0.2 / static_cast<double>(size())) * ceiling);
  const double ratio = (walks.accepted / wanted + 2) / (walks.proposed + 2);
  scale = std::clamp(scale * std::sqrt(ratio), 1e-6, 10.0);
}

void Proposal::propose(Move move, const double* from, const double* randoms, double* to) const {
  const double* normals = randoms + Normals;
  if (move == Move::RandomWalk && randoms[Choice] < probe_share) {
    const std::size_t k =
        std::min(static_cast<std::size_t>(randoms[Choice] / probe_share * static_cast<double>(size())), size() - 1);
    const double shift = randoms[ProbeScale] * std::sqrt(target_.covariance[k * size() + k]) * normals[k];
    std::copy_n(from, size(), to);
    to[k] += whole_[k] ? std::round(shift + whole_sd * normals[k]) : shift;
    return;
  }
  if (move == Move::RandomWalk) {
    const double step = scale * optimal_scale / std::sqrt(static_cast<double>(size()));
    for (std::size_t k = 0; k < size(); ++k) {
      const double shift = step * walk_.displacement(normals, k);
      to[k] = from[k] + (whole_[k] ? std::round(shift + whole_sd * normals[k]) : shift);
    }
    return;
  }
  const NormalComponent* chosen = mixture_.data();
  for (double left = randoms[Choice]; left > chosen->weight && chosen != &mixture_.back(); ++chosen) {
    left -= chosen->weight;
  }
  for (std::size_t k = 0; k < size(); ++k)
    to[k] = chosen->centre[k] + randoms[Stretch] * chosen->displacement(normals, k);
}

double Proposal::log_density(const double* point) const {
  const double power = (student_freedom + static_cast<double>(size())) / 2;
  double total = -INFINITY;
  for (const NormalComponent& component : mixture_) {
    const double distance = component.squared_distance(point, component.centre.data());
    const double student =
        log_student_height_ - power * std::log(1 + distance / (student_freedom * student_width * student_width));
    total = log_sum(total, component.log_height + log_sum(-distance / 2, student));
  }
  return total;
}

// Version 0.1 saved no mixture: its independence proposal had the random walk's mean and covariance.
void Proposal::serialize(Archive& archive) {
  Archive::Record record = archive.record("Proposal");
  record.field("scale", scale)
      .field("centre", target_.centre)
      .field("covariance", target_.covariance)
      .field("factor", walk_.factor);
  if (archive.reading()) mixture_ = {walk_ = NormalComponent(target_)};
  record.optional_field("mixture", mixture_);
}

}  // namespace shoal::fit
