#include "algorithm/tempering/smc_sampler.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "algorithm/common/batch_control.hpp"
#include "algorithm/tempering/bridge.hpp"
#include "algorithm/tempering/posterior.hpp"
#include "algorithm/upgrade/checks_0_1.hpp"
#include "trace/overflow_scope.hpp"

namespace shoal::tempering {
namespace {

constexpr std::size_t most_stages_in_a_batch = 100'000;
// More particles than this are thinned before they are copied to the host.
constexpr std::size_t enough_draws = 1 << 20;
// The most particles that are copied to the host for bridge sampling, or to fit a reference.
constexpr std::size_t most_in_a_snapshot = 1 << 16;
// The particles have settled when a round of moves raises their mean log-likelihood by less than this many sds.
constexpr double least_climb = 0.1;
constexpr std::size_t most_settling_rounds = 50;
// A pilot gives up if the likelihood is above 0 at less than this share of its first particles. It needs more if the
// others overflowed, since those that are left are then nearly as extreme.
constexpr double least_pilot_share = 0.02, least_share_after_overflow = 0.25;

std::size_t islands_for(const SampleOptions& options) {
  if (options.islands != 0) return options.islands;
  return options.particles >= 4096 ? 16 : std::min<std::size_t>(8, options.particles / 2);
}

}  // namespace

SmcSampler::SmcSampler(StaticTarget target, SampleOptions options, Leg leg, RunDriver& driver)
    : driver_(driver),
      target_(std::move(target)),
      options_(std::move(options)),
      leg_(leg),
      rows_(target_.model().rows().count),
      steps_(target_, options_, islands_for(options_)),
      probe_(steps_.sampler, [&](Particle& particle) { return particle[target_.likelihood_column()]; }),
      mover_(target_, options_, steps_),
      path_(islands_for(options_)),
      untuned_(steps_.blocks),
      mixing_{options_, particles()} {
  mover_.hurried = leg == Leg::Pilot;
  std::vector<std::uint64_t> streams = sampler().streams();
  for (std::uint64_t& stream : streams) stream += first_stream(0, static_cast<std::uint64_t>(leg));
  steps_.sampler.set_streams(std::move(streams));
}

void SmcSampler::check(const ChecksOf01& checks) const {
  checks.particles(target_, sampler(), at_.first_row, at_.rows, options_.method == SampleMethod::Ibis);
}

std::string SmcSampler::place() const {
  if (!stages_.empty()) return fmt::format("at the temperature {:.3g}", at_.temperature);
  return leg_ == Leg::FromReference ? "at a draw near the posterior" : "at a draw from the prior";
}

// A Hamiltonian move takes two gradients or more. The random walk is chosen where a gradient costs about as much as one
// evaluation for each coordinate.
double SmcSampler::cost_in_gradients() const {
  double moves = 0;
  for (const SampleStage& stage : stages_) moves += static_cast<double>(stage.moves);
  return particles() * moves * (steps_.kind == MoveKind::RandomWalk ? 1 / static_cast<double>(target_.size() + 1) : 2);
}

void SmcSampler::advance() {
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

Snapshot SmcSampler::snapshot() {
  const SamplerOptions& size = sampler().options();
  Sampler copy = sampler().resized(size.filters, std::min(size.particles, most_in_a_snapshot / size.filters + 1));
  copy.resample_from(steps_.sampler);
  return {target_, copy, log_zs(sampler())};
}

Snapshot SmcSampler::explore(std::size_t draws) {
  mover_.hurried = false;
  settle();
  Snapshot all = snapshot();
  for (mover_.hurried = true; all.size() < draws; all.append(snapshot())) move(true, 0);
  return all;
}

std::optional<SampleResult> SmcSampler::conclude(const StudentMixture& reference) {
  const std::size_t islands = sampler().options().filters;
  SampleResult result = {.estimation = target_.estimation(),
                         .method = options_.method,
                         .move = steps_.kind,
                         .particles = islands * sampler().options().particles,
                         .islands = islands,
                         .restarts = mixing_.restarts,
                         .from_reference = leg_ == Leg::FromReference,
                         .warnings = target_.model().rows().warnings,
                         .run = sampler().info()};
  std::vector<std::string> names = result.estimation.estimated;
  const std::vector<std::string>& derived = target_.model().outline().derived;
  names.insert(names.end(), derived.begin(), derived.end());
  std::vector<std::vector<double>> values(names.size());
  const std::size_t each =
      std::min(sampler().options().particles, (std::max(options_.draws, enough_draws) - 1) / islands + 1);
  MoveOutcome last;
  do {
    last = settle();
    if (must_restart()) return restart(), std::nullopt;
    const std::vector<std::vector<double>> more = steps_.report(each);
    for (std::size_t k = 0; k < names.size(); ++k) values[k].insert(values[k].end(), more[k].begin(), more[k].end());
  } while (values[0].size() < options_.draws);

  const PooledEvidence evidence(log_zs(sampler())), path(path_.totals());
  result.log_evidence = evidence.log_mean;
  result.standard_error = mixing_.widened(evidence.standard_error, path_.total_shortfall());
  result.path_log_evidence = path.log_mean, result.path_standard_error = path.standard_error;
  result.stages = stages_;
  summarise(names, values, each, evidence, Angles(target_.model()), options_.run.threads, result);

  RunOptions same_device = options_.run;
  same_device.backend = sampler().backend();
  const OverflowScope overflows(!first_overflow.empty());
  const BridgeEstimate bridge = bridge_estimate(target_, snapshot(), reference, same_device);
  const bool draws_mixed = options_.moves == 0 && !last.unmixed && last.unmoved < 0.5;
  const bool bridged =
      reconcile(result, bridge, draws_mixed, leg_ != Leg::Only || mixing_.restarts > 0 || mixing_.fell_short);
  mixing_.warn(result, target_, bridged ? IslandMean() : path_.total_shortfall(), last.unmoved);
  warn_of_failed_draws(result, failed_solves_, bridge, first_overflow);
  warn_of_precision(result, target_, sampler().population());
  warn_of_unused_values(result, target_.model().outline());
  qualify_evidence(result, target_.model().outline());
  return result;
}

void SmcSampler::serialize(Archive& archive) {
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
      .field("step_sizes",
             [&] {
               for (ParameterBlock& block : steps_.blocks) archive(block.step_size);
             })
      .optional_field("failed_solves", failed_solves_)
      .optional_field("first_overflow", first_overflow);
}

bool SmcSampler::must_restart() const {
  return leg_ != Leg::Pilot && mixing_.calls_for_restart(sampler(), stages_.size(), finished());
}

void SmcSampler::restart() {
  ++mixing_.restarts;
  // The ticks go on counting from where they were, so the new start makes new draws.
  steps_.sampler.population().reset();
  steps_.blocks = untuned_;
  path_ = PathIntegral(sampler().options().filters);
  at_ = {}, stages_ = {}, mixing_.unmixed = {}, mixing_.fell_short = false;
  start();
}

void SmcSampler::begin_batch() {
  const std::size_t first = at_.first_row + at_.rows;
  const std::size_t size = options_.method != SampleMethod::Ibis ? rows_
                           : options_.batch != 0                 ? options_.batch
                                                                 : std::max<std::size_t>(1, first / 10);
  at_ = {0, first, std::min(size, rows_ - first)};
  stages_in_batch_ = 0;
  path_.begin_batch(steps_.begin_batch(at_));
  failed_solves_ += steps_.failed_solves();
  const double least_share = leg_ != Leg::Pilot       ? 0
                             : first_overflow.empty() ? least_pilot_share
                                                      : least_share_after_overflow;
  if (PooledEvidence(log_zs(sampler())).log_mean > std::log(least_share)) return;
  const std::string what = first == 0 ? "drawn from the prior" : fmt::format("that fit the first {} rows", first);
  const std::string solves = failed_solves_ > 0 ? fmt::format(", and a solver failed at {}", failed_solves_) : "";
  throw NoParticleFits(
      fmt::format("the likelihood is 0 at all {} particles {}{}: check the data, or use more particles", particles(),
                  what, solves));
}

double SmcSampler::next_temperature(StepCriterion criterion) {
  const double now = at_.temperature;
  if (!options_.temperatures.empty()) return *std::ranges::upper_bound(options_.temperatures, now);
  probe_.load(steps_.sampler);
  const double rise = probe_.power_for(mixing_.ess_share(), criterion, 1 - now, 0.05);
  if (rise == 1 - now) return 1;
  if (now + rise > now && ++stages_in_batch_ < most_stages_in_a_batch) return std::min(now + rise, 1.0);
  throw Error(fmt::format("the temperature is stuck at {} after {} stages: the likelihood may be unbounded", now,
                          stages_.size()));
}

void SmcSampler::rise(double to, const Records& records) {
  path_.rise(to - at_.temperature, records);
  at_.temperature = to;
  double ess = 0;
  for (const Records::Entry& entry : records.entries) ess += entry.ess > 0 ? entry.ess : 0;
  if (ess == 0) throw Error(fmt::format("all weights vanished at the temperature {}", to));
  stages_.push_back({to, at_.first_row + at_.rows, PooledEvidence(log_zs(sampler())).log_mean, ess});
  show_progress();
}

MoveOutcome SmcSampler::move(bool resamples, double next_rise) {
  MoveOutcome moved = mover_.move(at_, resamples, next_rise, [&] { show_progress(); });
  path_.moved(moved.records);
  SampleStage& stage = stages_.back();
  mixing_.note(moved, path_, stage);
  stage.resampled = moved.resampled, stage.acceptance = moved.acceptance, stage.moves += moved.moves;
  return moved;
}

// Mover judges mixing by how far the particles are from where they began. Particles that are still drifting towards the
// posterior pass that test too, so the moves are repeated until the mean log-likelihood stops rising.
MoveOutcome SmcSampler::settle() {
  for (std::size_t round = 1;; ++round) {
    MoveOutcome moved = move(true, 0);
    if (options_.moves != 0 || must_restart() || !path_.last_climb().exceeds(least_climb)) return moved;
    if (round < most_settling_rounds) continue;
    moved.unmixed = mixing_.unmixed.emplace_back(target_.size());
    return moved;
  }
}

// Once the data outweigh the start, each stage of an adaptive schedule multiplies the temperature by about the same
// factor.
std::size_t SmcSampler::expected_stages() const {
  const std::vector<double>& fixed = options_.temperatures;
  if (!fixed.empty()) return fixed.size() - std::ranges::count(fixed, 0);
  const std::size_t done = stages_.size(), span = std::min<std::size_t>(done - 1, 3);
  if (at_.temperature == 1) return done;
  if (span == 0) return 0;
  const double growth = std::log(at_.temperature / stages_[done - 1 - span].temperature) / static_cast<double>(span);
  return done + static_cast<std::size_t>(std::clamp(std::ceil(-std::log(at_.temperature) / growth), 1.0, 1e9));
}

void SmcSampler::show_progress() const {
  if (options_.method == SampleMethod::Ibis) return driver_.report({"rows", at_.first_row, rows_});
  driver_.report({leg_ == Leg::Pilot ? "pilot stages" : "stages", stages_.size(), expected_stages(), at_.temperature});
}

}  // namespace shoal::tempering
