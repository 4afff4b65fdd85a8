// check(): predicts each row, and places its observations among the predictions.

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <shoal/algorithm/check/check.hpp>
#include <shoal/algorithm/smooth/smooth.hpp>
#include <shoal/engine/run_driver.hpp>

#include "algorithm/approximate/advice.hpp"
#include "algorithm/check/pit_tests.hpp"
#include "algorithm/check/row_predictor.hpp"
#include "algorithm/common/angles.hpp"
#include "algorithm/common/batch_control.hpp"
#include "algorithm/common/input_checks.hpp"
#include "algorithm/common/picks.hpp"
#include "algorithm/common/rounding_check.hpp"
#include "algorithm/common/row_outputs.hpp"
#include "algorithm/filter/filter_errors.hpp"
#include "algorithm/fit/parameter_draws.hpp"
#include "compiler/philox.hpp"
#include "model/declared_columns.hpp"
#include "support/lists.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace {

// These random streams are apart from those of the filters, which count up from 0.
constexpr std::uint64_t one_step_stream = max_filters, predictive_stream = max_filters + 1,
                        pit_stream = max_filters + 2;
constexpr std::size_t particles_of_lone_check = 10'000, particles_of_each_check = 1000, most_predictions = 10'000'000;

class Checker {
 public:
  Checker(const SeriesAtDraws& series, const CheckOptions& options, RunDriver& driver, CheckResult& result)
      : series_(series),
        model_(series.model),
        options_(options),
        driver_(driver),
        result_(result),
        rows_(model_.rows().count),
        angles_(model_, model_.can(Capability::Simulation)),
        uniforms_(stream_key(driver.seed(), pit_stream), {}) {
    result.log_likelihoods.assign(rows_, NAN);
    const std::vector<double> blank(rows_, NAN);
    for (auto& [name, values] : observed_columns(model_)) {
      result.streams.push_back({.name = name, .observed = std::move(values), .log_likelihoods = blank, .pit = blank});
    }
  }

  RunInfo check_static() {
    // Each draw counts equally often, so that the log-likelihoods have no error from resampling.
    const std::size_t used = result_.draws = series_.draws.sample_size(options_.predictions);
    const std::size_t cases = options_.predictions / used * used;
    RowPredictor predictor(model_, cases, series_.draws.values(series_.draws.sample(cases, driver_.seed())), false,
                           driver_.options(), predictive_stream);
    find_separable_streams(predictor);
    for (std::size_t row = 0; row < rows_; ++row) {
      result_.log_likelihoods[row] = log_mean_exp(predictor.log_likelihoods(row));
      assess(predictor, row, result_.predictive);
      driver_.report({"rows", row + 1, rows_}), driver_.throw_if_stopped();
    }
    return predictor.info();
  }

  // Each row is predicted from a resample of the filters' particles, before they take that row in.
  RunInfo check_one_step() {
    refuse_twisted(options_.method, "a check");
    const std::size_t filters = result_.draws = series_.draws.sample_size(options_.replicates);
    const std::size_t each = (options_.predictions - 1) / filters + 1;
    FilterDesign design = design_of(options_, filters, particles(filters));
    design.draws = true;
    BatchFilter batch(model_, design, driver_.options());
    warn_of_approximation(result_.warnings, model_.outline(), design);
    const std::vector<std::size_t> used = series_.draws.sample(filters, driver_.seed());
    batch.set_parameters(series_.draws.values(used));
    std::vector<std::size_t> by_case;
    for (const std::size_t draw : used) by_case.insert(by_case.end(), each, draw);
    RowPredictor predictor(model_, by_case.size(), series_.draws.values(by_case), true, driver_.options(),
                           one_step_stream);
    if (is_approximate(batch.method())) predictor.score_units_together();
    find_separable_streams(predictor);

    std::vector<double> ess;
    for (std::size_t row = 0; row < rows_ && !collapsed_; ++row) {
      if (row > 0) take_states(batch, predictor, row);
      predictor.move_to(row);
      const Records records = batch.advance(1);
      std::vector<double> increments(filters);
      ess.push_back(0);
      for (std::size_t f = 0; f < filters; ++f) {
        increments[f] = records.at(0, f).increment;
        ess.back() += records.at(0, f).ess / static_cast<double>(filters);
      }
      result_.log_likelihoods[row] = log_mean_exp(increments);
      assess(predictor, row, result_.one_step);
      if (std::ranges::count(increments, -INFINITY) > 0) note_collapse(row);
      driver_.report({"rows", row + 1, rows_}), driver_.throw_if_stopped();
    }
    if (!collapsed_) check_rounding(model_, batch.sampler());
    if (const WeightDiagnosis weights(ess, {}, {}, design.particles); !collapsed_ && !weights.low_ess_rows.empty()) {
      result_.warnings.push_back(
          low_ess_warning(design.particles, weights.low_ess_rows, {result_.times, result_.dates}));
      point_to_approximations(result_.warnings, model_.outline(), batch.method());
    }
    return batch.sampler().info();
  }

