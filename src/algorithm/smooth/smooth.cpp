#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <shoal/algorithm/smooth/smooth.hpp>
#include <shoal/engine/checkpointing.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "algorithm/common/batch_control.hpp"
#include "algorithm/common/checks_0_1.hpp"
#include "algorithm/common/genealogy.hpp"
#include "algorithm/common/heartbeat.hpp"
#include "algorithm/common/input_checks.hpp"
#include "algorithm/common/one_unit.hpp"
#include "algorithm/common/rounding_check.hpp"
#include "algorithm/common/row_outputs.hpp"
#include "algorithm/smooth/ancestor_count.hpp"
#include "algorithm/smooth/lag_choice.hpp"
#include "support/lists.hpp"

namespace shoal {
namespace {

constexpr std::array smoother_names = {"auto", "genealogy", "fixed-lag", "backward"};
constexpr std::size_t usual_particles = 10'000, most_moves = 1000;
constexpr double too_few_ancestors = 50;
// Particles are raised by this factor, while they and the numbers in their history stay within these bounds.
constexpr std::size_t growth = 4, most_chosen_particles = 640'000, most_chosen_history = 1 << 27;

Smoother resolved(const BoundModel& model, const SmoothOptions& options) {
  check_quantile_levels(options.quantiles);
  check_range("the number of moves", options.moves, 1, most_moves);
  const bool needs_likelihood = model.outline().observes_previous_states;
  if (options.smoother == Smoother::Auto) {
    if (options.lag) return Smoother::FixedLag;
    const bool scores = !needs_likelihood || model.can(Capability::ExactLikelihood);
    return scores && model.can(Capability::TransitionDensity) ? Smoother::Backward : Smoother::Genealogy;
  }
  if (options.lag && options.smoother != Smoother::FixedLag) {
    throw InputError(fmt::format("the {} smoother takes no lag", name_of(options.smoother)));
  }
  if (options.smoother == Smoother::Backward) {
    model.require("backward simulation", {Capability::States, Capability::TransitionDensity});
    if (needs_likelihood) model.require("backward simulation", {Capability::ExactLikelihood});
  }
  return options.smoother;
}

// A filter forward, and either paths back from its end or a look back from each of its rows.
class SmoothingRun {
 public:
  SmoothingRun(const BoundModel& model, const SmoothOptions& options, const RunOptions& run, const Angles& angles,
               std::size_t lag, Smoothing& result)
      : model_(model),
        angles_(angles),
        options_(options),
        result_(result),
        genealogy_(model.outline(), result.smoother == Smoother::Backward),
        rows_(model.rows().count),
        lagged_(result.smoother == Smoother::FixedLag),
        slots_(lagged_ ? std::min(lag, rows_ - 1) + 1 : rows_),
        leap_(static_cast<std::size_t>(std::sqrt(static_cast<double>(slots_)))),
        batch_(model, design(), run),
        extra_step_(lagged_ ? add_look_back() : genealogy_.prepare(batch_.sampler(), slots_)) {
    result.lag = lagged_ ? slots_ - 1 : 0;
    begin(std::max(result.particles, batch_.sampler().options().particles));
  }

  const Sampler& sampler() const { return batch_.sampler(); }
  const BatchFilter& batch() const { return batch_; }
  bool done() const { return estimated_ == rows_; }
  std::size_t longest_affordable_lag() const { return most_chosen_history / (result_.particles * history_columns()); }
  Progress progress() const {
    return lagged_ || estimated_ > 0 ? Progress{"smoothed rows", estimated_, rows_}
                                     : Progress{"filtered rows", batch_.rows_done(), rows_};
  }

