// The filters count equally. Weights by their likelihoods would remove a bias of order 1 / particles from each row's
// estimates, but on a long series those weights leave only one or two filters.

#include "algorithm/smooth/pooled_paths.hpp"

#include <numeric>

#include "algorithm/common/mix_moments.hpp"
#include "algorithm/common/option_tables.hpp"
#include "algorithm/common/pooled_likelihood.hpp"
#include "algorithm/smooth/smoothing_pass.hpp"

namespace shoal {
namespace {

// The quantiles come from about this many paths, or from fewer if those would hold too many values.
constexpr std::size_t paths_for_quantiles = 4000, most_pooled_values = 1 << 27;
// With a larger sd of the filters' log-likelihoods, their particles are too few for the bias to be taken as small.
constexpr double largest_sd_in_a_pool = 3;

std::size_t paths_from_each_filter(const BoundModel& model, const SmoothOptions& options, std::size_t filters) {
  const std::size_t names = model.outline().states.size() + model.outline().derived.size();
  const std::size_t affordable = most_pooled_values / (filters * names * model.rows().count);
  if (affordable == 0) {
    throw InputError(fmt::format("a path from each of {} filters takes more than {} values: use fewer {}", filters,
                                 most_pooled_values, option_name("replicates")));
  }
  const std::size_t wanted = std::max(options.keep, options.quantiles.empty() ? 1 : paths_for_quantiles);
  return std::min({(wanted - 1) / filters + 1, affordable, options.particles});
}

// What the filters that are done have found.
struct PathPool {
  std::vector<double> log_likelihoods;
  std::vector<double> inverse_ancestors;   // by row, summed over the filters
  EstimateList moments;                    // of the filters' equal mixture
  std::vector<std::vector<double>> paths;  // [variable][filter][path][row]

  void add(const Smoothing& next, const Angles& angles) {
    log_likelihoods.push_back(next.log_likelihood);
    const double share = 1 / static_cast<double>(log_likelihoods.size());
    if (moments.empty()) moments = next.smoothed, paths.resize(moments.size());
    inverse_ancestors.resize(next.ancestors.size());
    for (std::size_t row = 0; row < next.ancestors.size(); ++row) inverse_ancestors[row] += 1 / next.ancestors[row];
    for (std::size_t k = 0; k < moments.size(); ++k) {
      mix_moments(moments[k], next.smoothed[k], share, angles[moments[k].name]);
      paths[k].insert(paths[k].end(), next.paths[k].second.begin(), next.paths[k].second.end());
    }
  }

