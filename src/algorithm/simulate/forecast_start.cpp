#include "algorithm/simulate/forecast_start.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "algorithm/approximate/advice.hpp"
#include "algorithm/common/batch_control.hpp"
#include "algorithm/common/indices.hpp"
#include "algorithm/common/picks.hpp"
#include "algorithm/common/rounding_check.hpp"
#include "algorithm/filter/filter_errors.hpp"

namespace shoal {
namespace {

double effective_number(std::span<const double> weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  return total * total / std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0);
}

// The weights of all the filters' particles. Those of filter f sum to `shares[f]`.
std::vector<double> particle_weights(const BatchFilter& batch, const std::vector<double>& shares) {
  const Population& population = batch.sampler().population();
  std::vector<double> weights = population.read(Population::log_weights);
  const std::vector<Tally> tallies = population.tallies();
  for (std::size_t f = 0; f < tallies.size(); ++f) {
    if (const std::optional<std::uint32_t> step = tallies[f].collapsed_at) {
      const Rows& rows = batch.model().rows();
      throw Error(fmt::format("all weights vanished at step {} (time {}), so there is no state to forecast from", *step,
                              format_time(rows.row(*step)[RowLayout::to], rows.dates)));
    }
    normalise_log_weights(std::span(weights).subspan(f * population.shape.particles, population.shape.particles),
                          shares[f]);
  }
  return weights;
}

}  // namespace

ForecastStart::ForecastStart(const BoundModel& model, const ForecastDraws& draws, const ForecastOptions& options,
                             std::size_t past, const RunOptions& run)
    : model_(model), draws_(draws), used_(consecutive(draws.weights.size())), shares_(draws.weights), ess_(past, 1) {
  if (draws.has_states) return;
  refuse_twisted(options.method, "a forecast");
  if (used_.size() > max_filtered_draws) {
    used_ = draws.sample(max_filtered_draws, run.seed.value_or(0));
    shares_.assign(max_filtered_draws, 1);
  }
  const std::size_t usual = used_.size() == 1 ? 10'000 : 1'000;
  FilterDesign design = design_of(options, used_.size(), options.particles != 0 ? options.particles : usual);
  design.draws = true;
  batch_.emplace(model, design, run);
  warn_of_approximation(warnings_, model.outline(), design);
  ess_.assign(past, static_cast<double>(particles()));
  const std::vector<double> shared = model.outline().values(options.set);
  std::vector<double> values(used_.size() * shared.size());
  for (std::size_t i = 0; i < shared.size(); ++i) {
    const double* drawn = draws.in_table[i] ? draws.column(model.outline().parameters[i].name).data() : nullptr;
    for (std::size_t f = 0; f < used_.size(); ++f) values[f * shared.size() + i] = drawn ? drawn[used_[f]] : shared[i];
  }
  batch_->set_parameters(values);
}

void ForecastStart::run(RunDriver& driver, PathSimulator& paths) {
  const std::size_t past = ess_.size();
  for (ChunkSizer chunks(static_cast<double>(particles() * used_.size())); batch_ && batch_->rows_done() < past;) {
    filter_rows(chunks.next(past - batch_->rows_done()));
    driver.completed({"filtered rows", batch_->rows_done(), past});
  }
  if (batch_) check_rounding(model_, batch_->sampler(), past);
  start_paths(paths, driver.seed());
  done_ = true;
}

void ForecastStart::filter_rows(std::size_t count) {
  const std::size_t first = batch_->rows_done();
  const Records records = batch_->advance(count);
  for (std::size_t r = 0; r < count; ++r) {
    double& ess = ess_[first + r] = 0;
    for (std::size_t f = 0; f < records.filters; ++f)
      ess += records.at(r, f).ess / static_cast<double>(records.filters);
    if (ess < low_ess(particles())) low_ess_steps_.push_back(first + r);
  }
}

void ForecastStart::start_paths(PathSimulator& paths, std::uint64_t seed) {
  const Outline& outline = model_.outline();
  const std::vector<double> weights = batch_ ? particle_weights(*batch_, shares_) : shares_;
  // A single draw is taken as given, with no Monte Carlo error. Several are a sample, whose size adds to the error.
  if (weights.size() > 1) effective_starts_ = effective_number(shares_.size() > 1 ? shares_ : weights);
  const Picks picks(weights, paths.sampler().options().particles, seed, 1);
  const auto start_from = [&](const std::string& name, std::span<const double> sources) {
    paths.write(name, [&](std::size_t first, std::span<double> values) { picks.take(sources, first, values); });
  };
  for (std::size_t k = 0; k < outline.states.size(); ++k) {
    const std::string& name = outline.states[k];
    start_from(name, batch_ ? batch_->sampler().population().read(k) : draws_.column(name));
  }
  for (std::size_t i = 0; i < draws_.drawn.size(); ++i) {
    if (!draws_.drawn[i]) continue;
    const std::vector<double>& by_draw = draws_.column(outline.parameters[i].name);
    std::vector<double> by_particle;
    for (const std::size_t draw : used_) by_particle.insert(by_particle.end(), particles(), by_draw[draw]);
    start_from(outline.parameters[i].name, by_particle);
  }
  for (std::size_t i = 0; outline.reads_previous_observations && i < outline.observations.size(); ++i) {
    const double last = model_.rows().row(ess_.size() - 1)[RowLayout::observations + i];
    paths.write(outline.observations[i],
                [&](std::size_t, std::span<double> values) { std::ranges::fill(values, last); });
  }
}

void ForecastStart::conclude(Forecast& result) const {
  const StepTimes times = {result.past_times, result.dates};
  result.warnings.insert(result.warnings.end(), warnings_.begin(), warnings_.end());
  const std::size_t other_warnings = result.warnings.size();
  if (!low_ess_steps_.empty()) result.warnings.push_back(low_ess_warning(particles(), low_ess_steps_, times));
  if (const WeightDiagnosis weights(ess_, {}, {}, particles()); weights.falls_behind) {
    result.warnings.push_back(
        falling_behind_warning("at " + times.text(weights.low_ess_rows),
                               "the states that the forecast starts from may be wrong: use more particles"));
  }
  if (result.warnings.size() > other_warnings)
    point_to_approximations(result.warnings, model_.outline(), batch_->method());
  if (batch_) result.method = batch_->method();
  result.effective_starts = effective_starts_;
  if (batch_ && batch_->sampler().info().device != result.run.device) {
    result.run.device = fmt::format("{}, then {}", batch_->sampler().info().device, result.run.device);
  }
}

void ForecastStart::serialize(Archive::Record& record) {
  record.field("started", done_)
      .field("low_steps", low_ess_steps_)
      .optional_field("ess", ess_)
      .optional_field("starts", effective_starts_);
  if (!done_ && batch_) record.field("batch", *batch_);
}

}  // namespace shoal
