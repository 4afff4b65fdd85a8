#include "algorithm/upgrade/checks_0_1.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <shoal/model/model_trace.hpp>
#include <shoal/support/digest.hpp>

#include "algorithm/common/angles.hpp"
#include "algorithm/common/batch_control.hpp"
#include "algorithm/common/pooled_likelihood.hpp"

namespace shoal {
namespace {

constexpr std::size_t check_replicates = 24, most_checked_points = 64;
// The filters of one check take at most about this many particle-steps, unless that leaves them too few particles.
constexpr double most_checked_steps = 2e8, least_checked_particles = 500;
// Refusing a good checkpoint would lose its run, so the checks are lenient. A value is far from its fresh estimates
// only at `far_in_sds`. A series fails if `far_share` of its values are far, or if it is long and most are nearly far.
constexpr double far_in_sds = 7, far_share = 0.1, nearly_far_in_sds = 5, long_series = 8;

// Fresh estimates of one saved value.
struct Replicates {
  void add(double value) { values.push_back(value); }
  double mean() const { return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size()); }
  double variance() const { return sample_variance(values); }
  // How far `saved` is from the mean, in sds, taking the sd to be at least `least`. NaN if nothing can be said.
  double distance(double saved, double least) const {
    return (saved - mean()) / std::max(std::sqrt(variance()), least);
  }
  // A saved log-likelihood may have had more particles, or been accepted for being high. Either raises it, by up to
  // about the variance (Pitt, Silva, Giordani and Kohn 2012).
  double log_distance(double saved, double least) const {
    return distance(saved - std::clamp(saved - mean(), 0.0, 1.5 * variance()), least);
  }

  std::vector<double> values;
};

// How much rounding, or another version's ODE solver, may change a log density.
double slack_of(double value, Precision precision) {
  return precision == Precision::Single ? 2e-2 + 1e-4 * std::abs(value) : 1e-3 + 3e-6 * std::abs(value);
}

// The place of the largest distance, if the series fails by the rule above.
std::optional<std::size_t> farthest_of(std::vector<double> distances) {
  for (double& distance : distances) distance = std::isfinite(distance) ? std::abs(distance) : 0;
  const auto count = static_cast<double>(distances.size());
  const auto beyond = [&](double sds) {
    return static_cast<double>(std::ranges::count_if(distances, [&](double distance) { return distance > sds; }));
  };
  const bool most_are_near = count < long_series || beyond(nearly_far_in_sds) <= count / 2;
  if (beyond(far_in_sds) < std::max(1.0, far_share * count) && most_are_near) return std::nullopt;
  return std::ranges::max_element(distances) - distances.begin();
}

// The places of at most `most` points, evenly spread. Copies of a point share one estimate, and so count once.
std::vector<std::size_t> distinct_points(std::span<const double> saved, std::size_t most) {
  std::vector<std::size_t> all, chosen;
  std::set<double> seen;
  for (std::size_t p = 0; p < saved.size(); ++p) {
    if (std::isfinite(saved[p]) && seen.insert(saved[p]).second) all.push_back(p);
  }
  const std::size_t count = std::min(most, all.size());
  for (std::size_t k = 0; k < count; ++k) chosen.push_back(all[k * all.size() / count]);
  return chosen;
}

}  // namespace

std::optional<ChecksOf01> ChecksOf01::of(const Checkpoint& checkpoint) {
  if (!checkpoint.saved_version().starts_with("0.1.")) return std::nullopt;
  return ChecksOf01(checkpoint.path());
}

void ChecksOf01::refuse(const std::string& what, double saved, double now) const {
  throw InputError(fmt::format(
      "the checkpoint {} is from a run with a different model, prior, options or data: it holds {} of {:.8g}, where "
      "this run finds {:.8g}. If they are the same, shoal 0.1 computed this model wrongly (see the changelog), so "
      "start again",
      path_, what, saved, now));
}

void ChecksOf01::priors(fit::ParameterSpace& space, const fit::Points& points) const {
  fit::Points now = {points.coordinates};
  space.fill_from_coordinates(now);
  exactly("a parameter", points.parameters, now.parameters);
  exactly("a log prior", points.log_priors, now.log_priors);
}

void ChecksOf01::exactly(const char* what, std::span<const double> saved, std::span<const double> now) const {
  for (std::size_t k = 0; k < std::min(saved.size(), now.size()); ++k) {
    if (std::isfinite(saved[k]) && !(std::abs(saved[k] - now[k]) <= 1e-7 * (1 + std::abs(saved[k])))) {
      refuse(what, saved[k], now[k]);
    }
  }
}

void ChecksOf01::densities(const char* what, std::span<const double> saved, std::span<const double> now,
                           Precision precision) const {
  std::vector<double> distances;
  for (std::size_t k = 0; k < saved.size(); ++k) {
    const double gap = std::isfinite(now[k]) ? saved[k] - now[k] : 1 + std::abs(saved[k]);
    distances.push_back(far_in_sds * gap / slack_of(saved[k], precision));
  }
  if (const auto k = farthest_of(distances)) refuse(what, saved[*k], now[*k]);
}

