#include "algorithm/tempering/mode_search.hpp"

#include <algorithm>
#include <map>
#include <numbers>
#include <shoal/algorithm/common/estimates.hpp>
#include <shoal/distribution/random_stream.hpp>

#include "algorithm/tempering/climbs.hpp"
#include "algorithm/tempering/evidence.hpp"
#include "algorithm/tempering/normal_fit.hpp"
#include "compiler/philox.hpp"

namespace shoal::tempering {
namespace {

// A search goes on while it is within one of these pairs of limits, on its starts and on its cost as a share of the
// pilot's. The last applies only while it is still finding new modes.
struct SearchLimit {
  double starts, cost_share;
};
constexpr std::array<SearchLimit, 3> search_limits = {{{1024, 1}, {2048, 0.1}, {32'768, 2}}};
constexpr double first_starts = 64, most_starts_at_once = 2048;
// The share of the climbs that ended at a mode which no other reached estimates the chance that one more would find a
// new mode (Good 1953). The search is still finding new modes if that is above this.
constexpr double notable_novelty = 0.02;
// A mode is reported if it has this share of the mass, and is one of the heaviest if it has the second share.
constexpr double notable_share = 1e-4, heavy_share = 0.1;
constexpr std::size_t least_visits = 3, most_weighed_modes = 256;

// A local maximum, in the coordinates of a StandardisedPosterior.
struct LocalMode {
  Summit top;
  MatrixXd axes;       // Each column is a move of one sd under Laplace's approximation.
  MatrixXd whitening;  // The inverse of `axes`.
  double log_volume = 0;
  std::size_t visits = 1;  // by climbs

  double laplace_log_mass() const { return top.log_density + log_volume; }
};

class ModeSearch {
 public:
  ModeSearch(const StaticTarget& target, const PilotFindings& pilot, const RunOptions& run)
      : pilot_(pilot),
        posterior_(target, pilot.fit, run),
        size_(posterior_.mean.size()),
        random_(stream_key(run.seed.value(), UINT64_MAX), {1, 0, 0}) {}

  FoundModes run();

 private:
  MatrixXd pilot_starts() const;
  bool visits_known_mode(const Summit& summit);
  std::optional<Summit> add_mode(const Summit& summit, const VectorXd& gradient, const MatrixXd& information);
  // Returns the ends of Newton steps from the summits that had stopped short.
  std::vector<Summit> add_summits(std::vector<Summit> summits);
  void climb_from(const MatrixXd& starts);
  bool finds_new_modes() const;
  double log_mass(const LocalMode& mode);
  StudentFit fit_of(const LocalMode& mode) const;

  const PilotFindings& pilot_;
  StandardisedPosterior posterior_;
  Index size_;
  RandomStream random_;
  std::multimap<double, LocalMode> modes_;  // by their log densities
};

MatrixXd ModeSearch::pilot_starts() const {
  constexpr Index from_an_island = 2;
  MatrixXd starts(size_, from_an_island * std::ssize(pilot_.draws.islands));
  for (Index c = 0; c < starts.cols(); ++c) {
    const std::vector<Snapshot::Draw>& draws = pilot_.draws.islands[c / from_an_island].draws;
    const Snapshot::Draw& draw = draws[c % from_an_island * std::ssize(draws) / from_an_island];
    starts.col(c) = Eigen::Map<const VectorXd>(draw.coordinates.data(), size_);
  }
  return posterior_.standardised(starts);
}

// Counts the visit, if the summit is at about the height of a known mode and within two sds of it.
bool ModeSearch::visits_known_mode(const Summit& summit) {
  constexpr double height_gap = 1, squared_sds = 4;
  const auto end = modes_.upper_bound(summit.log_density + height_gap);
  for (auto known = modes_.lower_bound(summit.log_density - height_gap); known != end; ++known) {
    LocalMode& mode = known->second;
    double distance = 0;
    for (Index i = size_; i-- > 0 && distance < squared_sds;) {
      distance += std::pow(mode.whitening.row(i).dot(summit.point - mode.top.point), 2);
    }
    if (distance < squared_sds) return ++mode.visits, true;
  }
  return false;
}

// BFGS can stop short on a ridge. So if the curvature shows that more can be gained, this returns the end of a Newton
// step, and adds no mode.
std::optional<Summit> ModeSearch::add_mode(const Summit& summit, const VectorXd& gradient,
                                           const MatrixXd& information) {
  constexpr double negligible_gain = 1e-3;
  if (!information.allFinite()) return std::nullopt;
  const fit::Spectrum spectrum((information + information.transpose()) / 2);
  if (!(spectrum.values[0] > 0)) return std::nullopt;
  const VectorXd sds = spectrum.values.cwiseSqrt().cwiseInverse();
  const MatrixXd axes = spectrum.vectors * sds.asDiagonal();
  const VectorXd slopes = fit::cross_product(axes, gradient);
  const double gain = slopes.squaredNorm() / 2;
  if (gain > negligible_gain) return Summit{summit.point + fit::product(axes, slopes), summit.log_density + gain};
  const double log_volume =
      (sds * std::sqrt(2 * std::numbers::pi)).array().log().sum() + posterior_.factor.diagonal().array().log().sum();
  const MatrixXd whitening = sds.cwiseInverse().asDiagonal() * spectrum.vectors.transpose();
  modes_.emplace(summit.log_density, LocalMode{summit, axes, whitening, log_volume});
  return std::nullopt;
}

// A new mode needs its curvature, which comes from differences of gradients. Those of several summits make one batch.
// The batches start small, since in most models all the summits turn out to be one mode.
std::vector<Summit> ModeSearch::add_summits(std::vector<Summit> summits) {
  constexpr double step = 1e-6;
  constexpr Index largest_batch = 64;
  std::vector<Summit> higher;
  std::ranges::stable_sort(summits, {}, &Summit::log_density);
  for (Index wanted = 1; !summits.empty(); wanted = std::min(2 * wanted, largest_batch)) {
    std::vector<Summit> batch;
    for (; !summits.empty() && std::ssize(batch) < wanted; summits.pop_back()) {
      if (!visits_known_mode(summits.back())) batch.push_back(summits.back());
    }
    if (batch.empty()) break;
    MatrixXd points(size_, std::ssize(batch) * (size_ + 1));
    for (Index c = 0; c < points.cols(); ++c) {
      points.col(c) = batch[c / (size_ + 1)].point;
      if (const Index k = c % (size_ + 1); k < size_) points(k, c) -= step;
    }
    const StandardisedPosterior::Values values = posterior_.at(points);
    for (Index first = 0; first < points.cols(); first += size_ + 1) {
      const Summit summit = {points.col(first + size_), values.log_densities[first + size_]};
      if (summit.log_density == -INFINITY || visits_known_mode(summit)) continue;
      const VectorXd gradient = values.gradients.col(first + size_);
      const MatrixXd information = (values.gradients.middleCols(first, size_).colwise() - gradient) / step;
      if (const std::optional<Summit> next = add_mode(summit, gradient, information)) higher.push_back(*next);
    }
  }
  return higher;
}

void ModeSearch::climb_from(const MatrixXd& starts) {
  constexpr int most_newton_steps = 4;
  std::vector<Summit> summits = climb(posterior_, starts);
  for (int step = 0; step < most_newton_steps; ++step) summits = add_summits(std::move(summits));
}

bool ModeSearch::finds_new_modes() const {
  double single = 0, visits = 0;
  for (const auto& [height, mode] : modes_)
    single += mode.visits == 1 ? 1 : 0, visits += static_cast<double>(mode.visits);
  return single > std::max(1.0, notable_novelty * visits);
}

// Laplace's approximation overstates the mass wherever the density is flat only at the very top. So the mass is
// estimated by importance sampling from that approximation. It is capped, since a draw may land in a heavier mode.
double ModeSearch::log_mass(const LocalMode& mode) {
  constexpr Index draws = 64;
  constexpr double largest_ratio = 2;
  MatrixXd normals(size_, draws);
  for (double& value : normals.reshaped()) value = random_.normal();
  const VectorXd log_weights =
      posterior_.at(fit::product(mode.axes, normals).colwise() + mode.top.point).log_densities +
      normals.colwise().squaredNorm().transpose() / 2;
  return std::min(mode.log_volume + log_mean_exp(std::span(log_weights.data(), draws)),
                  mode.laplace_log_mass() + std::log(largest_ratio));
}

StudentFit ModeSearch::fit_of(const LocalMode& mode) const {
  const VectorXd mean = posterior_.mean + fit::product(posterior_.factor, mode.top.point);
  const MatrixXd axes = fit::product(posterior_.factor, mode.axes);
  const MatrixXd factor = fit::cholesky_factor(fit::product(axes, axes.transpose()));
  std::vector<double> triangle;
  for (Index i = 0; i < size_; ++i) {
    for (Index j = 0; j <= i; ++j) triangle.push_back(factor(i, j));
  }
  return {{mean.begin(), mean.end()}, triangle};
}

FoundModes ModeSearch::run() {
  climb_from(pilot_starts());
  const double before = posterior_.evaluations;
  for (double starts = 0, more = first_starts; more >= first_starts;) {
    climb_from(posterior_.prior_draws(static_cast<Index>(more)));
    starts += more;
    const double cost_of_a_start = (posterior_.evaluations - before) / starts;
    double allowed = 0;
    for (const SearchLimit& limit : std::span(search_limits).first(finds_new_modes() ? 3 : 2)) {
      allowed = std::max(allowed, std::min(limit.starts, limit.cost_share * pilot_.gradients / cost_of_a_start));
    }
    more = std::floor(std::min({allowed - starts, 7 * starts, most_starts_at_once}));
  }

  std::vector<const LocalMode*> candidates;
  for (const auto& [height, mode] : modes_) candidates.push_back(&mode);
  std::ranges::stable_sort(candidates, std::greater(), &LocalMode::laplace_log_mass);
  std::multimap<double, const LocalMode*, std::greater<>> by_mass;
  double heaviest = pilot_.least_log_evidence;
  for (const LocalMode* mode : candidates) {
    if (mode->laplace_log_mass() < heaviest + std::log(notable_share) || by_mass.size() == most_weighed_modes) break;
    heaviest = std::max(heaviest, by_mass.emplace(log_mass(*mode), mode)->first);
  }
  FoundModes found;
  for (const auto& [mass, mode] : by_mass) {
    if (!(mass > heaviest + std::log(notable_share))) break;
    found.modes.add(fit_of(*mode), mass);
    const bool is_heavy = mass > std::max(heaviest, found.modes.log_total()) + std::log(heavy_share);
    found.is_incomplete |= is_heavy && mode->visits < least_visits && finds_new_modes();
  }
  return found;
}

}  // namespace

double FoundModes::missed_by(const Snapshot& draws, double log_evidence) const {
  constexpr double least_part_of_share = 0.2;
  std::vector<double> log_evidences;
  for (const Snapshot::Island& island : draws.islands) log_evidences.push_back(island.log_evidence);
  const std::vector<double> weights = PooledEvidence(log_evidences).shares;
  const double log_total = std::max(log_evidence, modes.log_total());
  double missed = 0;
  for (std::size_t k = 0; k < modes.components.size(); ++k) {
    double drawn = 0;
    for (std::size_t i = 0; i < weights.size(); ++i)
      drawn += weights[i] * modes.components[k].share_near(draws.islands[i].draws);
    const double log_mass = modes.log_masses[k];
    if (drawn < least_part_of_share * std::exp(log_mass - log_total)) missed += std::exp(log_mass - log_evidence);
  }
  return missed;
}

FoundModes search_for_modes(const StaticTarget& target, const PilotFindings& pilot, const RunOptions& run) {
  if (target.size() > largest_dense_block) return {};
  try {
    return ModeSearch(target, pilot, run).run();
  } catch (const ModelError&) {
    return {};  // The model has no gradient.
  }
}

}  // namespace shoal::tempering