  // New observations are drawn along smoothed paths. Each path is used for several.
  void add_posterior_predictive(const Model& model, const Data& data) {
    constexpr std::size_t paths_of_each_filter = 10;
    const bool has_paths = options_.method != FilterMethod::Block && options_.method != FilterMethod::Ensemble;
    if (collapsed_ || !simulates_ || !has_paths) return;
    SmoothOptions pool = {.particles = particles(options_.replicates),
                          .set = options_.set,
                          .draws = options_.draws,
                          .only = options_.only,
                          .replicates = options_.replicates,
                          .keep = options_.replicates * paths_of_each_filter,
                          .quantiles = {},
                          .method = options_.method,
                          .resampler = options_.resampler,
                          .threshold = options_.threshold,
                          .data = options_.data,
                          .run = driver_.options()};
    const Smoothing smoothed = smooth(model, data, pool);
    const std::size_t cases = std::max(options_.predictions / smoothed.kept, std::size_t{1}) * smoothed.kept;
    const std::size_t width = smoothed.parameters.size();
    std::vector<double> parameters(cases * width), states(cases);
    for (std::size_t i = 0; i < width; ++i) {
      const auto& [name, shared] = smoothed.parameters[i];
      const auto own = std::ranges::find(smoothed.path_parameters, name, &Smoothing::Column::first);
      for (std::size_t c = 0; c < cases; ++c) {
        parameters[c * width + i] = own == smoothed.path_parameters.end() ? shared : own->second[c % smoothed.kept];
      }
    }
    RowPredictor predictor(model_, cases, parameters, false, driver_.options(), predictive_stream);
    for (std::size_t row = 0; row < rows_; ++row) {
      for (std::size_t k = 0; k < model_.outline().states.size(); ++k) {
        for (std::size_t c = 0; c < cases; ++c) states[c] = smoothed.paths[k].second[c % smoothed.kept * rows_ + row];
        predictor.set_state(k, states);
      }
      add_bands(predictor.simulate(row), result_.predictive);
      driver_.throw_if_stopped();
    }
  }

  void conclude() {
    const auto sum_of_present = [](const std::vector<double>& values) {
      return std::accumulate(values.begin(), values.end(), 0.0,
                             [](double sum, double x) { return std::isnan(x) ? sum : sum + x; });
    };
    result_.log_likelihood = sum_of_present(result_.log_likelihoods);
    for (std::size_t i = 0; i < result_.streams.size(); ++i) {
      StreamCheck& stream = result_.streams[i];
      if (separable_[i]) stream.log_likelihood = sum_of_present(stream.log_likelihoods);
      test_pit_values(stream);
    }
    for (Estimates& bands : result_.one_step) {  // A collapse leaves them short.
      bands.mean.resize(rows_, NAN), bands.sd.resize(rows_, NAN);
      for (std::vector<double>& level : bands.quantiles) level.resize(rows_, NAN);
    }
    std::ranges::stable_sort(candidates_, {}, &Candidate::rank);
    candidates_.resize(std::min(candidates_.size(), options_.worst));
    for (const Candidate& candidate : candidates_) result_.worst.push_back(candidate.row);
    if (simulates_) return;
    result_.warnings.push_back(fmt::format("there are no bands or PIT values, since {}",
                                           model_.why_not(Capability::Simulation).value_or("nothing is observed")));
  }