void ChecksOf01::particles(const StaticTarget& target, const Sampler& sampler, std::size_t first_row, std::size_t rows,
                           bool in_batches) const {
  const std::size_t taken = first_row + rows, all = target.model().rows().count;
  if (in_batches ? taken > all : taken != all)
    refuse("a count of rows", static_cast<double>(taken), static_cast<double>(all));
  const std::size_t size = target.size(), count = std::min(sampler.options().particles, most_checked_points);
  const std::vector<double> head = sampler.population().head(count);
  std::vector<double> coordinates, found;
  for (std::size_t i = 0; i < count * size; ++i) coordinates.push_back(head[i % size * count + i / size]);
  const auto evaluate = [&](const Vector& at) {
    const Transform::Point point = target.transform().constrain(at);
    ModelTrace model(target.model(), point.parameters);
    const auto first = static_cast<double>(first_row);
    return Vector{point.log_prior + point.log_jacobian + (first_row > 0 ? model.log_likelihood(0, first) : 0),
                  rows == all ? model.log_likelihood() : model.log_likelihood(first, static_cast<double>(rows))};
  };
  fit::HostFunction map(size, 2, evaluate, 0, fit::HostFunction::Purpose::Constrain);
  map.run(count, coordinates);
  const Precision precision = sampler.options().run.precision;
  map.read(0, 1, found);
  const std::span priors = std::span(head).subspan(target.prior_column() * count, count);
  if (precision == Precision::Double && first_row == 0) exactly("a log prior", priors, found);
  densities("a log prior", priors, found, precision);
  map.read(1, 1, found);
  densities("a log-likelihood", std::span(head).subspan(target.likelihood_column() * count, count), found, precision);
}

void ChecksOf01::likelihoods(const BatchFilter& like, std::span<const double> parameters, std::span<const double> saved,
                             std::size_t rows, std::span<const double> increments) const {
  const SamplerOptions& options = like.sampler().options();
  const std::size_t units = like.model().rows().units.size(), width = like.model().outline().parameters.size();
  const auto steps = static_cast<double>(check_replicates * units * std::max<std::size_t>(rows, 1));
  const auto affordable = static_cast<std::size_t>(std::max(least_checked_particles, most_checked_steps / steps));
  const std::size_t particles = std::min(options.particles, affordable);
  const std::vector<std::size_t> points = distinct_points(saved, std::min(affordable / particles, most_checked_points));
  if (points.empty() || rows == 0) return;

  std::vector<double> values;
  for (const std::size_t p : points) {
    const std::span own = parameters.subspan(p * units * width, units * width);
    values.insert(values.end(), own.begin(), own.end());
  }
  RunOptions run = options.run;
  run.backend = like.sampler().backend();
  run.seed = ~run.seed.value_or(0);
  BatchFilter batch(like.model(),
                    {.particles = particles,
                     .filters = points.size() * units,
                     .method = like.method(),
                     .resampler = options.resampler,
                     .threshold = options.threshold},
                    run);
  batch.set_parameters(values);
  std::vector<Replicates> totals(points.size()), by_row(increments.size());
  for (std::uint32_t r = 0; r < check_replicates; ++r) {
    batch.restart(first_stream(r));
    try {
      const Records records = batch.advance(rows, !increments.empty());
      for (std::size_t k = 0, length = by_row.size() / units; k < by_row.size(); ++k) {
        by_row[k].add(k % length < rows ? records.at(k % length, k / length).increment : NAN);
      }
    } catch (const ParticleError&) {
      continue;  // A fit takes a failed check for a likelihood of 0, so it proves nothing.
    }
    const std::vector<double> cells = batch.log_likelihoods();
    for (std::size_t k = 0; k < points.size(); ++k)
      totals[k].add(std::reduce(&cells[k * units], &cells[k * units] + units));
  }
  if (totals.front().values.size() < check_replicates / 2) return;

  std::vector<double> distances;
  double shift = 0;
  std::size_t impossible = 0;
  for (std::size_t k = 0; k < points.size(); ++k) {
    const double value = saved[points[k]];
    distances.push_back(totals[k].log_distance(value, slack_of(value, run.precision)));
    if (std::isfinite(distances[k])) shift += std::clamp(distances[k], -far_in_sds, far_in_sds);
    impossible += std::ranges::max(totals[k].values) == -INFINITY ? 1 : 0;
  }
  std::optional<std::size_t> far = farthest_of(distances);
  // Many estimates that are all a little too high, or too low, say as much as one that is far out.
  if (!far && std::abs(shift) > far_in_sds * std::sqrt(static_cast<double>(points.size()))) far = 0;
  if (!far && impossible == points.size() && particles == options.particles) far = 0;
  if (far) refuse("a log-likelihood", saved[points[*far]], totals[*far].mean());

  distances.clear();
  for (std::size_t row = 0; row < by_row.size(); ++row) {
    distances.push_back(by_row[row].log_distance(increments[row], slack_of(increments[row], run.precision)));
  }
  if (const auto row = farthest_of(distances)) refuse("a row's log-likelihood", increments[*row], by_row[*row].mean());
}

