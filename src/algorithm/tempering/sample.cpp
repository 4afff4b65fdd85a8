// sample(): the posterior and the evidence of a static model, by tempering from the prior.

#include <fmt/core.h>

#include <algorithm>
#include <shoal/algorithm/tempering/sample.hpp>

#include <shoal/engine/run_driver.hpp>
#include "algorithm/common/batch_control.hpp"
#include "algorithm/common/option_tables.hpp"
#include "algorithm/tempering/mixing_check.hpp"
#include "algorithm/tempering/posterior.hpp"
#include "algorithm/upgrade/checks_0_1.hpp"
#include "backend/common/fault.hpp"

namespace shoal {
namespace {

// Withholds the evidence under an improper prior, and says what it means under a prior with a factor.
void qualify_evidence(SampleResult& result, const Outline& outline) {
  if (const auto reason = outline.why_no_evidence(result.estimation.free)) {
    result.log_evidence = result.standard_error = result.path_log_evidence = result.path_standard_error = NAN;
    for (SampleStage& stage : result.stages) stage.log_evidence = NAN;
    result.warnings.push_back(*reason);
  } else if (outline.has_prior_factor) {
    result.warnings.emplace_back(
        "the evidence counts the factor in prior() as it is written, so it compares with another model's only if the "
        "prior, with that factor, integrates to 1");
  }
}

using namespace tempering;

constexpr std::size_t most_stages_in_a_batch = 100'000, most_draws = 100'000'000;
// More particles than this are thinned before they are copied to the host.
constexpr std::size_t enough_draws = 1 << 20;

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

// An SMC sampler (Del Moral, Doucet and Jasra 2006). Each stage raises the likelihood's temperature, weighs the
// particles by the rise, resamples them and moves them by MCMC. The method ibis does so for one batch of rows after
// another, and the others for all the rows as one batch. The particles are in islands, each of which is one filter of
// the sampler. Mover adapts the moves, and MixingCheck the length of the rises.
class SmcSampler {
 public:
  SmcSampler(const StaticTarget& target, const SampleOptions& options, RunDriver& driver)
      : driver_(driver),
        target_(target),
        options_(options),
        rows_(target.model().rows().count),
        steps_(target, options, islands_for(options)),
        probe_(steps_.sampler, [&](Particle& particle) { return particle[target.likelihood_column()]; }),
        mover_(target, options, steps_),
        path_(islands_for(options)),
        untuned_(steps_.blocks),
        mixing_{options, particles()} {}

  const Sampler& sampler() const { return steps_.sampler; }
  void check(const ChecksOf01& checks) const {
    checks.particles(target_, sampler(), at_.first_row, at_.rows, options_.method == SampleMethod::Ibis);
  }
  void start() { steps_.draw_prior(); }
  bool finished() const { return at_.temperature == 1 && at_.first_row + at_.rows == rows_; }
  // Where the run is, for an error message.
  std::string place() const {
    return stages_.empty() ? "at a draw from the prior" : fmt::format("at the temperature {:.3g}", at_.temperature);
  }

  // Runs one stage: the moves that the last rise in temperature calls for, and then the next rise.
  void advance() {
    const bool by_ess = options_.temperatures.empty() && options_.criterion == StepCriterion::Ess;
    const bool batch_done = stages_.empty() || at_.temperature == 1;
    if (options_.method == SampleMethod::WasteFree && !batch_done) {
      // The particles are about to be resampled, after which their ESS is what the conditional ESS is now.
      const double next = next_temperature(StepCriterion::ConditionalEss);
      const std::size_t moves = move(true, next - at_.temperature).moves;
      if (must_restart()) return restart();
      return rise(next, steps_.pick(moves));
    }
    // A batch that was added in a single rise needs no moves, unless the ESS has fallen below the threshold.
    if (!batch_done || (!stages_.empty() && stages_.back().ess < options_.threshold * particles())) move(by_ess, 0);
    if (must_restart()) return restart();
    if (batch_done) begin_batch();
    const double next = next_temperature(options_.criterion);
    rise(next, steps_.weigh(next - at_.temperature));
  }

