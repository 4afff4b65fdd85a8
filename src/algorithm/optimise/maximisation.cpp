#include "algorithm/optimise/maximisation.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "algorithm/approximate/advice.hpp"
#include "algorithm/common/input_checks.hpp"
#include "algorithm/common/option_tables.hpp"
#include "algorithm/common/rounding_check.hpp"
#include "algorithm/filter/filter_errors.hpp"
#include "algorithm/fit/fit_settings.hpp"
#include "support/option_name.hpp"

namespace shoal::fit {
namespace {

void check_search_options(const If2Options& options, const ParameterSpace& space) {
  constexpr std::size_t most_passes = 100'000, most_curves = 100;
  if (options.starts != 0) check_range("the number of starts", options.starts, 1, max_filters / space.units());
  check_range("the number of iterations", options.iterations, 0, std::min(most_passes, UINT32_MAX / space.units()));
  check_range("the number of replicates", options.replicates, 2, 10'000);
  check_range("the number of profiles", options.profiles.size(), 0, most_curves);
  if (!(options.cooling > 0 && options.cooling <= 1)) {
    throw InputError(fmt::format("the cooling must be above 0 and at most 1, but it is {}", options.cooling));
  }
  if (!(options.level > 0 && options.level < 1)) {
    throw InputError(fmt::format("an interval's level must be between 0 and 1, but it is {}", options.level));
  }
  for (const auto& [name, sd] : options.perturb) {
    const std::vector<std::size_t> places = space.model().outline().find_parameters(name);
    if (std::ranges::any_of(places, [&](std::size_t place) { return space.estimation().free[place]; })) continue;
    throw InputError(fmt::format("{} cannot be perturbed, since it is not estimated", name));
  }
}

std::string bound_warning(const SearchSpace& space, const ReachedBound& reached) {
  const ParameterSpace::Reported& estimate = space.reported()[reached.estimate];
  const ParameterOutline& parameter = space.model().outline().parameters[estimate.place % space.parameters()];
  const bool is_declared = reached.bound == parameter.lower || reached.bound == parameter.upper;
  const bool from_prior = parameter.has_prior && parameter.kind == Support::Kind::Continuous && !is_declared;
  return fmt::format("the estimate of {} is on a bound: the likelihood does not fall as far as {:.6g}, where {}",
                     estimate.name, reached.bound,
                     from_prior ? "its prior ends. If the maximum may lie beyond, widen the prior; " +
                                      option_name("box") + " gives starts without confining the search"
                                : "its support ends");
}

}  // namespace

void SavedSearches::transfer(Archive::Record& record, const std::string& purpose) {
  if (save_current_) {
    Archive own;
    save_current_(own);
    saved_[begun_ - 1] = own.bytes();
  }
  std::string saved_purpose = purpose;
  record.field("purpose", saved_purpose).field("searches", saved_);
  if (saved_purpose != purpose) saved_.clear();
}

Maximisation::Maximisation(const BoundModel& bound, const If2Options& given, RunDriver& run_driver, If2Result& outcome)
    : options(given),
      driver(run_driver),
      result(outcome),
      space(bound, SearchChoice(bound, options), driver.seed()),
      evaluator(options.replicates, driver),
      profile_searches(driver) {
  check_search_options(options, space);
  for (const ParameterRange& range : options.slices) slices_.emplace_back(range, space, options.slices);
  for (const ParameterRange& range : options.profiles) profiles_.emplace_back(range, space, options.profiles);
  result.estimation = space.estimation();
  result.estimation.settings = settings_of(bound, options.data);
  result.warnings = bound.rows().warnings;
}

FilterSurface& Maximisation::use_filters(const FilterDesign& design, const RunOptions& run) {
  auto surface = std::make_unique<FilterSurface>(space, design, run);
  FilterSurface& filters = *surface;
  result.method = filters.batch.method();
  evaluator.surface = std::move(surface);
  return filters;
}

void Maximisation::identify(const std::string& command, const Sampler& sampler) {
  Checkpoint& checkpoint = driver.checkpoint();
  identify_run(checkpoint, command, space.model(), sampler);
  space.identify(checkpoint);
  identify_data(checkpoint, space.model());
  identify_options(checkpoint, options);
  // Version 0.1 had none of these, so they are named only when they are used.
  if (space.held() != repeated(space.estimation().values, space.units())) {
    checkpoint.identify("values fixed for each unit", fingerprint_of(space.held()));
  }
  if (const auto& starts = space.estimation().starts; !starts.empty())
    checkpoint.identify("starts", fingerprint_of(starts));
  std::string box;
  for (const ParameterRange& range : options.box) box = fingerprint_of(box, range.name, range.from, range.to);
  if (!box.empty()) checkpoint.identify("box of starts", box);
}

// The profiles depend on the estimate and the grids, so their searches are dropped if those may have changed.
void Maximisation::transfer_profiles(Archive::Record& record) {
  std::string purpose = fingerprint_of(options.iterations, options.replicates);
  for (const ParameterGrid& grid : profiles_) purpose = fingerprint_of(purpose, grid.name, grid.values);
  profile_searches.transfer(record, purpose);
}

std::size_t Maximisation::search_count(std::size_t wanted) const {
  constexpr std::size_t usual = 8, most_given = 64;
  if (options.starts != 0) return options.starts;
  return std::max(wanted != 0 ? wanted : usual, std::min(space.estimation().starts.size(), most_given));
}

// The log-likelihood is -infinity if a default lies outside its prior's support.
SearchStarts Maximisation::start_at_defaults() {
  SearchStarts start = {{}, {-INFINITY}};
  try {
    start.cells = space.unconstrain(space.held());
  } catch (const InputError&) {
    return start;
  }
  start.log_likelihoods[0] = point_total(evaluator.surface->at(space.held(), {}), 0, space.units());
  return start;
}

// A start is hopeless if its log-likelihood is hopeless_ratio times the best so far, the defaults' included. Where a
// log-likelihood falls exponentially, as under a log link, a search from there would gain only a factor of e at each
// step.
SearchStarts Maximisation::find_starts(std::size_t count, std::uint32_t set, bool avoids_hopeless) {
  constexpr double hopeless_ratio = 100;
  const std::size_t size = space.units() * space.width();
  // The first draw is at the defaults of any parameters that have no prior, so only the first set takes it.
  const std::size_t skipped = set > 0 ? 1 : 0;
  const auto drawn_at = [&](std::uint32_t tries) {
    const auto round = static_cast<std::uint32_t>(set * ReplicatedLikelihood::most_tries + tries);
    const std::vector<double> cells = space.draw_starts(count + skipped, round);
    return std::vector<double>(cells.begin() + static_cast<std::ptrdiff_t>(skipped * size), cells.end());
  };
  SearchStarts starts = {drawn_at(0), std::vector<double>(count, -INFINITY)};
  SearchStarts best = avoids_hopeless ? start_at_defaults() : SearchStarts{{}, {-INFINITY}};
  double& highest = best.log_likelihoods[0];
  for (std::uint32_t tries = 0; tries < ReplicatedLikelihood::most_tries; ++tries) {
    std::vector<double> drawn = drawn_at(tries);
    const double lowest = -hopeless_ratio * (std::abs(highest) + hopeless_ratio);
    if (highest > -INFINITY) {
      const double reach = std::pow(0.9, tries * tries);
      for (std::size_t at = 0; at < drawn.size(); ++at) drawn[at] = std::lerp(best.cells[at % size], drawn[at], reach);
    }
    std::vector<std::size_t> wanted;
    std::vector<double> cells;
    for (std::size_t s = 0; s < count; ++s) {
      if (starts.log_likelihoods[s] > lowest) continue;
      wanted.push_back(s);
      cells.insert(cells.end(), &drawn[s * size], &drawn[s * size] + size);
    }
    if (wanted.empty()) break;
    const std::vector<double> values = evaluator.surface->at(space.constrained(cells), {tries});
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      const double value = point_total(values, i, space.units());
      if (!(value > starts.log_likelihoods[wanted[i]])) continue;
      starts.log_likelihoods[wanted[i]] = value;
      std::copy_n(&cells[i * size], size, &starts.cells[wanted[i] * size]);
      if (avoids_hopeless && value > highest)
        highest = value, best.cells.assign(&cells[i * size], &cells[i * size] + size);
    }
  }
  return starts;
}

Maximum Maximisation::evaluated(const VectorXd& point) {
  return {point, evaluator(space.constrained(space.cells_of(point))).front()};
}

Maximum Maximisation::compare_ends(const SearchStarts& starts, const std::vector<double>& ends) {
  const std::vector<double> from = space.constrained(starts.cells), to = space.constrained(ends);
  const std::vector<PooledLikelihood> at_ends = evaluator(to);
  result.starts.clear();
  for (std::size_t s = 0; s < at_ends.size(); ++s) {
    result.starts.push_back({space.estimates(from, s), space.estimates(to, s), starts.log_likelihoods[s],
                             at_ends[s].value, at_ends[s].standard_error()});
  }
  Maximum best = evaluated(space.vector_of(ReplicatedLikelihood::best_of(ends, at_ends, at_ends.size())));
  if (best.log_likelihood.value == -INFINITY) {
    const FailedFilters& failures = evaluator.surface->failures;
    throw Error(failures.count > 0 ? "no search ended where the model can be evaluated: " + failures.first
                : evaluator.surface->is_exact()
                    ? "the likelihood is 0 at every start: give a better one with " + option_name("set")
                    : "all weights vanished at the end of every search: give a better start with " +
                          option_name("set") + ", or use more particles");
  }
  if (!space.model().outline().is_static()) check_rounding(space.model(), evaluator.surface->sampler());
  return best;
}

// The best end's Monte Carlo variance is used for every end. The variance at a poor end is large because the fit there
// is poor, and must not make that end count as near the best.
std::vector<std::size_t> Maximisation::searches_near(const PooledLikelihood& best) const {
  const double lowest = best.value - ReplicatedLikelihood::notable_gap - 3 * std::sqrt(2 * best.variance);
  std::vector<std::size_t> near;
  for (std::size_t s = 0; s < result.starts.size(); ++s) {
    if (result.starts[s].log_likelihood > lowest) near.push_back(s);
  }
  return near;
}

void Maximisation::warn_if_alone(std::size_t reached) {
  if (reached > 1 || result.starts.size() < 2) return;
  result.warnings.emplace_back(
      "no second search came near the best one, so there may be a higher maximum: use more starts or iterations");
}

std::vector<ReachedBound> Maximisation::report(const Maximum& maximum) {
  result.log_likelihood = maximum.log_likelihood.value;
  result.standard_error = maximum.log_likelihood.standard_error();
  const std::vector<double> parameters = space.constrained(space.cells_of(maximum.point));
  for (const auto& [name, place] : space.reported()) result.estimates.emplace_back(name, parameters[place]);
  const Outline& outline = space.model().outline();
  warn_of_approximation(result.warnings, outline, {.method = result.method, .block_size = options.block_size});
  const std::size_t other_warnings = result.warnings.size();
  if (maximum.log_likelihood.understates_bias) {
    result.warnings.push_back(understated_error_warning(""));
  } else if (result.standard_error > ReplicatedLikelihood::notable_gap) {
    result.warnings.push_back(
        fmt::format("the log-likelihood has a standard error of {:.2g}: use more particles", result.standard_error));
  }
  if (result.warnings.size() > other_warnings) point_to_approximations(result.warnings, outline, result.method);
  std::vector<ReachedBound> bounds = reached_bounds(space, evaluator, maximum.point, maximum.log_likelihood);
  for (const ReachedBound& reached : bounds) {
    result.on_bounds.push_back(space.reported()[reached.estimate].name);
    result.warnings.push_back(bound_warning(space, reached));
  }
  return bounds;
}

void Maximisation::add_curves(const VectorXd& estimate, std::size_t searches, const ProfileSearch& search) {
  const std::vector<double> parameters = space.constrained(space.cells_of(estimate));
  for (const ParameterGrid& grid : slices_) {
    const std::vector<double> points = grid.along(parameters, space.parameters(), 1);
    result.slices.push_back(grid.curve(evaluator(points), options.level, "slice", result));
  }
  for (std::size_t p = 0; p < profiles_.size(); ++p) {
    const ParameterGrid& grid = profiles_[p];
    std::vector<double> points = grid.along(parameters, space.parameters(), 1);
    if (space.estimation().places() != std::vector{grid.place}) {
      SearchSpace others(space, grid.place);
      const std::vector<double> held = grid.along(space.held(), space.parameters(), searches);
      const std::vector<double> starts = repeated(others.unconstrain(parameters), grid.values.size() * searches);
      points = others.constrained(search(others, p, starts, held), held);
      if (searches > 1) points = ReplicatedLikelihood::best_of(points, evaluator(points), searches);
    }
    result.profiles.push_back(grid.curve(evaluator(points), options.level, "profile", result));
  }
}

void Maximisation::finish() {
  evaluator.surface->failures.warn(result.warnings);
  driver.finish(result, evaluator.surface->sampler().info());
}

}  // namespace shoal::fit