void ChecksOf01::cell_likelihoods(const BatchFilter& like, std::span<const double> parameters,
                                  std::span<const double> by_cell, std::size_t rows,
                                  std::span<const double> increments) const {
  const std::size_t units = like.model().rows().units.size();
  std::vector<double> totals(by_cell.size() / units);
  for (std::size_t cell = 0; cell < by_cell.size(); ++cell) totals[cell / units] += by_cell[cell];
  likelihoods(like, parameters, totals, rows, increments);
}

void ChecksOf01::filters(const BatchFilter& batch, std::span<const double> increments) const {
  cell_likelihoods(batch, batch.sampler().filter_inputs(), batch.log_likelihoods(), batch.rows_done(), increments);
}

void ChecksOf01::draws(const BatchFilter& like, fit::ParameterSpace& space, std::span<const double> draws) const {
  const std::size_t width = space.reported().size() + 1, units = space.units(), all = draws.size() / width;
  const std::size_t count = std::min(all, 2 * most_checked_points);
  if (count == 0) return;
  std::vector<double> cells, totals;
  for (std::size_t k = 0; k < count; ++k) {
    const double* draw = &draws[k * all / count * width];
    const std::size_t first = cells.size();
    for (std::size_t u = 0; u < units; ++u) {
      cells.insert(cells.end(), space.estimation().values.begin(), space.estimation().values.end());
    }
    for (std::size_t i = 0; i + 1 < width; ++i) {
      const std::size_t place = space.reported()[i].place;
      const std::size_t copies = space.is_per_unit(place % space.parameters()) ? 1 : units;
      for (std::size_t u = 0; u < copies; ++u) cells[first + place + u * space.parameters()] = draw[i];
    }
    totals.push_back(draw[width - 1]);
  }
  fit::Points points;
  try {
    points.coordinates = space.unconstrain(cells);
  } catch (const InputError&) {
    return;  // A draw was rounded to the edge of its support.
  }
  space.fill_from_coordinates(points);
  for (std::size_t cell = 0; cell < count * units; ++cell) {
    totals[cell / units] -= points.log_priors[2 * cell + 1] + (cell % units == 0 ? points.log_priors[2 * cell] : 0);
  }
  // Within a few roundings of a bound, a parameter no longer determines its coordinate, nor therefore its log prior.
  constexpr double near_a_bound = 20;
  for (std::size_t k = 0; k < points.coordinates.size(); ++k) {
    if (space.coordinate(k % space.width()).identity || std::abs(points.coordinates[k]) < near_a_bound) continue;
    totals[k / space.width() / units] = NAN;
  }
  likelihoods(like, cells, totals, space.model().rows().count);
}

void ChecksOf01::moments(const BoundModel& model, const EstimateList& saved, std::size_t count,
                         const std::function<EstimateList(std::uint64_t)>& simulate) const {
  std::vector<EstimateList> runs;
  for (std::uint64_t r = 0; r < check_replicates; ++r) {
    try {
      runs.push_back(simulate(digest_of(saved.front().name, r)));
    } catch (const ParticleError&) {
      continue;  // The saved run may not have met this rare failure yet.
    }
  }
  if (runs.size() < check_replicates / 2) return;
  const double root = std::sqrt(static_cast<double>(std::min(count, most_paths)));
  const Angles angles(model, model.can(Capability::Simulation));
  for (std::size_t k = 0; k < saved.size(); ++k) {
    const Estimates& own = saved[k];
    if (angles[own.name]) continue;  // 0.1 gave an angle plain moments, and not circular ones.
    std::vector<Replicates> means(own.mean.size()), log_sds(own.mean.size());
    std::vector<double> of_means, of_sds;
    for (std::size_t row = 0; row < own.mean.size(); ++row) {
      for (const EstimateList& run : runs) means[row].add(run[k].mean[row]), log_sds[row].add(std::log(run[k].sd[row]));
      const double rounding = 1e-4 * std::abs(own.mean[row]) + 1e-8;
      of_means.push_back(means[row].distance(own.mean[row], own.sd[row] / root + rounding));
      // The sd of a heavy tail grows with the number of paths.
      const bool comparable = count <= most_paths && own.sd[row] > rounding;
      of_sds.push_back(comparable ? log_sds[row].distance(std::log(own.sd[row]), std::sqrt(0.5) / root) : 0);
    }
    if (const auto row = farthest_of(of_means))
      refuse("for " + own.name + " a mean", own.mean[*row], means[*row].mean());
    if (const auto row = farthest_of(of_sds)) {
      refuse("for " + own.name + " an sd", own.sd[*row], std::exp(log_sds[*row].mean()));
    }
  }
}

}  // namespace shoal
