#pragma once
// The smoothers themselves, for one choice of smoother and lag. smooth.cpp makes those choices.

#include <fmt/core.h>

#include <algorithm>
#include <shoal/engine/chunk_sizer.hpp>

#include "algorithm/common/batch_control.hpp"
#include "algorithm/common/indices.hpp"
#include "algorithm/common/input_checks.hpp"
#include "algorithm/common/rounding_check.hpp"
#include "algorithm/integrated/integrated_paths.hpp"
#include "algorithm/smooth/ancestor_count.hpp"
#include "algorithm/smooth/lag_choice.hpp"
#include "algorithm/smooth/look_back.hpp"
#include "support/option_name.hpp"

namespace shoal {

// One pass of a smoother through the data. The genealogy and backward smoothers filter every row, and then trace paths
// back from the last. The fixed-lag smoother looks back from each row as it filters. Unless the user set the number of
// particles, the pass starts again with more whenever a row rests on too few.
class SmoothingPass {
 public:
  static constexpr std::size_t usual_particles = 10'000;

  SmoothingPass(const BoundModel& model, const SmoothOptions& options, const RunOptions& run, const Angles& angles,
                const std::shared_ptr<const IntegratedStates>& integrated, std::size_t lag, Smoothing& result)
      : model_(model),
        angles_(angles),
        options_(options),
        result_(result),
        genealogy_(model.outline(), result.smoother == Smoother::Backward, integrated),
        rows_(model.rows().count),
        lagged_(result.smoother == Smoother::FixedLag),
        slots_(lagged_ ? std::min(lag, rows_ - 1) + 1 : rows_),
        look_back_(model, slots_, integrated),
        batch_(model, design(), run),
        extra_step_(lagged_ ? look_back_.prepare(batch_.sampler()) : genealogy_.prepare(batch_.sampler(), slots_)) {
    result.method = batch_.method();
    result.lag = lagged_ ? slots_ - 1 : 0;
    if (options.method != FilterMethod::Exact) {
      begin(std::max(result.particles, batch_.sampler().options().particles));
      return;
    }
    exact_.emplace(*integrated, model.outline(), angles, genealogy_.names.size(), options.quantiles);
    begin(std::max(options.keep, exact_->needs_draws() ? design().particles : 1));
  }

  const Sampler& sampler() const { return batch_.sampler(); }
  const BatchFilter& batch() const { return batch_; }
  bool done() const { return estimated_ == rows_; }
  // The longest lag whose history stays within the limit for a lag that the user did not set.
  std::size_t longest_affordable_lag() const { return most_chosen_history / (result_.particles * history_columns()); }
  Progress progress() const {
    return lagged_ || estimated_ > 0 ? Progress{"smoothed rows", estimated_, rows_}
                                     : Progress{"filtered rows", batch_.rows_done(), rows_};
  }

  // Starts again as one of the filters whose paths are pooled, with that random stream and the options' present values.
  void restart_in_pool(std::uint64_t stream) {
    pool_stream_ = stream;
    begin(result_.particles);
  }

  // Does the next piece of work, after which the pass can be saved.
  void advance() {
    if (lagged_) {
      if (batch_.rows_done() < rows_) filter_rows(1);
      if (batch_.rows_done() >= slots_) look_back(estimated_);
    } else if (batch_.rows_done() < rows_) {
      filter_rows(chunks_.next(rows_ - batch_.rows_done()));
    } else {
      step_back(rows_ - 1 - estimated_);
    }
  }

  void serialize(Archive& archive, Archive::Record& record) {
    std::size_t particles = result_.particles;
    record.field("particles", particles);
    if (particles != result_.particles) begin(particles);
    record.field("batch", batch_)
        .field("estimated", estimated_)
        .field("smoother", result_.smoother)
        .field("warnings", result_.warnings)
        .field("log_likelihood", result_.log_likelihood)
        .field("smoothed", result_.smoothed)
        .field("ancestors", result_.ancestors)
        .field("paths", result_.paths);
    if (lagged_ || estimated_ == 0) return;
    if (archive.reading()) begin_paths();
    record.field("path_sampler", paths_->sampler());
  }

 private:
  // The particles are multiplied by `growth`, as long as they and the numbers in their history stay within the limits.
  static constexpr std::size_t growth = 4, most_chosen_particles = 640'000, most_chosen_history = 1 << 27;

  FilterDesign design() const {
    FilterDesign design = design_of(options_, 1, options_.particles != 0 ? options_.particles : usual_particles, 2);
    // A search for a lag may follow a pass of the twisted filter, whose particles have seen past any lag.
    if (lagged_ && design.method == FilterMethod::Twisted) design.method = FilterMethod::Auto;
    if (lagged_) look_back_.extend(design, model_.outline());
    if (!lagged_) genealogy_.keep_rows(design, model_.outline(), slots_);
    return design;
  }

  // A LookBack adds one column to the genealogy's.
  std::size_t history_columns() const { return genealogy_.columns + (lagged_ ? 1 : 0); }

  // Starts the pass, or starts it again, with this many particles.
  void begin(std::size_t particles) {
    if (sampler().options().run.precision == Precision::Single) {
      check_range("the number of particles to smooth in single precision", particles, 1, 1 << 24);
    }
    paths_.reset();
    if (particles != sampler().options().particles) batch_ = batch_.resized(1, particles);
    batch_.set_parameters(model_.outline().values(options_.set));
    if (pool_stream_) batch_.restart(*pool_stream_);
    estimated_ = 0;
    result_.particles = particles;
    result_.kept = lagged_ ? 0 : std::min(options_.keep, particles);
    result_.ancestors.assign(rows_, NAN);
    result_.smoothed.clear();
    result_.paths.clear();
    for (const std::string& name : genealogy_.names) {
      const std::vector<double> blank(rows_, NAN);
      result_.smoothed.push_back({name, blank, blank, std::vector(options_.quantiles.size(), blank)});
      if (result_.kept > 0) result_.paths.emplace_back(name, std::vector<double>(result_.kept * rows_));
    }
  }