 private:
  // Rows are ranked by their least tail probability, and those beyond every prediction by their distance in sds.
  struct Candidate {
    std::pair<double, double> rank;
    WorstRow row;
  };

  std::size_t particles(std::size_t filters) const {
    return options_.particles != 0 ? options_.particles
           : filters == 1          ? particles_of_lone_check
                                   : particles_of_each_check;
  }

  // A stream has a likelihood of its own if the model accepts rows in which the streams outside its group are missing.
  void find_separable_streams(const RowPredictor& predictor) {
    const Outline& outline = model_.outline();
    separable_.assign(outline.observations.size(), true);
    if (separable_.size() < 2) return;
    const Data rows = detail::as_declared(outline, series_.unit.rows(), series_.data.options.time);
    std::vector<std::string> joined;
    for (const std::vector<std::size_t>& group : predictor.groups()) {
      // One row is enough to try, and has no previous one to lack values. The fullest is the hardest.
      Data alone = rows.select({fullest_row()});
      try {
        for (std::size_t i = 0; i < separable_.size(); ++i) {
          if (!std::ranges::binary_search(group, i))
            alone.add("(missing)", {NAN}).alias(outline.observations[i], "(missing)");
        }
        model_.with_rows(alone, series_.data.options);
      } catch (const InputError&) {
        for (const std::size_t i : group) separable_[i] = false, joined.push_back(outline.observations[i]);
      }
    }
    if (joined.empty()) return;
    result_.warnings.push_back(fmt::format(
        "there is no log-likelihood of {} alone, since the model needs the row's other observations", listed(joined)));
  }

  std::size_t fullest_row() const {
    std::vector<std::size_t> present(rows_);
    for (const StreamCheck& stream : result_.streams) {
      for (std::size_t row = 0; row < rows_; ++row) present[row] += std::isnan(stream.observed[row]) ? 0 : 1;
    }
    return std::ranges::max_element(present) - present.begin();
  }

  void take_states(const BatchFilter& batch, RowPredictor& predictor, std::size_t row) const {
    const Population& population = batch.sampler().population();
    const std::size_t particles = population.shape.particles, cases = predictor.cases();
    std::vector<double> weights = population.read(Population::log_weights);
    for (std::size_t first = 0; first < weights.size(); first += particles) {
      normalise_log_weights(std::span(weights).subspan(first, particles));
    }
    // Systematic resampling gives each filter the same number of picks, so in order they match the cases' parameters.
    std::vector<std::size_t> picks = picked_indices(weights, cases, driver_.seed(), static_cast<std::uint32_t>(row));
    std::ranges::sort(picks);
    std::vector<double> values(cases);
    for (std::size_t k = 0; k < model_.outline().states.size(); ++k) {
      const std::vector<double> all = population.read(k);
      std::ranges::transform(picks, values.begin(), [&](std::size_t pick) { return all[pick]; });
      predictor.set_state(k, values);
    }
  }

  void note_collapse(std::size_t row) {
    collapsed_ = true;
    result_.warnings.push_back(fmt::format(
        "all weights vanished at {}, so the check ends there: no particle of a filter can have given that row's data",
        StepTimes{result_.times, result_.dates}.text({row})));
  }

  void add_bands(const std::vector<std::vector<double>>& predictions, EstimateList& bands) const {
    if (bands.empty()) bands.add(model_.outline().observations, result_.levels.size());
    for (std::size_t i = 0; i < bands.size(); ++i) {
      append(bands[i], summarise_weighted(bands[i].name, predictions[i], {}, result_.levels, angles_[bands[i].name]));
    }
  }

