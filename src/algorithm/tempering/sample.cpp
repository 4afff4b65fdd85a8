// sample(): the posterior and the evidence of a static model.

#include <fmt/core.h>

#include <shoal/algorithm/tempering/sample.hpp>
#include <shoal/engine/run_driver.hpp>

#include "algorithm/common/option_tables.hpp"
#include "algorithm/tempering/route.hpp"
#include "algorithm/upgrade/checks_0_1.hpp"
#include "backend/common/fault.hpp"

namespace shoal {
namespace {

constexpr std::size_t most_draws = 100'000'000;
// With fewer particles a pilot could not give the shape of the posterior.
constexpr std::size_t least_for_a_pilot = 64;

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

// A fixed schedule and a custom move are written for the path from the prior, so they have no pilot. Nor does a saved
// run that had none.
SampleMethod settled_method(const SampleOptions& options, const Checkpoint& checkpoint) {
  const bool from_prior = !options.temperatures.empty() || !options.custom_moves.empty() ||
                          options.particles < least_for_a_pilot ||
                          checkpoint.recall("method") == name_of(SampleMethod::WasteFree);
  return options.method == SampleMethod::Auto && from_prior ? SampleMethod::WasteFree : options.method;
}

}  // namespace

SampleResult sample(const Model& model, const Data& data, const SampleOptions& options) {
  RunDriver driver(options.run, options.checkpoint);
  Checkpoint& checkpoint = driver.checkpoint();
  check(options);
  SampleOptions settled = options;
  settled.run = driver.options();
  settled.method = settled_method(options, checkpoint);
  const StaticTarget target(model, data, options.parameters);
  tempering::Route route(target, settled, driver);

  identify_options(checkpoint, settled);
  identify_run(checkpoint, "sample", target.model(), route.run().sampler());
  identify_data(checkpoint, target.model());
  checkpoint.identify("parameters", fingerprint_of(target.estimation().values, target.estimation().free));
  if (settled.method == SampleMethod::Auto) {
    checkpoint.identify("particles and islands", fmt::format("{} and {}", options.particles, options.islands));
  }
  std::optional<SampleResult> result;
  try {
    if (!driver.resume([&](Archive& archive) { archive(route); })) route.run().start();
    if (const auto checks = ChecksOf01::of(checkpoint)) route.run().check(*checks);
    result = route.follow();
  } catch (const ParticleError& error) {
    throw ParticleError(fmt::format("{}: {}", route.run().place(), cause_of(error)), error.step, error.filter,
                        error.particle);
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
  all.set("bridge_log_evidence", bridge_log_evidence).set("bridge_standard_error", bridge_standard_error);
  all.set("method", name_of(method)).set("move", name_of(move)).set("particles", particles).set("islands", islands);
  all.set("restarts", restarts)
      .set("start", from_reference ? "reference" : "prior")
      .set("failed_solves", failed_solves);
  estimation.write(all);
  return all;
}

}  // namespace shoal