  bool raise_particles() {
    const std::size_t more = growth * result_.particles;
    const bool may = !exact_ && options_.particles == 0 && more <= most_chosen_particles &&
                     more * slots_ * history_columns() <= most_chosen_history;
    if (may) begin(more);
    return may;
  }

  void filter_rows(std::size_t count) {
    batch_.advance(count, false);
    const Tally tally = sampler().population().tallies().front();
    result_.log_likelihood = tally.log_z();
    if (batch_.rows_done() == rows_) check_rounding(model_, sampler());
    if (!tally.collapsed_at || raise_particles()) return;
    throw Error(
        fmt::format("{} at step {} (time {}), so there is no path to smooth",
                    exact_ ? "the data is impossible" : fmt::format("all {} weights vanished", result_.particles),
                    *tally.collapsed_at, format_time(result_.times[*tally.collapsed_at], result_.dates)));
  }

  void look_back(std::size_t row) {
    const std::size_t first = look_back_.first_column();
    const Records records = look_back_.run(batch_.sampler(), extra_step_, row);
    const Tick tick = {.step = static_cast<std::uint32_t>(row), .substream = Genealogy::closing_substream};
    const double ancestors =
        count_.of_filter(batch_.sampler(), first + genealogy_.names.size(), tick, records.at(0).ess);
    estimate(row, records, sampler().population(), first, ancestors);
  }

  void begin_paths() {
    const std::size_t moves = result_.smoother == Smoother::Backward ? options_.moves : 0;
    paths_ = exact_                  ? exact_paths(model_, genealogy_, sampler(), result_.particles, *exact_, angles_)
             : genealogy_.integrated ? marginal_paths(model_, genealogy_, sampler(), moves)
                                     : PathSampler(model_, sampler(), moves);
  }

  void step_back(std::size_t row) {
    if (estimated_ == 0) {
      Genealogy::close(batch_.sampler(), extra_step_);
      begin_paths();
    }
    try {
      const Records records = paths_->retreat(row);
      const Sampler& paths = paths_->sampler();
      estimate(row, records, paths.population(), 0,
               exact_ ? INFINITY : count_.of_paths(paths, genealogy_.names.size()));
      if (exact_) exact_->overwrite_row(result_.smoothed, row, records, paths);
    } catch (const ParticleError& error) {
      if (result_.smoother != Smoother::Backward || exact_) throw;
      fall_back(error);
    }
  }

  // The model has a transition density, but not at these parameters, as when an sd is 0. If the user did not ask for
  // backward simulation, the pass starts again as the genealogy smoother.
  void fall_back(const ParticleError& error) {
    const std::string problem = fmt::format("backward simulation cannot score a move ({})", error.what());
    if (options_.smoother == Smoother::Backward) {
      throw Error(fmt::format("{}: use {}, or {}", problem, option_name("smoother", "genealogy"), option_name("lag")));
    }
    result_.warnings.push_back(problem + ", so the paths follow the genealogy");
    result_.smoother = Smoother::Genealogy;
    batch_.restart(0);
    begin(result_.particles);
  }

  // Writes one row of the result from the columns of `population` that start at `first`.
  void estimate(std::size_t row, const Records& records, const Population& population, std::size_t first,
                double ancestors) {
    std::vector<std::size_t> columns = consecutive(genealogy_.names.size(), first);
    const std::size_t levels = options_.quantiles.size(), kept = result_.kept;
    const std::vector<double> shares(lagged_ ? 1 : 0, 1.0), head = population.head(kept);
    const std::vector<double> quantiles = population.quantiles(columns, options_.quantiles, shares);
    for (std::size_t k = 0; k < columns.size(); ++k) {
      Estimates& estimates = result_.smoothed[k];
      const std::optional<AngleRange> range = angles_[estimates.name];
      const auto [mean, sd] = records.moments_at(0, 0, k);
      const DrawSummary summary =
          range ? summarise_angle(population, columns[k], options_.quantiles, shares, *range)
                : DrawSummary{.mean = mean,
                              .sd = sd,
                              .quantiles = {quantiles.data() + k * levels, quantiles.data() + (k + 1) * levels}};
      estimates.mean[row] = summary.mean, estimates.sd[row] = summary.sd;
      for (std::size_t level = 0; level < levels; ++level) estimates.quantiles[level][row] = summary.quantiles[level];
      for (std::size_t path = 0; path < kept; ++path)
        result_.paths[k].second[path * rows_ + row] = head[columns[k] * kept + path];
    }
    result_.ancestors[row] = ancestors;
    ++estimated_;
    if (ancestors < enough_ancestors && !pool_stream_) raise_particles();
  }

  const BoundModel& model_;
  const Angles& angles_;
  const SmoothOptions& options_;
  Smoothing& result_;
  Genealogy genealogy_;
  std::size_t rows_;
  bool lagged_;
  std::size_t slots_;  // the rows that the history holds
  LookBack look_back_;
  BatchFilter batch_;
  Sampler::Step extra_step_;  // the look back, or else the resampling that closes the genealogy
  std::optional<PathSampler> paths_;
  std::optional<FormulaEstimates> exact_;  // for an exact filter, whose `particles` are only the paths
  std::optional<std::uint64_t> pool_stream_;
  AncestorCount count_;
  std::size_t estimated_ = 0;
  ChunkSizer chunks_{static_cast<double>(sampler().options().particles)};
};

}  // namespace shoal