  void score_streams(RowPredictor& predictor, std::size_t row) {
    const auto is_scored = [&](std::size_t i) {
      return separable_[i] && !std::isnan(result_.streams[i].observed[row]);
    };
    for (const std::vector<std::size_t>& group : predictor.groups()) {
      if (std::ranges::none_of(group, is_scored)) continue;
      const std::vector<double> values =
          separable_.size() == 1 ? std::vector{result_.log_likelihoods[row]} : predictor.log_likelihoods_of(group, row);
      for (std::size_t k = 0; k < group.size(); ++k) {
        if (is_scored(group[k])) result_.streams[group[k]].log_likelihoods[row] = values[k];
      }
    }
  }

  // Adds the row's bands, and each stream's log-likelihood and PIT value. The row's own log-likelihood is known.
  void assess(RowPredictor& predictor, std::size_t row, EstimateList& bands) {
    simulates_ = predictor.simulates();
    const double whole = result_.log_likelihoods[row];
    std::vector<std::vector<double>> predictions;
    if (simulates_) add_bands(predictions = predictor.simulate(row), bands);
    score_streams(predictor, row);
    std::optional<Candidate> worst;
    for (std::size_t i = 0; i < result_.streams.size(); ++i) {
      StreamCheck& stream = result_.streams[i];
      const double y = stream.observed[row];
      if (std::isnan(y)) continue;
      if (!simulates_) {
        worst = {{whole, 0}, {.row = row, .log_likelihood = whole}};
        continue;
      }
      // Under the model, the observation's rank among the predictions is uniform, once ties are broken at random.
      const auto below = static_cast<double>(std::ranges::count_if(predictions[i], [&](double x) { return x < y; }));
      const auto equal = static_cast<double>(std::ranges::count(predictions[i], y));
      const auto count = static_cast<double>(predictor.cases());
      stream.pit[row] = (below + uniforms_.uniform() * (equal + 1)) / (count + 1);
      const double mean = bands[i].mean.back(), sd = bands[i].sd.back(), distance = std::abs(y - mean) / sd;
      const std::pair rank(whole == -INFINITY ? -1 : std::min(below + equal, count - below),
                           std::isnan(distance) ? 0 : -distance);
      if (!worst || rank < worst->rank) worst = {rank, {row, stream.name, y, mean, sd, stream.pit[row], whole}};
    }
    if (result_.streams.empty()) worst = {{whole, 0}, {.row = row, .log_likelihood = whole}};
    if (worst) candidates_.push_back(std::move(*worst));
  }

  const SeriesAtDraws& series_;
  const BoundModel& model_;
  const CheckOptions& options_;
  RunDriver& driver_;
  CheckResult& result_;
  std::size_t rows_;
  Angles angles_;
  RandomStream uniforms_;
  std::vector<bool> separable_;  // by stream
  std::vector<Candidate> candidates_;
  bool simulates_ = false, collapsed_ = false;
};

}  // namespace

CheckResult check(const Model& model, const Data& data, const CheckOptions& options) {
  RunDriver driver(options.run);
  check_quantile_levels(options.quantiles);
  check_range("the number of predictions", options.predictions, 2, most_predictions);
  check_range("the number of replicates", options.replicates, 1, max_filters);
  if (data.rows() == 0) throw InputError("a check needs rows of data");
  const SeriesAtDraws series(model, data, options.data, options.draws, options.set, options.only, "a check");
  const BoundModel& bound = series.model;
  bound.require("a check", {Capability::Likelihood});
  CheckResult result = {.is_static = bound.outline().is_static(),
                        .times = bound.rows().times(),
                        .dates = bound.rows().dates,
                        .levels = options.quantiles,
                        .warnings = bound.rows().warnings};
  std::ranges::copy(series.draws.warnings, std::back_inserter(result.warnings));
  Checker checker(series, options, driver, result);
  const RunInfo info = result.is_static ? checker.check_static() : checker.check_one_step();
  if (!result.is_static && options.predictive) checker.add_posterior_predictive(model, data);
  checker.conclude();
  driver.finish(result, info);
  return result;
}

}  // namespace shoal
