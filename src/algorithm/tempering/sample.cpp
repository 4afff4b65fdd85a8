#include <fmt/core.h>

#include <algorithm>
#include <shoal/algorithm/tempering/sample.hpp>
#include <shoal/engine/checkpointing.hpp>
#include <shoal/engine/chunk_sizer.hpp>

#include "algorithm/common/checks_0_1.hpp"
#include "algorithm/tempering/mover.hpp"
#include "algorithm/tempering/posterior.hpp"
#include "backend/common/fault.hpp"
#include "support/lists.hpp"

namespace shoal {
namespace {

using namespace tempering;

constexpr std::size_t most_stages_in_a_batch = 100'000, most_draws = 100'000'000;
constexpr double least_ess_share = 0.02, most_at_bounds = 0.1;
constexpr std::size_t enough_draws = 1 << 20;    // more particles are thinned, so that no host need hold them all
constexpr double largest_trusted_error = 0.4;    // the islands' own errors are then so skewed that few show them
constexpr double largest_rounding_error = 0.05;  // of the log-likelihood

// Moves that ran out have done no harm if the islands still agree this well, and the draws are still worth this many.
constexpr double harmless_error = 0.2, harmless_ess = 400;

// A run starts again, with rises a quarter as long, if a stage's lag or the whole error is this many times what ideal
// moves would leave.
constexpr double lag_in_noises = 12, least_lag = 0.03, error_in_noises = 6;
constexpr std::size_t most_restarts = 2;

void check(const SampleOptions& options) {
  const std::vector<double>& fixed = options.temperatures;
  if (options.particles < 2) throw InputError("sample needs at least 2 particles");
  if (options.islands > options.particles / 2) {
    throw InputError(fmt::format("{} particles are too few for {} islands", options.particles, options.islands));
  }
  if (options.draws > most_draws) {
    throw InputError(fmt::format("{} draws are past the limit of {}", options.draws, most_draws));
  }
  if (!(options.target > 0 && options.target < 1)) {
    throw InputError(fmt::format("the target must be a share strictly between 0 and 1, but it is {}", options.target));
  }
  if (options.batch != 0 && options.method != SampleMethod::Ibis) throw InputError("only the method ibis has batches");
  if (options.move == MoveKind::None && !options.blocks.empty()) throw InputError("the move \"none\" has no blocks");
  if (fixed.empty()) return;
  if (options.method == SampleMethod::Ibis) throw InputError("the method ibis takes no schedule of temperatures");
  for (std::size_t t = 0; t < fixed.size(); ++t) {
    if (t == 0 ? fixed[t] >= 0 : fixed[t] > fixed[t - 1]) continue;
    throw InputError(fmt::format("the temperatures must rise from 0 to 1, but number {} is {}", t + 1, fixed[t]));
  }
  if (fixed.back() != 1) throw InputError(fmt::format("the last temperature must be 1, but it is {}", fixed.back()));
}

std::size_t islands_for(const SampleOptions& options) {
  if (options.islands != 0) return options.islands;
  return options.particles >= 4096 ? 16 : std::min<std::size_t>(8, options.particles / 2);
}

class Run {
 public:
  Run(const StaticTarget& target, const SampleOptions& options)
      : target_(target),
        options_(options),
        rows_(target.model().rows().count),
        steps_(target, options, islands_for(options)),
        probe_(steps_.sampler, [&](Particle& particle) { return particle[target.likelihood_column()]; }),
        mover_(target, options, steps_),
        path_(islands_for(options)),
        untuned_(steps_.blocks) {}

  const Sampler& sampler() const { return steps_.sampler; }
  void check(const ChecksOf01& checks) const {
    checks.particles(target_, sampler(), at_.first_row, at_.rows, options_.method == SampleMethod::Ibis);
  }
  void start() { steps_.draw_prior(); }
  bool finished() const { return at_.temperature == 1 && at_.first_row + at_.rows == rows_; }
  std::string place() const {
    return stages_.empty() ? "at a draw from the prior" : fmt::format("at the temperature {:.3g}", at_.temperature);
  }

  // The moves that the last rise calls for, and the next rise.
  void advance() {
    const bool by_ess = options_.temperatures.empty() && options_.criterion == StepCriterion::Ess;
    const bool batch_done = stages_.empty() || at_.temperature == 1;
    if (options_.method == SampleMethod::WasteFree && !batch_done) {
      const double next = next_temperature(StepCriterion::ConditionalEss);  // the ESS, once they are resampled
      const std::size_t moves = move(true, next - at_.temperature).moves;
      if (must_restart()) return restart();
      return rise(next, steps_.pick(moves));
    }
    // A batch that went in whole needs no moves, until the weights have grown uneven.
    if (!batch_done || (!stages_.empty() && stages_.back().ess < options_.threshold * particles())) move(by_ess, 0);
    if (must_restart()) return restart();
    if (batch_done) begin_batch();
    const double next = next_temperature(options_.criterion);
    rise(next, steps_.weigh(next - at_.temperature));
  }

