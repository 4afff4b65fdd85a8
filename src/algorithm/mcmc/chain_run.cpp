// The course of a run of Markov chains. chain_result.cpp summarises its draws.

#include "algorithm/mcmc/chain_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <shoal/algorithm/filter/panel.hpp>

#include "algorithm/common/genealogy.hpp"
#include "algorithm/common/input_checks.hpp"
#include "support/option_name.hpp"

namespace shoal::fit {
namespace {

constexpr std::size_t most_iterations = 10'000'000;

// The numbers in one kept path.
std::size_t path_size(const ParameterSpace& space) {
  return space.model().rows().count * Genealogy(space.model().outline()).names.size();
}

// The coordinates of `count` points, with the values that are set or are in Estimation::starts, and draws from the
// prior for the rest. A value on a bound, where a maximum may well lie, is moved a little towards the draw that it
// replaces.
std::vector<double> given_starts(ParameterSpace& space, std::size_t count, std::uint32_t round) {
  constexpr double nudge = 1e-4;
  Points drawn = {space.draw(count, round, true)};
  const std::vector<ParameterValues>& starts = space.estimation().starts;
  if (starts.empty()) return drawn.coordinates;
  space.fill_from_coordinates(drawn);
  const std::size_t each = space.units() * space.parameters();
  std::vector<double> coordinates;
  for (std::size_t c = 0; c < count; ++c) {
    const std::span<const double> draw = std::span(drawn.parameters).subspan(c * each, each);
    std::vector<double> point(draw.begin(), draw.end());
    for (const auto& [name, value] : starts[c % starts.size()]) {
      for (std::size_t at = 0; at < each; ++at) {
        const std::string& own = space.model().outline().parameters[at % space.parameters()].name;
        if (name == own || name == unit_name(own, space.model().rows().units[at / space.parameters()]))
          point[at] = value;
      }
    }
    try {
      std::ranges::copy(space.unconstrain(point), std::back_inserter(coordinates));
    } catch (const InputError&) {
      for (std::size_t at = 0; at < each; ++at) point[at] = std::lerp(point[at], draw[at], nudge);
      std::ranges::copy(space.unconstrain(point), std::back_inserter(coordinates));
    }
  }
  return coordinates;
}

// The ends of the pilot runs of version 0.1, which are read and then not needed.
struct PilotsOf01 {
  void serialize(Archive& archive) {
    std::vector<double> values;
    archive.record("Pilots").field("ends", values).field("heights", values);
  }
};

}  // namespace

std::size_t ChainPlan::population() const {
  constexpr std::size_t least = 32, most = 1024;
  return std::max(std::clamp((warmup / 4 + least - 1) / least * least, least, most), chains);
}

void ChainPlan::check(const ParameterSpace& space) const {
  check_range("the number of chains", chains, 1, max_filters / space.units());
  check_range("the thinning", thin, 1, most_iterations);
  check_range("the number of draws", draws, 1, most_iterations / thin);
  check_range("the warm-up", warmup, 0, most_iterations);
  if (keep_paths) require_one_series(space.model(), "keeping paths");
  const double each = static_cast<double>(space.reported().size() + 1 + (keep_paths ? path_size(space) : 0));
  const double numbers = each * static_cast<double>(chains * draws);
  if (numbers <= static_cast<double>(max_kept_numbers)) return;
  throw InputError(fmt::format("the draws would hold {:.0f} numbers, past the limit of {}: keep fewer, with {}",
                               numbers, max_kept_numbers, option_name("thin")));
}

ChainRun::ChainRun(ParameterSpace& space, const ChainPlan& plan, Warmup::Kind kind,
                   const PointFilters::Request& filters, const RunOptions& run)
    : space_(space),
      plan_(plan),
      chains_(space, plan.chains),
      warmup_(chains_, plan.warmup, kind, plan.may_extend),
      filters_(space, filters, run, paths_),
      population_(space, plan.population(), filters_) {}

void ChainRun::start_again() {
  population_.restart();
  started_ = false;
}

// A chain's own filter may lose all its weight at a member's parameters, and the chain then tries another member.
void ChainRun::start(RunDriver& driver) {
  constexpr std::size_t most_attempts = 1000;
  for (; has_population() && !population_.is_done(); driver.completed({"starting sweeps", population_.sweeps()})) {
    population_.advance();
  }
  if (has_population()) warmup_.adopt(population_.members());
  std::size_t turn = 0;
  const auto candidates = [&] {
    return has_population() ? population_.pick(plan_.chains, turn++)
                            : given_starts(space_, plan_.chains, chains_.round);
  };
  const std::vector<std::size_t> sources =
      chains_.find_starts(starting_likelihood(), candidates, plan_.chains, most_attempts);
  if (sources.empty()) refuse_starts(filters_.failures, most_attempts * plan_.chains, sampler().options().particles);
  copy_entries(paths_, sources);
  started_ = true;
  begin();
}

// Takes one iteration after the warm-up, and keeps its draw unless it is thinned out.
void ChainRun::advance() {
  if (iteration_ == plan_.warmup) {
    chains_.clear_counts();
    warmup_failures_ = filters_.failures.count;
  }
  iterate();
  if ((++iteration_ - plan_.warmup) % plan_.thin == 0) record();
}

// Takes one iteration of the warm-up. The end of a window may set iteration_ back.
void ChainRun::adapt() {
  warmup_.begin_iteration();
  iterate();
  const std::optional<std::size_t> after_window = warmup_.end_iteration(iteration_, variance_);
  iteration_ = after_window.value_or(iteration_ + 1);
  if (after_window) end_window();
}

void ChainRun::record() {
  chains_.record(draws_);
  const std::size_t size = plan_.keep_paths ? path_size(space_) : 0;
  for (std::size_t c = 0; size > 0 && c < plan_.chains; ++c) {
    const double* end = paths_.data() + (c + 1) * (paths_.size() / plan_.chains);
    kept_paths_.insert(kept_paths_.end(), end - size, end);
  }
}

void ChainRun::resume(const std::string& command, RunDriver& driver) {
  Checkpoint& checkpoint = driver.checkpoint();
  identify_run(checkpoint, command, space_.model(), identifying_sampler());
  space_.identify(checkpoint);
  if (!space_.estimation().starts.empty())
    checkpoint.identify("chains' starts", fingerprint_of(space_.estimation().starts));
  identify_data(checkpoint, space_.model());
  driver.resume([this](Archive& archive) {
    PilotsOf01 pilots;
    archive.record("ChainRun")
        .field("iteration", iteration_)
        .field("walkers", chains_)
        .field("warmup", warmup_)
        .field("pilots", pilots)
        .field("paths", paths_)
        .field("failures", filters_.failures)
        .field("warmup_failures", warmup_failures_)
        .field("draws", draws_)
        .field("kept_paths", kept_paths_)
        .field("method", [&] { transfer(archive); })
        .optional_field("filters", [&] { filters_.transfer_choice(archive); })
        .optional_field("population", population_)
        .optional_field("started", started_);
  });
  if (const auto checks = ChecksOf01::of(checkpoint)) {
    checks->priors(space_, chains_.points);
    check(*checks);
    // Version 0.1 ranked its starts by density. Chains that have kept no draw yet do better to take new ones.
    started_ = !in_warmup() || (iteration_ > 0 && !has_population());
  }
  if (iteration_ > plan_.iterations()) {
    throw InputError(fmt::format("{} is already past {} draws: ask for at least {}", checkpoint.path(), plan_.draws,
                                 (iteration_ - plan_.warmup + plan_.thin - 1) / plan_.thin));
  }
}

void ChainRun::run(const std::string& command, RunDriver& driver, ChainResult& result) {
  resume(command, driver);
  draws_.reserve(plan_.draws * plan_.chains * (space_.reported().size() + 1));
  if (plan_.keep_paths) kept_paths_.reserve(plan_.draws * plan_.chains * path_size(space_));
  const auto report = [&] {
    driver.completed({"iterations", iteration_ + warmup_.repeated(), plan_.iterations() + warmup_.repeated()});
  };

  for (; !started_ || in_warmup(); report()) {
    if (!started_) start(driver);
    const std::size_t count = in_warmup() ? prepare_iterations(warmup_.unchanged_iterations(iteration_)) : 0;
    for (std::size_t k = 0; k < count; ++k) adapt();
  }
  const Stopwatch sampling;
  for (; iteration_ < plan_.iterations(); report()) {
    const std::size_t count = prepare_iterations(plan_.iterations() - iteration_);
    for (std::size_t k = 0; k < count; ++k) advance();
  }
  result.sampling_seconds = sampling.seconds();
  driver.save();
  conclude(result, driver.options().threads);
}

}  // namespace shoal::fit
