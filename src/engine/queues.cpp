// Running a sampler's queues of steps as iterations, and recording what each iteration found.

#include <fmt/core.h>

#include <algorithm>
#include <shoal/engine/chunk_sizer.hpp>
#include <shoal/engine/sampler.hpp>
#include <shoal/support/archive.hpp>

#include "backend/common/checks.hpp"
#include "support/lists.hpp"

namespace shoal {
namespace {

constexpr std::size_t most_iterations_in_a_call = 1024;

}  // namespace

void Iteration::serialize(Archive& archive) {
  const auto transfer_monitors = [&] {
    std::size_t count = monitors.size();
    archive(count);
    monitors.resize(count);
    for (Records::Moments& moments : monitors) archive(moments.mean, moments.sd);
  };
  archive.record("Iteration")
      .field("ess", ess)
      .field("resampled", resampled)
      .field("log_z", log_z)
      .field("acceptance", acceptance)
      .field("path_position", path_position)
      .field("path_integrand", path_integrand)
      .field("monitors", transfer_monitors);
}

Sampler& Sampler::set_initializer(Step step) {
  queues_.initializer = step;
  return *this;
}

Sampler& Sampler::add_move(Step step) {
  queues_.moves.push_back(step);
  return *this;
}

Sampler& Sampler::add_mcmc(Step step) {
  queues_.mcmc.push_back(step);
  return *this;
}

Sampler& Sampler::add_monitor(std::string name, Expression value) {
  if (std::ranges::count(queues_.monitor_names, name) > 0) throw InputError("two monitors are named " + name);
  queues_.monitor_names.push_back(std::move(name));
  queues_.monitors.push_back(std::move(value));
  queues_.monitoring.reset();
  return *this;
}

Sampler& Sampler::set_path(Expression position, Expression integrand) {
  queues_.path = {std::move(position), std::move(integrand)};
  queues_.monitoring.reset();
  return *this;
}

Sampler::Step Sampler::idle_step() {
  if (!queues_.idle) queues_.idle = add_step([](Particle&) {});
  return *queues_.idle;
}

void Sampler::run_queues(const std::vector<Step>& moves, const std::vector<Step>& mcmc, std::size_t count) {
  const bool monitored = !queues_.monitors.empty() || !queues_.path.empty();
  if (monitored && !queues_.monitoring) {
    queues_.monitoring = add_step([&](Particle& particle) {
      for (const Expression& value : queues_.monitors) particle.record(value(particle));
      for (const Expression& value : queues_.path) particle.record(value(particle));
    });
  }
  // A tick resamples as it starts, so some tick must follow the moves, and some tick must come first to give the ESS.
  // An idle step stands in where a queue is empty.
  std::vector<Step> steps = moves.empty() ? std::vector{idle_step()} : moves;
  const std::size_t resampling = steps.size();
  steps.insert(steps.end(), mcmc.begin(), mcmc.end());
  if (monitored || mcmc.empty()) steps.push_back(monitored ? *queues_.monitoring : idle_step());

  const std::size_t first = iterations_.empty() ? 0 : iterations_[0].size();
  const std::uint32_t first_tick = next_step_;
  Schedule schedule = {.row_inputs = 1};
  for (std::uint32_t tick = 0; tick < count * steps.size(); ++tick) {
    const std::size_t place = tick % steps.size(), iteration = first + tick / steps.size();
    schedule.ticks.push_back(
        {.stage = steps[place], .step = first_tick + tick, .threshold = place == resampling ? options_.threshold : 0});
    schedule.rows.push_back(static_cast<double>(iteration));
  }
  const std::vector<Tally> before = population().tallies();
  Records records;
  try {
    records = run(std::move(schedule));
  } catch (const ParticleError& error) {
    iterations_.clear();
    throw ParticleError(fmt::format("iteration {}, {}", first + (error.step - first_tick) / steps.size(), error.what()),
                        error.step, error.filter, error.particle);
  }

  iterations_.resize(options_.filters);
  for (std::size_t f = 0; f < options_.filters; ++f) {
    double log_z = before[f].log_z();
    for (std::size_t start = 0; start < count * steps.size(); start += steps.size()) {
      Iteration found = {records.at(start + resampling - 1, f).ess, records.at(start + resampling, f).resampled};
      for (std::size_t k = 0; k < steps.size(); ++k) {
        if (log_z > -INFINITY) log_z += records.at(start + k, f).increment;
        if (k < resampling ? moves.empty() : k >= resampling + mcmc.size()) continue;
        const std::size_t end = steps_.plan.stages[steps[k]].monitored.size();
        const auto mean = [&](std::size_t monitor) { return records.moments_at(start + k, f, monitor).mean; };
        found.acceptance.push_back(steps_.details[steps[k]].proposes ? mean(end - 2) / mean(end - 1) : NAN);
      }
      found.log_z = log_z;
      const auto at_end = [&](std::size_t monitor) { return records.moments_at(start + steps.size() - 1, f, monitor); };
      for (std::size_t k = 0; k < queues_.monitors.size(); ++k) found.monitors.push_back(at_end(k));
      if (!queues_.path.empty()) {
        found.path_position = at_end(queues_.monitors.size()).mean;
        found.path_integrand = at_end(queues_.monitors.size() + 1).mean;
      }
      iterations_[f].push_back(std::move(found));
    }
  }
}

void Sampler::initialize() {
  if (!queues_.initializer) throw InputError("the sampler has no initialiser: call set_initializer()");
  if (population_) population_->reset();
  iterations_.clear();
  run_queues({*queues_.initializer}, {}, 1);
}

void Sampler::iterate(std::size_t count) {
  if (iterations_.empty()) throw InputError("the sampler is not initialised: call initialize() before iterate()");
  const ProgressCallback& progress = options_.run.progress;
  // An iteration may take very long, so a run that reports progress starts with a chunk of one.
  ChunkSizer chunks(progress ? INFINITY : 1, most_iterations_in_a_call);
  for (std::size_t done = 0; done < count;) {
    const std::size_t more = chunks.next(count - done);
    run_queues(queues_.moves, queues_.mcmc, more);
    done += more;
    if (progress) progress({"iterations", done, count});
  }
}

void Sampler::reset() {
  if (population_) population_->reset();
  next_step_ = 0;
  iterations_.clear();
}

void Sampler::resample() {
  const Step idle = idle_step();
  run({.ticks = {{.stage = idle, .step = next_step_, .threshold = resample_always}}, .record = false});
  for (std::vector<Iteration>& own : iterations_) own.back().resampled = true;
}

const std::vector<Iteration>& Sampler::iterations(std::size_t filter) const {
  static const std::vector<Iteration> no_iterations;
  check_access(shape(), Population::log_weights, filter);
  return iterations_.empty() ? no_iterations : iterations_.at(filter);
}

std::vector<Records::Moments> Sampler::monitor(std::string_view name, std::size_t filter) const {
  const std::vector<std::string>& names = queues_.monitor_names;
  const auto place = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
  if (place == names.size()) {
    throw InputError(fmt::format("the sampler has no monitor named '{}'; it has {}", name, listed(names)));
  }
  std::vector<Records::Moments> series;
  for (const Iteration& found : iterations(filter)) {
    series.push_back(place < found.monitors.size() ? found.monitors[place] : Records::Moments{NAN, NAN});
  }
  return series;
}

double Sampler::path_log_z(std::size_t filter) const {
  if (queues_.path.empty()) throw InputError("the sampler has no path: call set_path() before initialize()");
  const std::vector<Iteration>& all = iterations(filter);
  double total = 0;
  for (std::size_t t = 1; t < all.size(); ++t) {
    total +=
        (all[t].path_position - all[t - 1].path_position) * (all[t].path_integrand + all[t - 1].path_integrand) / 2;
  }
  return total;
}

}  // namespace shoal