  // Nothing, if the last moves made the run start again.
  std::optional<SampleResult> conclude() {
    const std::size_t islands = sampler().options().filters;
    SampleResult result = {.estimation = target_.estimation(),
                           .method = options_.method,
                           .move = steps_.kind,
                           .particles = islands * sampler().options().particles,
                           .islands = islands,
                           .restarts = restarts_,
                           .warnings = target_.model().rows().warnings,
                           .run = sampler().info()};
    std::vector<std::string> names = result.estimation.estimated;
    const std::vector<std::string>& derived = target_.model().outline().derived;
    names.insert(names.end(), derived.begin(), derived.end());
    std::vector<std::vector<double>> values(names.size());
    const std::size_t each =
        std::min(sampler().options().particles, (std::max(options_.draws, enough_draws) - 1) / islands + 1);
    double unmoved = 0;
    do {
      unmoved = move(true, 0).unmoved;
      if (must_restart()) return restart(), std::nullopt;
      const std::vector<std::vector<double>> more = steps_.report(each);
      for (std::size_t k = 0; k < names.size(); ++k) values[k].insert(values[k].end(), more[k].begin(), more[k].end());
    } while (values[0].size() < options_.draws);

    const Pooled evidence(log_evidences(sampler().population())), path(path_.totals());
    result.log_evidence = evidence.log_mean, result.standard_error = evidence.standard_error;
    // Shorter rises shrink the lag, but what is left of it is the same in every island, whose spread cannot show it.
    if (lagged_ || restarts_ > 0)
      result.standard_error = std::hypot(result.standard_error, std::fmax(path_.total_lag().mean, 0));
    result.path_log_evidence = path.log_mean, result.path_standard_error = path.standard_error;
    result.stages = stages_;
    summarise(names, values, each, evidence, Angles(target_.model()), options_.run.threads, result);
    warn_of_mixing(result, unmoved);
    warn_of_precision(result);
    warn_of_unused_values(result);
    return result;
  }

  void serialize(Archive& archive) {
    archive.record("sample")
        .field("sampler", steps_.sampler)
        .field("path", path_)
        .field("stages", stages_)
        .field("unmixed", unmixed_)
        .field("temperature", at_.temperature)
        .field("first_row", at_.first_row)
        .field("rows", at_.rows)
        .field("stages_in_batch", stages_in_batch_)
        .field("restarts", restarts_)
        .field("lagged", lagged_)
        .field("step_sizes", [&] {
          for (Block& block : steps_.blocks) archive(block.step);
        });
  }

 private:
  double particles() const { return static_cast<double>(sampler().options().filters * sampler().options().particles); }

  // The logarithm of the share falls as the square of the rise.
  double target() const {
    const double finer = std::pow(options_.target, std::pow(16, -static_cast<double>(restarts_)));
    return std::max(options_.target, std::min(finer, 0.999));
  }

  // The error of one stage's log mean weight, were the particles independent.
  double noise() const { return std::sqrt(-std::log(target()) / particles()); }

  bool must_restart() const {
    if (restarts_ == most_restarts || !options_.temperatures.empty() || options_.moves != 0) return false;
    if (lagged_ || restarts_ > 0 || !finished()) return lagged_;
    // An island that found such mass by itself is far ahead of the rest.
    const double error = Pooled(log_evidences(sampler().population())).standard_error;
    return error > std::max(harmless_error, error_in_noises * noise() * std::sqrt(stages_.size()));
  }

  void restart() {
    ++restarts_;
    steps_.sampler.population().reset();  // and not the count of steps, so that the draws are new
    steps_.blocks = untuned_;
    path_ = PathIntegral(sampler().options().filters);
    at_ = {}, stages_ = {}, unmixed_ = {}, lagged_ = false;
    start();
  }

  void begin_batch() {
    const std::size_t first = at_.first_row + at_.rows;
    const std::size_t size = options_.method != SampleMethod::Ibis ? rows_
                             : options_.batch != 0                 ? options_.batch
                                                                   : std::max<std::size_t>(1, first / 10);
    at_ = {0, first, std::min(size, rows_ - first)};
    stages_in_batch_ = 0;
    path_.begin_batch(steps_.begin_batch(at_));
    if (std::ranges::max(log_evidences(sampler().population())) > -INFINITY) return;
    const std::string what = first == 0 ? "drawn from the prior" : fmt::format("that fit the first {} rows", first);
    throw Error(fmt::format("the likelihood is 0 at all {} particles {}: check the data, or use more particles",
                            particles(), what));
  }