  void serialize(Archive& archive) {
    archive.record("PathPool")
        .field("log_likelihoods", log_likelihoods)
        .field("inverse_ancestors", inverse_ancestors)
        .field("moments", moments)
        .field("paths", paths);
  }
};

void add_pooled_quantiles(Estimates& estimates, const std::vector<double>& paths, const Smoothing& result,
                          const std::optional<AngleRange>& range) {
  const std::size_t rows = result.times.size();
  estimates.quantiles.assign(result.levels.size(), std::vector<double>(rows));
  std::vector<double> values(paths.size() / rows);
  for (std::size_t row = 0; row < rows && !result.levels.empty(); ++row) {
    for (std::size_t path = 0; path < values.size(); ++path) values[path] = paths[path * rows + row];
    const DrawSummary summary = summarise_weighted(estimates.name, values, {}, result.levels, range);
    for (std::size_t k = 0; k < result.levels.size(); ++k) estimates.quantiles[k][row] = summary.quantiles[k];
  }
}

// Kept path p is from filter p modulo their number, so that the first few are independent.
void keep_pooled_paths(const PathPool& pool, std::size_t each, Smoothing& result) {
  const std::size_t rows = result.times.size(), filters = pool.log_likelihoods.size();
  for (std::size_t k = 0; k < pool.paths.size() && result.kept > 0; ++k) {
    std::vector<double>& kept = result.paths.emplace_back(pool.moments[k].name, 0).second;
    for (std::size_t p = 0; p < result.kept; ++p) {
      const double* path = &pool.paths[k][(p % filters * each + p / filters) * rows];
      kept.insert(kept.end(), path, path + rows);
    }
  }
}

void keep_path_parameters(const ParameterDraws& draws, const std::vector<std::size_t>& used, Smoothing& result) {
  const std::vector<bool> varying = draws.varying();
  for (std::size_t i = 0; i < varying.size() && result.kept > 0; ++i) {
    if (!varying[i]) continue;
    const std::vector<double>& by_draw = draws.column(result.parameters[i].first);
    std::vector<double>& by_path = result.path_parameters.emplace_back(result.parameters[i].first, 0).second;
    for (std::size_t p = 0; p < result.kept; ++p) by_path.push_back(by_draw[used[p % used.size()]]);
  }
}

void conclude_likelihood(const std::vector<double>& log_likelihoods, bool over_draws, Smoothing& result) {
  const double sum = std::accumulate(log_likelihoods.begin(), log_likelihoods.end(), 0.0);
  result.log_likelihood =
      over_draws ? sum / static_cast<double>(log_likelihoods.size()) : log_mean_exp(log_likelihoods);
  const double sd = std::sqrt(sample_variance(log_likelihoods));
  if (over_draws || !(sd > largest_sd_in_a_pool)) return;
  result.warnings.push_back(
      fmt::format("the pooled filters' log-likelihoods have an sd of {:.2g}, so their paths may be biased: use more "
                  "than {} {}",
                  sd, result.particles, option_name("particles")));
}

}  // namespace

void pool_paths(const BoundModel& model, const ParameterDraws& draws, const SmoothOptions& options,
                const std::shared_ptr<const IntegratedStates>& integrated, RunDriver& driver, Smoothing& result) {
  if (result.smoother == Smoother::FixedLag) {
    throw InputError("the fixed-lag smoother gives no paths to pool, so it takes one filter at one set of parameters");
  }
  const std::size_t filters = options.replicates != 0 ? options.replicates : usual_pooled_filters;
  check_range("the number of replicates", filters, 1, max_filters);
  const std::vector<std::size_t> used = draws.sample(filters, driver.seed());

  SmoothOptions own = options;
  own.particles = options.particles != 0 ? options.particles : usual_pooled_particles;
  own.keep = paths_from_each_filter(model, own, filters);
  own.quantiles.clear();
  Smoothing latest = result;
  latest.warnings.clear();
  const Angles angles(model);
  SmoothingPass pass(model, own, driver.options(), angles, integrated, 0, latest);
  own.particles = options.particles;  // If the user did not set them, the pass raises them when its weights vanish.

  PathPool pool;
  SmoothOptions chosen = options;
  chosen.method = latest.method;
  Checkpoint& checkpoint = driver.checkpoint();
  identify_run(checkpoint, "smooth with replicates", model, pass.sampler());
  identify_data(checkpoint, model);
  identify_options(checkpoint.identify("parameters", fingerprint_of(draws.values(used))), chosen);
  driver.resume([&](Archive& archive) {
    archive.record("pooled_paths")
        .field("pool", pool)
        .field("particles", latest.particles)
        .field("smoother", latest.smoother)
        .field("warnings", latest.warnings);
  });
  for (std::size_t f = pool.log_likelihoods.size(); f < filters; ++f) {
    own.set = draws.named_values(used[f]);
    for (pass.restart_in_pool(f); !pass.done(); driver.poll()) pass.advance();
    pool.add(latest, angles);
    driver.completed({"filters", f + 1, filters});
  }
  driver.save();

  result.method = latest.method, result.smoother = latest.smoother, result.particles = latest.particles;
  result.replicates = filters;
  result.kept = std::min(options.keep, filters * own.keep);
  result.smoothed = pool.moments;
  for (std::size_t k = 0; k < result.smoothed.size(); ++k) {
    add_pooled_quantiles(result.smoothed[k], pool.paths[k], result, angles[result.smoothed[k].name]);
  }
  for (const double sum : pool.inverse_ancestors) result.ancestors.push_back(std::pow(filters, 2) / sum);
  keep_pooled_paths(pool, own.keep, result);
  keep_path_parameters(draws, used, result);
  std::ranges::copy(latest.warnings, std::back_inserter(result.warnings));
  conclude_likelihood(pool.log_likelihoods, draws.size() > 1, result);
  driver.finish(result, pass.sampler().info());
}

}  // namespace shoal
