#include "algorithm/mcmc/lookahead.hpp"

#include <algorithm>

namespace shoal::fit {
namespace {

// A proposal with the first chance is always worth filtering. One with the second is if there is idle capacity.
constexpr double high_chance = 0.85, least_chance = 0.05;
// About how often a chain accepts a fixed proposal from its real position, given that it does from a guessed one.
constexpr double agreement = 0.7;

// Copies entry `from` of `source` to entry `to` of `target`, where an entry has `size` numbers.
void copy_entry(const double* source, std::size_t from, std::vector<double>& target, std::size_t to, std::size_t size) {
  std::copy_n(source + from * size, size, target.data() + to * size);
}

}  // namespace

std::size_t Lookahead::least_iterations() const {
  constexpr std::size_t passes = 8;
  const std::size_t depth = filters_.capacity() / chains_.log_likelihoods.size();
  return std::min(depth > 1 ? passes * depth : 1, most_iterations());
}

std::size_t Lookahead::most_iterations() const {
  constexpr std::size_t most_numbers = 1 << 22;
  const std::size_t each = 3 * chains_.space().parameters() + Proposal::Normals + 3 + filters_.path_size();
  return std::max<std::size_t>(most_numbers / (each * chains_.log_likelihoods.size()), 1);
}

// Whether the step's proposal is the same wherever the chain is.
bool Lookahead::is_fixed(const MetropolisChains::Step& step) const {
  return step.move == Move::Independence && chains_.levels().size() == 1;
}

double Lookahead::rejection_chance(const MetropolisChains::Step& step) const {
  double chance = 1;
  for (const ParameterBlock& block : chains_.blocks_at(step.level)) {
    const MoveStatistics& past = block.statistics.at(static_cast<std::size_t>(step.move));
    chance *= 1 - (past.accepted + 1) / (past.proposed + 4);
  }
  return chance;
}

// Makes the proposal from `at` a candidate, and returns true, unless it is the one that its step holds.
bool Lookahead::add_if_unfiltered(std::size_t chain, const Position& at, double chance) {
  const PlannedStep& planned = planned_[at.step];
  if (planned.filtered[chain] != 0 && is_fixed(planned.step)) return false;
  const std::size_t first = coordinates_.size(), size = at.coordinates.size();
  coordinates_.resize(first + size);
  const double log_jacobian = chains_.propose(planned.step, chain, at.coordinates.data(), &coordinates_[first]);
  const double* held = &planned.step.proposed.coordinates[chain * size];
  const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  if (planned.filtered[chain] != 0 && std::equal(held, held + size, &coordinates_[first], same)) {
    coordinates_.resize(first);
    return false;
  }
  candidates_.push_back({at.step, chain, chance, first, log_jacobian});
  return true;
}

// Takes a position through a step whose proposal has been filtered. Returns whether every block accepted it.
bool Lookahead::pass_step(std::size_t chain, Position& at) {
  const MetropolisChains::Step& step = planned_[at.step++].step;
  const ChainPoint proposed = chains_.point_in(step.proposed, step.log_likelihoods, chain);
  bool all = true;
  for (const ParameterBlock& block : chains_.blocks_at(step.level)) {
    const bool accepted =
        chains_.accepts(step, chain, block, {at.coordinates.data(), at.log_priors.data(), at.log_likelihoods.data()});
    all = all && accepted;
    for (std::size_t u = block.first_unit; accepted && u < block.first_unit + block.units; ++u) {
      copy_entry(proposed.coordinates, u, at.coordinates, u, chains_.space().width());
      copy_entry(proposed.log_priors, u, at.log_priors, u, 2);
      at.log_likelihoods[u] = proposed.log_likelihoods[u];
    }
  }
  return all;
}

// Moves `known` on as far as the filtered proposals allow, and adds the chain's candidates from there.
void Lookahead::look_ahead(std::size_t chain, Position& known) {
  while (known.step < planned_.size() && !add_if_unfiltered(chain, known, 1)) pass_step(chain, known);
  if (known.step == planned_.size()) return;
  Position guess = known;
  double chance = rejection_chance(planned_[guess.step++].step);
  while (guess.step < planned_.size() && chance >= least_chance) {
    const MetropolisChains::Step& step = planned_[guess.step].step;
    if (add_if_unfiltered(chain, guess, chance)) {
      chance *= rejection_chance(step);
      ++guess.step;
    } else if (pass_step(chain, guess) && is_fixed(step)) {
      chance += agreement * (1 - chance);
    }
  }
}

void Lookahead::keep_likeliest() {
  std::ranges::stable_sort(candidates_, std::greater(), &Candidate::chance);
  const auto sure = static_cast<std::size_t>(
      std::ranges::count_if(candidates_, [](const Candidate& candidate) { return candidate.chance >= high_chance; }));
  const std::size_t capacity = std::max<std::size_t>(filters_.capacity() / chains_.space().units(), 1);
  candidates_.resize(std::min(candidates_.size(), (sure + capacity - 1) / capacity * capacity));
}

void Lookahead::filter_candidates() {
  const std::size_t units = chains_.space().units(), size = units * chains_.space().width();
  const std::size_t path_size = filters_.path_size();
  Points points;
  std::vector<std::uint64_t> streams;
  for (const Candidate& candidate : candidates_) {
    std::copy_n(&coordinates_[candidate.first], size, std::back_inserter(points.coordinates));
    const std::uint64_t first = first_stream(planned_[candidate.step].step.round) + candidate.chain * units;
    for (std::size_t u = 0; u < units; ++u) streams.push_back(first + u);
  }
  chains_.fill(points);
  Flags skip(streams.size());
  for (std::size_t k = 0; k < candidates_.size(); ++k) {
    chains_.flag_ruled_out(planned_[candidates_[k].step].step.level, &points.log_priors[2 * k * units],
                           &skip[k * units]);
  }
  const PointFilters::Estimates estimates = filters_.estimate(points.parameters, streams, skip);
  for (std::size_t k = 0; k < candidates_.size(); ++k) {
    const std::size_t chain = candidates_[k].chain;
    PlannedStep& planned = planned_[candidates_[k].step];
    Points& proposed = planned.step.proposed;
    planned.filtered[chain] = 1;
    planned.step.log_jacobians[chain] = candidates_[k].log_jacobian;
    copy_entry(points.coordinates.data(), k, proposed.coordinates, chain, size);
    copy_entry(points.parameters.data(), k, proposed.parameters, chain, units * chains_.space().parameters());
    copy_entry(points.log_priors.data(), k, proposed.log_priors, chain, 2 * units);
    copy_entry(estimates.log_likelihoods.data(), k, planned.step.log_likelihoods, chain, units);
    copy_entry(estimates.paths.data(), k, planned.paths, chain, path_size);
    planned.failures.erase(planned.failures.lower_bound(chain * units),
                           planned.failures.lower_bound((chain + 1) * units));
  }
  for (const auto& [cell, description] : estimates.failures) {
    const Candidate& candidate = candidates_[cell / units];
    planned_[candidate.step].failures[candidate.chain * units + cell % units] = description;
  }
  candidates_.clear(), coordinates_.clear();
}

void Lookahead::plan(std::vector<MetropolisChains::Step> steps) {
  const std::size_t chains = chains_.count(), units = chains_.space().units();
  planned_.clear(), taken_ = 0;
  for (MetropolisChains::Step& step : steps) {
    planned_.push_back({std::move(step), Flags(chains), std::vector<double>(chains * filters_.path_size())});
  }
  std::vector<Position> known;
  for (std::size_t c = 0; c < chains; ++c) {
    const ChainPoint point = chains_.point(c);
    Position& at = known.emplace_back(Position{0,
                                               {point.coordinates, point.coordinates + units * chains_.space().width()},
                                               {point.log_priors, point.log_priors + 2 * units},
                                               {point.log_likelihoods, point.log_likelihoods + units}});
    for (; at.step < planned_.size(); ++at.step) {
      if (at.step == 0 || is_fixed(planned_[at.step].step)) add_if_unfiltered(c, at, 1);
    }
    at.step = 0;
  }
  while (!candidates_.empty()) {
    filter_candidates();
    for (std::size_t c = 0; c < chains; ++c) look_ahead(c, known[c]);
    keep_likeliest();
  }
}

const MetropolisChains::Step& Lookahead::take_step(std::vector<double>& paths) {
  const PlannedStep& planned = planned_[taken_++];
  if (!planned.failures.empty()) filters_.failures.remote = chains_.remote_cells(planned.step);
  for (const auto& [cell, description] : planned.failures) filters_.failures.add(cell, description);
  filters_.failures.remote.clear();
  const Flags& accepted = chains_.finish_step(planned.step);
  for (std::size_t c = 0; !planned.paths.empty() && c < accepted.size(); ++c) {
    if (accepted[c] != 0) copy_entry(planned.paths.data(), c, paths, c, filters_.path_size());
  }
  return planned.step;
}

}  // namespace shoal::fit