  // Moves the particles at the posterior until they have given enough draws, and summarises those. Returns nothing if
  // these moves made the run start again.
  std::optional<SampleResult> conclude() {
    const std::size_t islands = sampler().options().filters;
    SampleResult result = {.estimation = target_.estimation(),
                           .method = options_.method,
                           .move = steps_.kind,
                           .particles = islands * sampler().options().particles,
                           .islands = islands,
                           .restarts = mixing_.restarts,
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

    const PooledEvidence evidence(log_zs(sampler())), path(path_.totals());
    result.log_evidence = evidence.log_mean, result.standard_error = evidence.standard_error;
    result.path_log_evidence = path.log_mean, result.path_standard_error = path.standard_error;
    result.stages = stages_;
    summarise(names, values, each, evidence, Angles(target_.model()), options_.run.threads, result);
    mixing_.conclude(result, target_, path_.total_shortfall(), unmoved);
    warn_of_precision(result, target_, sampler().population());
    warn_of_unused_values(result, target_.model().outline());
    qualify_evidence(result, target_.model().outline());
    return result;
  }

  void serialize(Archive& archive) {
    archive.record("sample")
        .field("sampler", steps_.sampler)
        .field("path", path_)
        .field("stages", stages_)
        .field("unmixed", mixing_.unmixed)
        .field("temperature", at_.temperature)
        .field("first_row", at_.first_row)
        .field("rows", at_.rows)
        .field("stages_in_batch", stages_in_batch_)
        .field("restarts", mixing_.restarts)
        .field("lagged", mixing_.fell_short)
        .field("step_sizes", [&] {
          for (ParameterBlock& block : steps_.blocks) archive(block.step_size);
        });
  }

 private:
  double particles() const { return static_cast<double>(sampler().options().filters * sampler().options().particles); }

  bool must_restart() const { return mixing_.calls_for_restart(sampler(), stages_.size(), finished()); }

  void restart() {
    ++mixing_.restarts;
    // The ticks go on counting from where they were, so the new start makes new draws.
    steps_.sampler.population().reset();
    steps_.blocks = untuned_;
    path_ = PathIntegral(sampler().options().filters);
    at_ = {}, stages_ = {}, mixing_.unmixed = {}, mixing_.fell_short = false;
    start();
  }

  // Adds the next batch of rows, at a temperature of 0.
  void begin_batch() {
    const std::size_t first = at_.first_row + at_.rows;
    const std::size_t size = options_.method != SampleMethod::Ibis ? rows_
                             : options_.batch != 0                 ? options_.batch
                                                                   : std::max<std::size_t>(1, first / 10);
    at_ = {0, first, std::min(size, rows_ - first)};
    stages_in_batch_ = 0;
    path_.begin_batch(steps_.begin_batch(at_));
    if (std::ranges::max(log_zs(sampler())) > -INFINITY) return;
    const std::string what = first == 0 ? "drawn from the prior" : fmt::format("that fit the first {} rows", first);
    throw Error(fmt::format("the likelihood is 0 at all {} particles {}: check the data, or use more particles",
                            particles(), what));
  }

  double next_temperature(StepCriterion criterion) {
    const double now = at_.temperature;
    if (!options_.temperatures.empty()) return *std::ranges::upper_bound(options_.temperatures, now);
    probe_.load(steps_.sampler);
    const double rise = probe_.power_for(mixing_.ess_share(), criterion, 1 - now, 0.05);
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
    stages_.push_back({to, at_.first_row + at_.rows, PooledEvidence(log_zs(sampler())).log_mean, ess});
    show_progress();
  }

  MoveOutcome move(bool resamples, double next_rise) {
    MoveOutcome moved = mover_.move(at_, resamples, next_rise, [&] { show_progress(); });
    path_.moved(moved.records);
    SampleStage& stage = stages_.back();
    mixing_.note(moved, path_, stage);
    stage.resampled = moved.resampled, stage.acceptance = moved.acceptance, stage.moves += moved.moves;
    return moved;
  }

  void show_progress() const {
    const std::vector<double>& fixed = options_.temperatures;
    driver_.report(options_.method == SampleMethod::Ibis
                       ? Progress{"rows", at_.first_row, rows_}
                       : Progress{"stages", stages_.size(), fixed.size() - std::ranges::count(fixed, 0)});
  }

  RunDriver& driver_;
  const StaticTarget& target_;
  const SampleOptions& options_;
  std::size_t rows_;
  TracedSteps steps_;
  IncrementProbe probe_;
  Mover mover_;
  PathIntegral path_;
  std::vector<ParameterBlock> untuned_;
  MixingCheck mixing_;
  TemperedRows at_;
  std::size_t stages_in_batch_ = 0;
  std::vector<SampleStage> stages_;
};

}  // namespace

SampleResult sample(const Model& model, const Data& data, const SampleOptions& options) {
  RunDriver driver(options.run, options.checkpoint);
  check(options);
  SampleOptions settled = options;
  settled.run = driver.options();
  const StaticTarget target(model, data, options.parameters);
  SmcSampler run(target, settled, driver);

  Checkpoint& checkpoint = driver.checkpoint();
  identify_options(checkpoint, options);
  identify_run(checkpoint, "sample", target.model(), run.sampler());
  identify_data(checkpoint, target.model());
  checkpoint.identify("parameters", fingerprint_of(target.estimation().values, target.estimation().free));
  std::optional<SampleResult> result;
  try {
    if (!driver.resume([&](Archive& archive) { archive(run); })) run.start();
    if (const auto checks = ChecksOf01::of(checkpoint)) run.check(*checks);
    while (!result) {
      for (; !run.finished(); driver.poll()) run.advance();
      driver.save();
      result = run.conclude();
    }
  } catch (const ParticleError& error) {
    throw ParticleError(fmt::format("{}: {}", run.place(), cause_of(error)), error.step, error.filter, error.particle);
  }
  driver.finish(*result, result->run);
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