  double next_temperature(StepCriterion criterion) {
    const double now = at_.temperature;
    if (!options_.temperatures.empty()) return *std::ranges::upper_bound(options_.temperatures, now);
    probe_.load(steps_.sampler);
    const double rise = probe_.power_for(target(), criterion, 1 - now, 0.05);
    if (rise == 1 - now) return 1;
    if (now + rise > now && ++stages_in_batch_ < most_stages_in_a_batch) return std::min(now + rise, 1.0);
    throw Error(fmt::format("the temperature is stuck at {} after {} stages: the likelihood may be unbounded", now,
                            stages_.size()));
  }

  void rise(double to, const Records& records) {
    path_.rise(to - at_.temperature, records);
    at_.temperature = to;
    double ess = 0;
    for (const Records::Entry& entry : records.entries) ess += entry.ess > 0 ? entry.ess : 0;
    if (ess == 0) throw Error(fmt::format("all weights vanished at the temperature {}", to));
    stages_.push_back({to, at_.first_row + at_.rows, Pooled(log_evidences(sampler().population())).log_mean, ess});
    show_progress();
  }

  Moved move(bool resamples, double next_rise) {
    Moved moved = mover_.move(at_, resamples, next_rise, [&] { show_progress(); });
    path_.moved(moved.records);
    lagged_ |= path_.last_lag().exceeds(std::max(lag_in_noises * noise(), least_lag));
    SampleStage& stage = stages_.back();
    if (moved.unmixed && stage.moves == 0) unmixed_.push_back(*moved.unmixed);
    stage.resampled = moved.resampled, stage.acceptance = moved.acceptance, stage.moves += moved.moves;
    return moved;
  }

  void show_progress() const {
    if (!options_.run.progress) return;
    const std::vector<double>& fixed = options_.temperatures;
    options_.run.progress(options_.method == SampleMethod::Ibis
                              ? Progress{"rows", at_.first_row, rows_}
                              : Progress{"stages", stages_.size(), fixed.size() - std::ranges::count(fixed, 0)});
  }

  void warn_of_mixing(SampleResult& result, double unmoved) const {
    const Shift lag = path_.total_lag();
    const bool lagged = (lagged_ || !unmixed_.empty()) && lag.exceeds(harmless_error);
    if (lagged) {
      result.warnings.push_back(fmt::format(
          "the moves found mass that the weights had missed, so the log evidence may be too low by {:.2g} or more: "
          "use more stages or moves",
          lag.mean));
    }
    const auto is_scarce = [](const DrawSummary& summary) { return summary.ess_bulk < harmless_ess; };
    if (!unmixed_.empty() &&
        (lagged || !(result.standard_error < harmless_error) || std::ranges::any_of(result.posterior, is_scarce))) {
      const std::size_t worst =
          std::ranges::max(unmixed_, {}, [&](std::size_t k) { return std::ranges::count(unmixed_, k); });
      const auto& parameters = target_.model().outline().parameters;
      result.warnings.push_back(
          fmt::format("the moves failed to mix at {} of {} stages, most often in {}: reparametrise the model, or use "
                      "more particles",
                      unmixed_.size(), stages_.size(),
                      worst < target_.size() ? parameters[target_.transform().coordinates()[worst].parameter].name
                                             : "the likelihood"));
    }
    const SampleStage& thinnest = *std::ranges::min_element(stages_, {}, &SampleStage::ess);
    if (thinnest.ess < std::max(least_ess_share * particles(), 1.5 * static_cast<double>(result.islands))) {
      result.warnings.push_back(
          fmt::format("the ESS fell to {:.3g} at the temperature {:.3g}, and moves cannot restore what was lost: use "
                      "more particles{}",
                      thinnest.ess, thinnest.temperature, options_.temperatures.empty() ? "" : " or stages"));
    }
    if (unmoved > 0.5) {
      result.warnings.push_back(fmt::format(
          "the moves failed to mix: {:.0f}% of the particles did not move at the last stage, so draws are repeated",
          100 * unmoved));
    }
    if (result.standard_error > largest_trusted_error) {
      result.warnings.push_back(
          "the islands disagree about the evidence, whose error may be larger than it seems: use more particles or "
          "moves");
    }
  }

  void warn_of_unused_values(SampleResult& result) const {
    std::vector<std::string> names;
    for (const std::size_t place : result.estimation.places()) {
      if (result.estimation.given[place]) names.push_back(target_.model().outline().parameters[place].name);
    }
    if (names.empty()) return;
    result.warnings.push_back(
        fmt::format("--set has no effect on {}, since sample starts from the prior: hold a parameter with --fix",
                    listed(names, 6)));
  }

