// The Metropolis-Hastings step that the fits share, and the search for starting points.

#include "algorithm/fit/metropolis_chains.hpp"

#include <algorithm>
#include <cstring>
#include <shoal/trace/math.hpp>

#include "algorithm/fit/small_sizes.hpp"

namespace shoal::fit {
namespace {

// The random numbers of one proposal: a standard normal for each coordinate, the logarithm of the uniform that decides
// acceptance, and the factor that turns the normals into a Student-t draw.
Vector proposal_randoms(std::size_t width) {
  static_assert(Proposal::degrees_of_freedom == 4, "two uniforms make a chi-squared of 4");
  Vector numbers(width + 2);
  for (std::size_t k = 0; k < width; ++k) numbers[k] = standard_normal();
  numbers[width] = log(standard_uniform());
  const Real first = standard_uniform();
  numbers[width + 1] = sqrt(-2 / log(first * standard_uniform()));
  return numbers;
}

}  // namespace

void copy_entries(std::vector<double>& values, std::span<const std::size_t> sources) {
  const std::vector<double> before = values;
  const std::size_t width = values.size() / sources.size();
  for (std::size_t i = 0; i < sources.size(); ++i) {
    std::copy_n(before.data() + sources[i] * width, width, values.data() + i * width);
  }
}

MetropolisChains::MetropolisChains(ParameterSpace& space, std::size_t count)
    : space_(space),
      count_(count),
      units_(space.units()),
      width_(space.width()),
      parameters_(space.parameters()),
      draw_randoms_(
          0, width_ + 2, [&](const Vector&) { return proposal_randoms(width_); }, space.seed(),
          HostFunction::Purpose::Proposals),
      outcomes_(count * units_),
      skip_(outcomes_.size()),
      accepted_(outcomes_.size()),
      accepted_cells_(outcomes_.size()) {
  constexpr double first_share_of_prior = 0.2;
  const std::vector<double> prior_sds = space.prior_sds();
  const auto proposal = [&](std::size_t first, std::size_t size) {
    std::vector<double> sds;
    std::vector<bool> whole;
    for (std::size_t k = first; k < first + size; ++k) {
      sds.push_back(first_share_of_prior * prior_sds[k]);
      whole.push_back(space.coordinate(k).whole);
    }
    return Proposal(sds, whole);
  };
  if (space.shared() > 0) blocks.push_back({0, units_, 0, proposal(0, space.shared())});
  for (std::size_t u = 0; space.own() > 0 && u < units_; ++u) {
    blocks.push_back({u, 1, space.shared(), proposal(space.shared(), space.own())});
  }
  clear_counts();
}

std::span<ParameterBlock> MetropolisChains::blocks_at(Level level) {
  const std::size_t shared = space_.shared() > 0 ? 1 : 0;
  return level == Level::Shared ? std::span(blocks).first(shared) : std::span(blocks).subspan(shared);
}

PointsView MetropolisChains::view(const ParameterBlock& block) const {
  return {&points.coordinates[block.first_unit * width_ + block.offset], count_, units_ * width_,
          block.proposal.size()};
}

// The log posterior of `cells` cells from `first` on, or their log prior if `likelihoods` is empty.
inline double MetropolisChains::log_density(const Points& at, const std::vector<double>& likelihoods, std::size_t first,
                                            std::size_t cells) const {
  const auto term = [&](std::size_t cell) {
    return at.log_priors[2 * cell + 1] + (likelihoods.empty() ? 0 : likelihoods[cell]);
  };
  double total = at.log_priors[2 * first] + term(first);
  for (std::size_t cell = first + 1; cell < first + cells; ++cell) total += term(cell);
  return total;
}

double MetropolisChains::log_posterior(std::size_t chain) const {
  return log_density(points, log_likelihoods, chain * units_, units_);
}

// Makes the accepted proposals current. Their cells are listed first, because a branch on each acceptance would often
// be mispredicted.
void MetropolisChains::keep_accepted(BatchLikelihood& likelihood, const std::vector<double>& likelihoods) {
  std::size_t count = 0;
  for (std::size_t cell = 0; cell < accepted_.size(); ++cell) {
    accepted_cells_[count] = cell;
    count += accepted_[cell];
  }
  const auto copy_cells = [&](const std::vector<double>& from, std::vector<double>& to, std::size_t size) {
    with_size(size, [&](auto width) {
      for (std::size_t k = 0; k < count; ++k) {
        std::memcpy(&to[accepted_cells_[k] * width], &from[accepted_cells_[k] * width], width * sizeof(double));
      }
    });
  };
  copy_cells(proposed_.coordinates, points.coordinates, width_);
  copy_cells(proposed_.parameters, points.parameters, parameters_);
  copy_cells(proposed_.log_priors, points.log_priors, 2);
  copy_cells(likelihoods, log_likelihoods, 1);
  likelihood.accept(accepted_);
}

void MetropolisChains::draw() {
  points.coordinates = space_.draw(count_, round++, false);
  space_.fill_from_coordinates(points);
  log_likelihoods.assign(outcomes_.size(), 0);
}

bool MetropolisChains::find_starts(BatchLikelihood& likelihood, std::size_t least, std::size_t most) {
  log_likelihoods.assign(outcomes_.size(), -INFINITY);
  for (std::size_t attempt = 0, missing = count_; attempt < most; ++attempt) {
    proposed_.coordinates = space_.draw(count_, round, true);
    space_.fill_from_coordinates(proposed_);
    if (attempt == 0) points = proposed_;
    for (std::size_t first = 0; first < skip_.size(); first += units_) {
      const bool wanted = attempt < least || !(log_posterior(first / units_) > -INFINITY);
      std::fill_n(&skip_[first], units_, !(wanted && log_density(proposed_, {}, first, units_) > -INFINITY));
    }
    const std::vector<double> likelihoods = likelihood.log_likelihoods(proposed_.parameters, skip_, round++);
    std::ranges::fill(accepted_, 0);
    for (std::size_t c = 0; c < count_; ++c) {
      const double current = log_posterior(c);
      if (!(log_density(proposed_, likelihoods, c * units_, units_) > current)) continue;
      missing -= current == -INFINITY ? 1 : 0;
      std::fill_n(&accepted_[c * units_], units_, 1);
    }
    keep_accepted(likelihood, likelihoods);
    if (missing == 0 && attempt + 1 >= least) return true;
  }
  return false;
}

void MetropolisChains::move_to(BatchLikelihood& likelihood, std::vector<double> coordinates) {
  proposed_.coordinates = std::move(coordinates);
  space_.fill_from_coordinates(proposed_);
  const std::vector<double> likelihoods = likelihood.log_likelihoods(proposed_.parameters, {}, round++);
  for (std::size_t first = 0; first < accepted_.size(); first += units_) {
    std::fill_n(&accepted_[first], units_, log_density(proposed_, likelihoods, first, units_) > -INFINITY);
  }
  keep_accepted(likelihood, likelihoods);
}

// Fills proposed_, and flags in skip_ the cells that the prior rules out, so that no filter is run for them.
void MetropolisChains::propose(std::span<const ParameterBlock> chosen, Move move) {
  draw_randoms_.run(outcomes_.size(), {}, round);
  draw_randoms_.read(0, width_ + 2, randoms_);
  proposed_.coordinates = points.coordinates;
  for (const ParameterBlock& block : chosen) {
    const std::size_t first = block.first_unit, stride = units_ * width_;
    const PointsView randoms = {&randoms_[first * (width_ + 2)], count_, units_ * (width_ + 2), width_ + 2};
    double* to = &proposed_.coordinates[first * width_ + block.offset];
    block.proposal.propose(move, view(block), randoms, to, &outcomes_[first * count_]);
    for (std::size_t u = 1; u < block.units; ++u) {
      for (std::size_t c = 0; c < count_; ++c) {
        std::copy_n(to + c * stride, block.proposal.size(), to + c * stride + u * width_);
      }
    }
  }
  space_.fill_from_coordinates(proposed_);
  const std::size_t span = chosen.front().units;
  std::ranges::fill(skip_, 0);
  for (std::size_t first = 0; first < skip_.size(); first += span) {
    if (!(log_density(proposed_, {}, first, span) > -INFINITY)) std::fill_n(&skip_[first], span, 1);
  }
}

// Accepts each move from x to y with probability min(1, p(y) q(x | y) / (p(x) q(y | x))), where p is the posterior
// density and q the proposal's.
void MetropolisChains::accept_or_reject(ParameterBlock& block, Move move, const std::vector<double>& likelihoods) {
  const std::size_t count = count_, units = units_, cells = block.units, per_cell = width_ + 2;
  const Proposal::Outcome* outcomes = &outcomes_[block.first_unit * count];
  MoveStatistics latest = {.proposed = static_cast<double>(count)};
  for (std::size_t c = 0, cell = block.first_unit; c < count; ++c, cell += units) {
    const double proposed = log_density(proposed_, likelihoods, cell, cells);
    if (proposed == -INFINITY) ++(skip_[cell] != 0 ? counts.outside_prior : counts.zero_likelihood);
    const double log_ratio = proposed - log_density(points, log_likelihoods, cell, cells) + outcomes[c].log_ratio;
    const unsigned char accepted = randoms_[(cell + 1) * per_cell - 2] < log_ratio ? 1 : 0;
    accepted_[cell] = accepted;
    if (cells > 1) std::fill_n(&accepted_[cell], cells, accepted);
    counts.accepted[c] += accepted;
    latest.accepted += accepted;
    latest.distance += std::array{0.0, outcomes[c].distance}[accepted];
  }
  block.latest = latest;
  ++counts.proposals;
  MoveStatistics& total = block.statistics.at(static_cast<std::size_t>(move));
  total = {total.proposed + latest.proposed, total.accepted + latest.accepted, total.distance + latest.distance};
}

void MetropolisChains::update(BatchLikelihood& likelihood, Level level, Move move) {
  const std::span<ParameterBlock> chosen = blocks_at(level);
  if (chosen.empty()) return;
  if (!chosen.front().proposal.allows_independence()) move = Move::RandomWalk;
  propose(chosen, move);
  const std::vector<double> likelihoods = likelihood.log_likelihoods(proposed_.parameters, skip_, round++);
  for (ParameterBlock& block : chosen) accept_or_reject(block, move, likelihoods);
  keep_accepted(likelihood, likelihoods);
}

void MetropolisChains::record(std::vector<double>& draws) const {
  const std::vector<ParameterSpace::Reported>& reported = space_.reported();
  const std::size_t width = reported.size() + 1, stride = units_ * parameters_;
  draws.resize(draws.size() + count_ * width);
  double* out = &draws[draws.size() - count_ * width];
  for (std::size_t k = 0; k < reported.size(); ++k) {
    const double* own = &points.parameters[reported[k].place];
    for (std::size_t c = 0; c < count_; ++c) out[c * width + k] = own[c * stride];
  }
  for (std::size_t c = 0; c < count_; ++c) out[(c + 1) * width - 1] = log_posterior(c);
}

void MetropolisChains::refresh(BatchLikelihood& likelihood) {
  const std::vector<double> likelihoods = likelihood.log_likelihoods(points.parameters, {}, round++);
  for (std::size_t cell = 0; cell < likelihoods.size(); ++cell) {
    accepted_[cell] = likelihoods[cell] > -INFINITY ? 1 : 0;
    if (accepted_[cell] != 0) log_likelihoods[cell] = likelihoods[cell];
  }
  likelihood.accept(accepted_);
}

// Each chain's variance is capped at a multiple of the median, so that a few chains in a region where the filter is
// poor do not decide the result.
//
// New estimates may all miss a rare path of the states, while a chain holds its estimate just because it found that
// path. The variance of the new estimates then looks small. But when the error is normal, a held estimate exceeds the
// mean of new ones by about the variance, so that excess gives a second measure.
double MetropolisChains::log_likelihood_variance(BatchLikelihood& likelihood, std::size_t replicates) {
  constexpr double most_times_median = 10;
  std::vector<double> means(outcomes_.size()), variances(count_);
  for (std::size_t r = 0; r < replicates; ++r) {
    const std::vector<double> likelihoods = likelihood.log_likelihoods(points.parameters, {}, round++);
    for (std::size_t cell = 0; cell < means.size(); ++cell) {
      const double gap = likelihoods[cell] - means[cell];
      means[cell] += gap / static_cast<double>(r + 1);
      variances[cell / units_] += gap * (likelihoods[cell] - means[cell]) / static_cast<double>(replicates - 1);
    }
  }
  for (double& variance : variances) variance = std::isnan(variance) ? INFINITY : variance;
  std::vector<double> excesses(count_);
  for (std::size_t cell = 0; cell < means.size(); ++cell)
    excesses[cell / units_] += log_likelihoods[cell] - means[cell];
  for (double& excess : excesses) excess = std::isfinite(excess) ? excess : 0;
  std::ranges::sort(excesses);
  std::ranges::sort(variances);
  double total = 0;
  for (const double variance : variances) total += std::min(variance, most_times_median * variances[(count_ - 1) / 2]);
  const double variance = total / static_cast<double>(count_);
  return std::max(variance, excesses[(count_ - 1) / 2] - 2 * std::sqrt(variance));
}

void MetropolisChains::copy(std::span<const std::size_t> sources) {
  for (auto* values : {&points.coordinates, &points.parameters, &points.log_priors, &log_likelihoods}) {
    copy_entries(*values, sources);
  }
}

void MetropolisChains::serialize(Archive& archive) {
  archive.record("Walkers")
      .field("points", points)
      .field("log_likelihoods", log_likelihoods)
      .field("counts", counts)
      .field("round", round)
      .field("blocks", [&] {
        for (ParameterBlock& block : blocks) archive(block);
      });
}

}  // namespace shoal::fit
