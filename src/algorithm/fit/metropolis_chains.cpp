// The Metropolis-Hastings step that the fits share.

#include "algorithm/fit/metropolis_chains.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "algorithm/fit/prior_tails.hpp"

namespace shoal::fit {

void copy_entries(std::vector<double>& values, std::span<const std::size_t> sources) {
  const std::vector<double> before = values;
  const std::size_t width = values.size() / sources.size();
  for (std::size_t i = 0; i < sources.size(); ++i) {
    std::copy_n(before.data() + sources[i] * width, width, values.data() + i * width);
  }
}

MetropolisChains::MetropolisChains(ParameterSpace& space, std::size_t count, Tails tails)
    : space_(space),
      count_(count),
      units_(space.units()),
      width_(space.width()),
      parameters_(space.parameters()),
      tails_(tails),
      carrier_(UnitCarrier::of(space)),
      draw_randoms_(
          0, Proposal::Normals + width_, [&](const Vector&) { return Proposal::draw_randoms(width_); }, space.seed(),
          HostFunction::Purpose::Proposals),
      accepted_(count * units_) {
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
  if (carrier_) blocks.push_back(blocks.front());
  for (const Level level : {Level::Shared, Level::PerUnit, Level::Carrying}) {
    if (!blocks_at(level).empty()) levels_.push_back(level);
  }
  clear_counts();
}

std::vector<double> MetropolisChains::coordinates_of(const ParameterBlock& block) const {
  std::vector<double> values;
  for (std::size_t c = 0; c < count_; ++c) {
    std::copy_n(point(c).coordinates + place_of(block), block.proposal.size(), std::back_inserter(values));
  }
  return values;
}

ChainPoint MetropolisChains::point_in(const Points& all, const std::vector<double>& likelihoods,
                                      std::size_t chain) const {
  const std::size_t cell = chain * units_;
  return {&all.coordinates[cell * width_], &all.log_priors[2 * cell], &likelihoods[cell]};
}

// These two give the terms of a point's density that depend on `cells` cells from `first` on.
double MetropolisChains::log_prior(const double* log_priors, std::size_t first, std::size_t cells) const {
  double total = log_priors[2 * first];
  for (std::size_t cell = first; cell < first + cells; ++cell) total += log_priors[2 * cell + 1];
  return total;
}

double MetropolisChains::log_density(const ChainPoint& at, std::size_t first, std::size_t cells) const {
  const double* likelihoods = at.log_likelihoods + first;
  return log_prior(at.log_priors, first, cells) + power * std::accumulate(likelihoods, likelihoods + cells, 0.0);
}

void MetropolisChains::fill(Points& some) {
  space_.fill_from_coordinates(some);
  if (tails_ == Tails::Extended) extend_prior_tails(space_, some);
}

void MetropolisChains::flag_ruled_out(Level level, const double* log_priors, unsigned char* flags) const {
  const std::size_t cells = level == Level::PerUnit ? 1 : units_;
  for (std::size_t first = 0; first < units_; first += cells) {
    std::fill_n(flags + first, cells, !(log_prior(log_priors, first, cells) > -INFINITY));
  }
}

void MetropolisChains::keep_accepted(const Points& proposed, const std::vector<double>& likelihoods) {
  for (std::size_t cell = 0; cell < accepted_.size(); ++cell) {
    if (accepted_[cell] == 0) continue;
    std::copy_n(&proposed.coordinates[cell * width_], width_, &points.coordinates[cell * width_]);
    std::copy_n(&proposed.parameters[cell * parameters_], parameters_, &points.parameters[cell * parameters_]);
    std::copy_n(&proposed.log_priors[2 * cell], 2, &points.log_priors[2 * cell]);
    log_likelihoods[cell] = likelihoods[cell];
  }
}

void MetropolisChains::draw() {
  points.coordinates = space_.draw(count_, round++, false);
  fill(points);
  log_likelihoods.assign(accepted_.size(), 0);
}

std::vector<std::size_t> MetropolisChains::find_starts(BatchLikelihood& likelihood,
                                                       const std::function<std::vector<double>()>& candidates,
                                                       std::size_t enough, std::size_t most) {
  log_likelihoods.assign(accepted_.size(), -INFINITY);
  std::vector<std::size_t> found;
  for (std::size_t attempt = 0; attempt < most && found.size() < enough; ++attempt) {
    Points tried = {candidates()};
    fill(tried);
    if (attempt == 0) points = tried;
    Flags skip(accepted_.size(), 1);
    for (std::size_t c = 0; c < count_; ++c) {
      if (!(log_posterior(c) > -INFINITY))
        flag_ruled_out(Level::Shared, &tried.log_priors[2 * c * units_], &skip[c * units_]);
    }
    const std::vector<double> likelihoods = likelihood.log_likelihoods(tried.parameters, skip, round++);
    for (std::size_t c = 0; c < count_; ++c) {
      const bool starts = log_posterior(point_in(tried, likelihoods, c)) > -INFINITY;
      std::fill_n(&accepted_[c * units_], units_, starts);
      if (starts) found.push_back(c);
    }
    keep_accepted(tried, likelihoods);
    likelihood.accept(accepted_);
  }
  if (found.empty()) return {};
  std::vector<std::size_t> sources(count_);
  for (std::size_t c = 0, copies = 0; c < count_; ++c) {
    sources[c] = log_posterior(c) > -INFINITY ? c : found[copies++ % found.size()];
  }
  copy(sources);
  return sources;
}

// A few chains draw the random numbers of many rounds at once, since each call has a fixed cost.
MetropolisChains::Step MetropolisChains::begin_step(Level level, Move move) {
  constexpr std::size_t cells_at_once = 1024;
  const std::size_t cells = accepted_.size(), each = Proposal::Normals + width_;
  const auto rounds = static_cast<std::uint32_t>(std::max<std::size_t>(cells_at_once / cells, 1));
  if (const std::uint32_t first = round - round % rounds; first != first_drawn_round_) {
    draw_randoms_.run(rounds * cells, {}, first);
    draw_randoms_.read(0, each, randoms_);
    first_drawn_round_ = first;
  }
  const double* own = &randoms_[round % rounds * cells * each];
  if (!blocks_at(level).front().proposal.allows_independence()) move = Move::RandomWalk;
  return {.level = level,
          .move = move,
          .round = round++,
          .randoms = {own, own + cells * each},
          .proposed = points,
          .log_likelihoods = log_likelihoods,
          .log_jacobians = std::vector<double>(count_)};
}

const double* MetropolisChains::randoms_of(const Step& step, std::size_t chain, const ParameterBlock& block) const {
  return &step.randoms[(chain * units_ + block.first_unit) * (Proposal::Normals + width_)];
}

double MetropolisChains::propose(const Step& step, std::size_t chain, const double* from, double* to) {
  std::copy_n(from, units_ * width_, to);
  for (const ParameterBlock& block : blocks_at(step.level)) {
    double* own = to + place_of(block);
    block.proposal.propose(step.move, from + place_of(block), randoms_of(step, chain, block), own);
    for (std::size_t u = 1; u < block.units; ++u) std::copy_n(own, block.proposal.size(), own + u * width_);
  }
  return step.level == Level::Carrying ? carrier_->carry(from, to) : 0;
}

Flags MetropolisChains::remote_cells(const Step& step) const {
  constexpr double remote_fall = 50;  // in log density, as over 10 sds of a normal distribution
  Flags remote(accepted_.size());
  for (const ParameterBlock& block : blocks_at(step.level)) {
    for (std::size_t c = 0; c < count_; ++c) {
      const ChainPoint from = point(c), to = point_in(step.proposed, step.log_likelihoods, c);
      const double fall = log_prior(from.log_priors, block.first_unit, block.units) -
                          log_prior(to.log_priors, block.first_unit, block.units);
      std::fill_n(&remote[c * units_ + block.first_unit], block.units,
                  fall > remote_fall ||
                      block.proposal.is_remote(from.coordinates + place_of(block), to.coordinates + place_of(block)));
    }
  }
  return remote;
}

// A move from x to y is accepted with probability min(1, p(y) q(x | y) / (p(x) q(y | x))), where p is the target's
// density and q the proposal's.
bool MetropolisChains::accepts(const Step& step, std::size_t chain, const ParameterBlock& block,
                               const ChainPoint& current) const {
  const ChainPoint proposed = point_in(step.proposed, step.log_likelihoods, chain);
  double log_ratio = log_density(proposed, block.first_unit, block.units) -
                     log_density(current, block.first_unit, block.units) + step.log_jacobians[chain];
  if (step.move == Move::Independence && log_ratio > -INFINITY) {
    log_ratio += block.proposal.log_density(current.coordinates + place_of(block)) -
                 block.proposal.log_density(proposed.coordinates + place_of(block));
  }
  return randoms_of(step, chain, block)[Proposal::LogUniform] < log_ratio;
}

const Flags& MetropolisChains::finish_step(const Step& step) {
  for (ParameterBlock& block : blocks_at(step.level)) {
    block.latest = {.proposed = static_cast<double>(count_)};
    for (std::size_t c = 0; c < count_; ++c) {
      const ChainPoint current = point(c), proposed = point_in(step.proposed, step.log_likelihoods, c);
      const bool accepted = accepts(step, c, block, current);
      std::fill_n(&accepted_[c * units_ + block.first_unit], block.units, accepted);
      if (accepted) {
        ++counts.accepted[c], ++block.latest.accepted;
        block.latest.distance += block.proposal.squared_distance(current.coordinates + place_of(block),
                                                                 proposed.coordinates + place_of(block));
      } else if (!(log_prior(proposed.log_priors, block.first_unit, block.units) > -INFINITY)) {
        ++counts.outside_prior;
      } else if (log_density(proposed, block.first_unit, block.units) == -INFINITY) {
        ++counts.zero_likelihood;
      }
    }
    ++counts.proposals;
    block.statistics.at(static_cast<std::size_t>(step.move)).add(block.latest);
  }
  keep_accepted(step.proposed, step.log_likelihoods);
  return accepted_;
}

void MetropolisChains::update(BatchLikelihood& likelihood, FailedFilters& failures, Level level, Move move) {
  Step step = begin_step(level, move);
  for (std::size_t c = 0; c < count_; ++c) {
    step.log_jacobians[c] = propose(step, c, point(c).coordinates, &step.proposed.coordinates[c * units_ * width_]);
  }
  fill(step.proposed);
  Flags skip(accepted_.size());
  for (std::size_t cell = 0; cell < skip.size(); cell += units_) {
    flag_ruled_out(level, &step.proposed.log_priors[2 * cell], &skip[cell]);
  }
  failures.remote = remote_cells(step);
  step.log_likelihoods = likelihood.log_likelihoods(step.proposed.parameters, skip, step.round);
  failures.remote.clear();
  likelihood.accept(finish_step(step));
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
  std::vector<double> means(accepted_.size()), variances(count_);
  const std::vector<double> all = likelihood.replicated(points.parameters, replicates, round);
  round += static_cast<std::uint32_t>(replicates);
  for (std::size_t r = 0; r < replicates; ++r) {
    const double* likelihoods = &all[r * means.size()];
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
      .field("blocks",
             [&] {
               for (std::size_t b = 0; b + (carrier_ ? 1 : 0) < blocks.size(); ++b) archive(blocks[b]);
               if (carrier_ && archive.reading()) blocks.back() = blocks.front();  // Version 0.1 had no carrying block.
             })
      .optional_field("carrying_block", [&] {
        if (carrier_) archive(blocks.back());
      });
}

}  // namespace shoal::fit