  void warn_of_precision(SampleResult& result) const {
    if (result.run.precision != Precision::Single) return;
    if (!result.warnings.empty()) {
      std::vector<double> levels(100);  // percentiles leave the particles on their devices and ranks
      for (std::size_t k = 0; k < levels.size(); ++k) levels[k] = (static_cast<double>(k) + 0.5) / 100;
      const std::vector<double> priors = sampler().population().quantiles({{target_.prior_column()}}, levels);
      const double stuck = static_cast<double>(std::ranges::count(priors, -INFINITY)) / 100;
      if (stuck > most_at_bounds) {
        result.warnings.push_back(fmt::format(
            "{:.0f}% of the particles are too near a bound to move in single precision: use double precision",
            100 * stuck));
      }
    }
    // The sum is compensated, but its result is rounded, and so is whatever all rows share.
    const double rounding = (std::abs(result.log_evidence) + static_cast<double>(rows_)) * 0x1p-23;
    if (rounding > largest_rounding_error) {
      result.warnings.push_back(fmt::format(
          "single precision cannot hold this log-likelihood to better than about {:.2g}: use double precision",
          rounding));
    }
  }

  const StaticTarget& target_;
  const SampleOptions& options_;
  std::size_t rows_;
  Steps steps_;
  IncrementProbe probe_;
  Mover mover_;
  PathIntegral path_;
  std::vector<Block> untuned_;
  Tempered at_;
  std::size_t stages_in_batch_ = 0, restarts_ = 0;
  bool lagged_ = false;  // at some stage since the last start
  std::vector<SampleStage> stages_;
  std::vector<std::size_t> unmixed_;  // Moved::unmixed of each stage that had one
};

}  // namespace

SampleResult sample(const Model& model, const Data& data, const SampleOptions& options) {
  const Stopwatch stopwatch;
  check(options);
  SampleOptions settled = options;
  Checkpoint& checkpoint = settled.checkpoint;
  recall_seed(settled.run, checkpoint);
  const StaticTarget target(model, data, options.parameters);
  Run run(target, settled);

  checkpoint.identify("method", name_of(options.method))
      .identify("schedule and moves", fingerprint_of(options.temperatures, options.criterion, options.target,
                                                     options.batch, options.move, options.moves));
  identify_run(checkpoint, "sample", target.model(), run.sampler());
  identify_data(checkpoint, target.model());
  checkpoint.identify("parameters", fingerprint_of(target.estimation().values, target.estimation().free))
      .identify("blocks", fingerprint_of(options.blocks, options.custom_moves.size()));
  const auto state = [&](Archive& archive) { archive(run); };
  std::optional<SampleResult> result;
  try {
    if (!checkpoint.restore(state)) run.start();
    if (const auto checks = ChecksOf01::of(checkpoint)) run.check(*checks);
    while (!result) {
      while (!run.finished()) {
        run.advance();
        checkpoint.poll(state);
      }
      checkpoint.try_save(state);
      result = run.conclude();
    }
  } catch (const ParticleError& error) {
    throw ParticleError(fmt::format("{}: {}", run.place(), cause_of(error)), error.step, error.filter, error.particle);
  }
  result->run.seconds = stopwatch.seconds();
  return std::move(*result);
}

const std::vector<double>& SampleResult::draws_of(std::string_view name) const {
  return draws[static_cast<std::size_t>(&posterior[name] - posterior.data())];
}

Dataset SampleResult::dataset() const {
  Dataset all;
  Dataset::Group& drawn =
      all.group("posterior").counter("chain", islands).counter("draw", draws.at(0).size() / islands);
  for (std::size_t k = 0; k < draws.size(); ++k) drawn.add(posterior[k].name, {"chain", "draw"}, draws[k]);
  posterior.write(all.group("summary"));

  Dataset::Group& by_stage = all.group("stages").counter("stage", stages.size());
  const auto add = [&](const char* name, auto member) {
    std::vector<double> values;
    for (const SampleStage& stage : stages) values.push_back(static_cast<double>(stage.*member));
    by_stage.add(name, {"stage"}, values);
  };
  add("temperature", &SampleStage::temperature);
  if (method == SampleMethod::Ibis) add("rows", &SampleStage::rows);
  add("log_evidence", &SampleStage::log_evidence);
  add("ess", &SampleStage::ess);
  add("resampled", &SampleStage::resampled);
  add("moves", &SampleStage::moves);
  add("acceptance", &SampleStage::acceptance);

  all.set("log_evidence", log_evidence).set("standard_error", standard_error);
  all.set("path_log_evidence", path_log_evidence).set("path_standard_error", path_standard_error);
  all.set("method", name_of(method)).set("move", name_of(move)).set("particles", particles).set("islands", islands);
  all.set("restarts", restarts);
  estimation.write(all);
  return all;
}

}  // namespace shoal
