#include "algorithm/mcmc/starting_population.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "algorithm/common/indices.hpp"
#include "support/option_name.hpp"

namespace shoal::fit {
namespace {

constexpr std::uint32_t first_population_round = 3U << 30;  // The chains never reach it.
constexpr std::size_t most_prior_draws = 4000;
constexpr double population_ess = 0.5;  // Each rise in power brings the ESS down to this share of the members.
// The powers at which the later stages begin. At the second, the members are near enough to the posterior to choose
// its filter.
constexpr double middle_power = 0.01, late_power = 0.2;
// At each power the members move until they have travelled this share of the distance between independent draws.
constexpr double wanted_travel = 0.9;
// With many parameters or units that would take too long. The moves at each power are then cut to one, and in the end
// the power goes straight to 1. The warm-up goes on for longer if the chains have not arrived.
constexpr std::size_t most_moves_at_a_power = 6, unhurried_sweeps = 150, most_powers = 150, most_settling = 8;

// Passes on the filters' estimates, but not their paths, which only the chains keep.
class WithoutPaths final : public BatchLikelihood {
 public:
  explicit WithoutPaths(PointFilters& filters) : filters_(filters) {}

  std::vector<double> log_likelihoods(const std::vector<double>& parameters, const Flags& skip,
                                      std::uint32_t round) override {
    return filters_.log_likelihoods(parameters, skip, round);
  }

 private:
  PointFilters& filters_;
};

}  // namespace

void refuse_starts(const FailedFilters& failures, std::size_t tried, std::size_t particles) {
  if (!failures.first.empty()) throw Error("no start could be filtered: " + failures.first);
  throw Error(
      fmt::format("all weights vanished at each of {} starts: give a better one with {}, or use more than {} particles",
                  tried, option_name("set"), particles));
}

StartingPopulation::StartingPopulation(ParameterSpace& space, std::size_t size, PointFilters& filters)
    : filters_(filters), members_(space, size), resampler_(space.seed()) {
  members_.round = first_population_round;
}

std::vector<double> StartingPopulation::log_likelihoods() const {
  std::vector<double> totals;
  for (std::size_t m = 0; m < members_.count(); ++m) {
    const double* own = members_.point(m).log_likelihoods;
    totals.push_back(std::accumulate(own, own + members_.space().units(), 0.0));
  }
  return totals;
}

// Under a vague prior most sweeps are early ones, where the noise of a filter hardly matters. A twisted filter that
// serves for those has little enough noise for the middle ones too.
void StartingPopulation::begin_stage(Stage stage) {
  stage_ = stage;
  if (stage == Stage::Middle && filters_.method() == FilterMethod::Twisted) return;
  const std::size_t member = descending_order(log_likelihoods())[stage == Stage::Early ? 0 : members_.count() / 4];
  const double power = stage == Stage::Early ? 0 : stage == Stage::Middle ? late_power : 1;
  WithoutPaths likelihood(filters_);
  if (filters_.choose(members_.parameters_of(member), stage != Stage::Late, power)) members_.refresh(likelihood);
}

void StartingPopulation::draw() {
  WithoutPaths likelihood(filters_);
  members_.power = 1;
  const std::size_t count = members_.count(), attempts = most_prior_draws / count + 1;
  const auto draw = [&] { return members_.space().draw_for_each_unit(count, members_.round); };
  if (members_.find_starts(likelihood, draw, count - count / 4, attempts).empty()) {
    refuse_starts(filters_.failures, attempts * count, filters_.particles());
  }
  begin_stage(Stage::Early);
  powers_ = moves_left_ = settling_ = 0;
}

void StartingPopulation::raise_power() {
  const TemperedWeights equal(std::vector<double>(members_.count()), powers_ == 0 ? 0 : members_.power);
  const TemperedWeights weights = equal.raised(log_likelihoods(), ++powers_ < most_powers ? population_ess : 0);
  members_.power = weights.power;
  members_.copy(resampler_.parents(weights, members_.round++));
  for (ParameterBlock& block : members_.blocks) {
    block.proposal.fit(members_.coordinates_of(block));
    block.statistics = {};
  }
  moves_left_ = sweeps_ < unhurried_sweeps || weights.power == 1 ? most_moves_at_a_power : 1;
  distance_ = 0;
  if (weights.power == 1) ++settling_, variances_ = variances();
}

void StartingPopulation::move() {
  WithoutPaths likelihood(filters_);
  double least = INFINITY;
  for (const MetropolisChains::Level level : members_.levels()) {
    const std::span<ParameterBlock> blocks = members_.blocks_at(level);
    const bool walks = !blocks.front().proposal.allows_independence() || sweeps_ >= unhurried_sweeps;
    const Move move = walks ? Move::RandomWalk : next_move(blocks);
    members_.update(likelihood, filters_.failures, level, move);
    double distance = 0;
    for (ParameterBlock& block : blocks) {
      distance += block.latest.mean_distance() / static_cast<double>(2 * block.proposal.size() * blocks.size());
      if (move == Move::RandomWalk) block.proposal.rescale(block.latest, members_.power * members_.power);
    }
    if (level != MetropolisChains::Level::Carrying) least = std::min(least, distance);
  }
  distance_ += least;
  moves_left_ = distance_ < wanted_travel ? moves_left_ - 1 : 0;
}

std::vector<double> StartingPopulation::variances() const {
  std::vector<double> all;
  for (const ParameterBlock& block : members_.blocks) {
    const DistinctPoints points(members_.coordinates_of(block), block.proposal.size());
    const MeanCovariance moments = points.moments(points.weights);
    for (std::size_t k = 0; k < points.size; ++k) {
      all.push_back(points.count_values(k) > 1 ? moments.covariance[k * points.size + k] : 0);
    }
  }
  return all;
}

// Where the moves fail, as in the wide end of a vague prior, resampling leaves copies of only a few members. They have
// not settled while they are still spreading out from those.
bool StartingPopulation::has_settled() const {
  constexpr double most_growth = 2.5;
  const auto is_steady = [](double before, double now) { return now > 0 && now < most_growth * before; };
  return settling_ >= most_settling || std::ranges::equal(variances_, variances(), is_steady);
}

void StartingPopulation::advance() {
  ++sweeps_;
  if (stage_ == Stage::Undrawn) return draw();
  if (moves_left_ == 0) raise_power();
  const Stage due = members_.power >= late_power     ? Stage::Late
                    : members_.power >= middle_power ? Stage::Middle
                                                     : Stage::Early;
  if (due > stage_) begin_stage(due);
  move();
  if (moves_left_ == 0 && members_.power == 1 && has_settled()) stage_ = Stage::Done;
}

// Resampling keeps relatives side by side, so evenly spaced members are the least likely to be copies of one.
std::vector<double> StartingPopulation::pick(std::size_t count, std::size_t turn) const {
  const std::size_t size = members_.count(), each = members_.points.coordinates.size() / size;
  std::vector<double> coordinates;
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t member = ((2 * k + 1) * size / (2 * count) + turn) % size;
    std::copy_n(members_.point(member).coordinates, each, std::back_inserter(coordinates));
  }
  return coordinates;
}

void StartingPopulation::serialize(Archive& archive) {
  archive.record("StartingPopulation")
      .field("members", members_)
      .field("power", members_.power)
      .field("stage", stage_)
      .field("sweeps", sweeps_)
      .field("powers", powers_)
      .field("moves_left", moves_left_)
      .field("settling", settling_)
      .field("variances", variances_)
      .field("distance", distance_);
}

}  // namespace shoal::fit