  void advance() {
    if (lagged_) {
      if (batch_.rows_done() < rows_) filter_rows(1);
      if (batch_.rows_done() >= slots_) look_back(estimated_);
    } else if (batch_.rows_done() < rows_) {
      filter_rows(pacer_.next(rows_ - batch_.rows_done()));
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
  FilterDesign design() const {
    FilterDesign design = design_of(options_, 1, options_.particles != 0 ? options_.particles : usual_particles, 2);
    if (lagged_) design.extra_columns.assign(genealogy_.names.size() + 1, "(lagged)");
    genealogy_.keep_rows(design, model_.outline(), slots_);
    if (lagged_) keep_leaps(design);
    return design;
  }

  // One more column has the ancestor `leap_` rows back, so that a look back takes about the root of the lag in steps.
  std::size_t history_columns() const { return genealogy_.columns + (lagged_ ? 1 : 0); }

  // Takes `count` steps back, each of so many `rows`, by the ancestors in `column`.
  void go_back(Trace& trace, Real& slot, Real& place, const Real& count, std::size_t column, std::size_t rows) const {
    repeat(count, [&] {
      place = trace.recall(column, slot, place);
      slot = earlier(slot, rows);
    });
  }

  Real earlier(const Real& slot, std::size_t rows) const {
    const Real other = slot - static_cast<double>(rows);
    return select(other < 0, other + static_cast<double>(slots_), other);
  }

  void keep_leaps(FilterDesign& design) const {
    design.after = [this, keep_row = design.after](FilterTick& tick) {
      keep_row(tick);
      if (!tick.observes) return;
      Trace& trace = tick.particle.trace();
      const Real row = tick.model.row(RowLayout::index), own = row % static_cast<double>(slots_);
      Real slot = earlier(own, 1), place = trace.parent();
      go_back(trace, slot, place, min(row, static_cast<double>(leap_ - 1)), genealogy_.parent, 1);
      trace.keep(genealogy_.columns, own, place);
    };
  }

  // Sets the extra columns as a PathSampler would its own, from the ancestor some rows back.
  Sampler::Step add_look_back() {
    const std::size_t first = model_.outline().states.size(), names = genealogy_.names.size();
    std::vector<std::size_t> monitored(names);
    std::iota(monitored.begin(), monitored.end(), first);
    batch_.sampler().reserve_history(history_columns(), slots_);
    const auto look = [&](Particle& particle) {
      Trace& trace = particle.trace();
      Real slot = trace.row_input(0), place = trace.particle();
      go_back(trace, slot, place, trace.row_input(1), genealogy_.columns, leap_);
      go_back(trace, slot, place, trace.row_input(2), genealogy_.parent, 1);
      for (std::size_t k = 0; k < names; ++k) particle[first + k] = trace.recall(k, slot, place);
      particle[first + names] = place;
    };
    return batch_.sampler().add_step(look, monitored);
  }

  void begin(std::size_t particles) {
    if (sampler().options().run.precision == Precision::Single) {
      check_range("the number of particles to smooth in single precision", particles, 1, 1 << 24);
    }
    paths_.reset();
    if (particles != sampler().options().particles) batch_ = batch_.resized(1, particles);
    batch_.set_parameters(model_.outline().values(options_.set));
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
    const bool may = options_.particles == 0 && more <= most_chosen_particles &&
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
    throw Error(fmt::format("all {} weights vanished at step {} (time {}), so there is no path to smooth",
                            result_.particles, *tally.collapsed_at,
                            format_time(result_.times[*tally.collapsed_at], result_.dates)));
  }

  void look_back(std::size_t row) {
    const std::size_t last = batch_.rows_done() - 1, leaps = (last - row) / leap_, steps = (last - row) % leap_;
    const std::size_t first = model_.outline().states.size();
    Tick tick = {
        .stage = extra_step_, .step = static_cast<std::uint32_t>(last), .substream = Genealogy::path_substream};
    const Records records = batch_.sampler().run(
        {.ticks = {tick},
         .row_inputs = 3,
         .rows = {static_cast<double>(last % slots_), static_cast<double>(leaps), static_cast<double>(steps)}});
    tick = {.step = static_cast<std::uint32_t>(row), .substream = Genealogy::closing_substream};
    const double ancestors =
        count_.of_filter(batch_.sampler(), first + genealogy_.names.size(), tick, records.at(0).ess);
    estimate(row, records, sampler().population(), first, ancestors);
  }

  void begin_paths() { paths_.emplace(model_, sampler(), result_.smoother == Smoother::Backward ? options_.moves : 0); }

  void step_back(std::size_t row) {
    if (estimated_ == 0) {
      Genealogy::close(batch_.sampler(), extra_step_);
      begin_paths();
    }
    try {
      const Records records = paths_->retreat(row);
      const Sampler& paths = paths_->sampler();
      estimate(row, records, paths.population(), 0, count_.of_paths(paths, genealogy_.names.size()));
    } catch (const ParticleError& error) {
      if (result_.smoother != Smoother::Backward) throw;
      fall_back(error);
    }
  }

  // Only these parameters show that a move has no density, as when its sd is 0.
  void fall_back(const ParticleError& error) {
    const std::string problem = fmt::format("backward simulation cannot score a move ({})", error.what());
    if (options_.smoother == Smoother::Backward) throw Error(problem + ": use --smoother genealogy, or --lag");
    result_.warnings.push_back(problem + ", so the paths follow the genealogy");
    result_.smoother = Smoother::Genealogy;
    batch_.restart(0);
    begin(result_.particles);
  }

  void estimate(std::size_t row, const Records& records, const Population& population, std::size_t first,
                double ancestors) {
    std::vector<std::size_t> columns(genealogy_.names.size());
    std::iota(columns.begin(), columns.end(), first);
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
    if (ancestors < enough_ancestors) raise_particles();
  }

  const BoundModel& model_;
  const Angles& angles_;
  const SmoothOptions& options_;
  Smoothing& result_;
  Genealogy genealogy_;
  std::size_t rows_;
  bool lagged_;
  std::size_t slots_, leap_;
  BatchFilter batch_;
  Sampler::Step extra_step_;  // the look back, or else the closing resampling
  std::optional<PathSampler> paths_;
  AncestorCount count_;
  std::size_t estimated_ = 0;
  ChunkSizer pacer_{static_cast<double>(sampler().options().particles)};
};

// One run or, where the lag is to be chosen, several with ever longer lags. When nothing is specified, a genealogy that
// ends on too few ancestors is followed by such a search, and gives only the whole paths.
class SmoothingJob {
 public:
  SmoothingJob(const BoundModel& model, const SmoothOptions& options, RunOptions device, Smoothing& result)
      : model_(model),
        options_(options),
        device_(std::move(device)),
        result_(result),
        angles_(model),
        chooses_lag_(result.smoother == Smoother::FixedLag && !options.lag),
        run_(std::make_unique<SmoothingRun>(model, options, device_, angles_, options.lag.value_or(choice_.lag()),
                                            result)) {}

  SmoothingRun& run() { return *run_; }

  // After a run is done, starts another if one is needed, and says whether it did.
  bool start_next() {
    const bool thin = options_.smoother == Smoother::Auto && options_.particles == 0 &&
                      result_.smoother == Smoother::Genealogy &&
                      std::ranges::min(result_.ancestors) < too_few_ancestors;
    if (thin && result_.times.size() > 2 * choice_.lag()) {
      chooses_lag_ = true;
      kept_ = result_.kept, paths_ = std::move(result_.paths);
      result_.particles = 0;
    } else if (!chooses_lag_ || !choice_.lengthen(result_, run_->longest_affordable_lag(), angles_)) {
      return false;
    }
    start_with_chosen_lag();
    return true;
  }

  void conclude() {
    if (!chooses_lag_) return;
    choice_.conclude(result_);
    result_.kept = kept_, result_.paths = std::move(paths_);
  }

  void serialize(Archive& archive) {
    Archive::Record record = archive.record("smooth");
    if (archive.reading() ? record.has("lag_choice") : chooses_lag_) {
      record.field("lag_choice", choice_).field("genealogy_kept", kept_).field("genealogy_paths", paths_);
      chooses_lag_ = true;
      if (archive.reading()) start_with_chosen_lag();
    }
    run_->serialize(archive, record);
  }

 private:
  void start_with_chosen_lag() {
    device_.backend = run_->sampler().backend();
    result_.smoother = Smoother::FixedLag;
    run_.reset();
    run_ = std::make_unique<SmoothingRun>(model_, options_, device_, angles_, choice_.lag(), result_);
  }

  const BoundModel& model_;
  const SmoothOptions& options_;
  RunOptions device_;
  Smoothing& result_;
  Angles angles_;
  LagChoice choice_;
  bool chooses_lag_;
  std::unique_ptr<SmoothingRun> run_;
  std::size_t kept_ = 0;
  std::vector<Smoothing::Column> paths_;
};

void warn_of_few_ancestors(Smoothing& result) {
  const auto least = std::ranges::min_element(result.ancestors);
  if (*least >= too_few_ancestors) return;
  result.warnings.push_back(fmt::format(
      "the estimates of {} rows rest on fewer than {} different particles, and those at time {} on {:.3g}: use more "
      "particles{}",
      std::ranges::count_if(result.ancestors, [](double count) { return count < too_few_ancestors; }),
      too_few_ancestors, format_time(result.times[least - result.ancestors.begin()], result.dates), *least,
      result.smoother == Smoother::FixedLag ? ", or a shorter lag" : ", or --lag"));
}

}  // namespace

const char* name_of(Smoother smoother) { return smoother_names.at(static_cast<std::size_t>(smoother)); }

Smoother parse_smoother(std::string_view name) {
  const auto* found = std::find(smoother_names.begin(), smoother_names.end(), name);
  if (found != smoother_names.end()) return static_cast<Smoother>(found - smoother_names.begin());
  throw InputError(fmt::format("there is no smoother named '{}'; there are {}", name,
                               listed({smoother_names.begin(), smoother_names.end()})));
}

Smoothing smooth(const Model& model, const Data& data, const SmoothOptions& given) {
  const Stopwatch stopwatch;
  const OneUnit unit(data, given.data, given.only, "smoothing");
  const BoundModel bound = BoundModel(model, data, given.data, DataUse::Describe).with_rows(unit.rows(), given.data);
  SmoothOptions options = given;
  options.set = unit.settings(bound.outline(), given.set);
  Smoothing result = {.times = bound.rows().times(),
                      .dates = bound.rows().dates,
                      .levels = options.quantiles,
                      .observed = observed_columns(bound),
                      .smoother = resolved(bound, options),
                      .warnings = bound.rows().warnings};
  for (const double value : bound.outline().values(options.set)) {
    result.parameters.emplace_back(bound.outline().parameters[result.parameters.size()].name, value);
  }
  Checkpoint checkpoint = options.checkpoint;
  SmoothingJob job(bound, options, seeded(options.run, checkpoint), result);
  identify_run(checkpoint, "smooth", bound, job.run().sampler());
  identify_data(checkpoint, bound);
  checkpoint.identify("filter method", name_of(job.run().batch().method()))
      .identify("lag", options.lag ? std::to_string(*options.lag) : "none")
      .identify("parameters", fingerprint_of(result.parameters))
      .identify("smoother", fingerprint_of(result.smoother, options.moves, options.particles))
      .identify("outputs", fingerprint_of(options.keep, options.quantiles));
  const auto state = [&](Archive& archive) { archive(job); };
  checkpoint.restore(state);
  if (const auto checks = ChecksOf01::of(checkpoint)) checks->filters(job.run().batch());
  Heartbeat heartbeat(options.run.progress);
  do {
    for (; !job.run().done(); checkpoint.poll(state)) {
      job.run().advance();
      heartbeat(job.run().progress());
    }
  } while (job.start_next());
  checkpoint.try_save(state);
  job.conclude();
  warn_of_few_ancestors(result);
  result.run = job.run().sampler().info();
  result.run.seconds = stopwatch.seconds();
  return result;
}

Dataset Smoothing::dataset() const {
  Dataset all;
  Dataset::Group& group = all.group("smooth").coordinates("time", times, dates);
  smoothed.write(group, levels);
  group.add("effective_ancestors", {"time"}, ancestors);
  if (kept > 0) {
    Dataset::Group& whole = all.group("paths").counter("path", kept).coordinates("time", times, dates);
    for (const auto& [name, values] : paths) whole.add(name, {"path", "time"}, values);
  }
  write_observed(all, observed, times, dates);
  all.set("log_likelihood", log_likelihood).set("smoother", name_of(smoother)).set("particles", particles);
  if (smoother == Smoother::FixedLag) all.set("lag", lag);
  return all;
}

}  // namespace shoal
