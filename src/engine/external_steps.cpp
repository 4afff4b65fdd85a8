// The code that a plan cannot hold: steps in plain C++, hand-written kernels, and users' own resampling schemes.

#include <fmt/core.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <cmath>

#include <algorithm>
#include <mutex>
#include <shoal/backend/choice.hpp>
#include <shoal/engine/step_runner.hpp>
#include <shoal/support/communicator.hpp>

#include "backend/common/fault.hpp"
#include "engine/columns.hpp"

namespace shoal {
namespace {

// A site is one part of a draw's address (see compiler/philox.hpp). External code and users' resamplers get sites above
// those of any traced code in the same tick.
constexpr std::uint32_t external_site = resampling_site - 1, scheme_site = resampling_site - 2;

// After the named columns, external code leaves its log factor, its accepted proposals and all its proposals.
constexpr std::size_t external_results = 3;

void run_on_host(const std::function<void(HostParticle&)>& code, tbb::task_arena& threads, Population& population,
                 const Script& script, const std::vector<std::string>& names) {
  const Shape& shape = population.shape;
  const Tick& tick = script.ticks[0];
  const std::vector<Tally> tallies = population.tallies();
  const std::size_t all = shape.filters * shape.particles, width = names.size();
  std::vector<std::vector<double>> columns;
  for (std::size_t k = 0; k < width + external_results; ++k) {
    columns.push_back(k < width ? population.read(k) : std::vector<double>(all));
  }

  const auto run_one = [&](std::size_t place, std::vector<double>& values) {
    const std::size_t filter = place / shape.particles, index = place % shape.particles;
    if (tallies[filter].collapsed_at) return;
    const std::size_t row = (script.data_sets.empty() ? 0 : script.data_sets[filter]) * script.row_inputs;
    for (std::size_t k = 0; k < width; ++k) values[k] = columns[k][place];
    HostParticle particle = {
        .columns = values,
        .names = names,
        .random = {stream_key(script.seed, script.streams[filter]),
                   {static_cast<std::uint32_t>(index), tick.step, site_word(tick.substream, external_site)}},
        .index = index,
        .filter = filter,
        .iteration = script.row_inputs > 0 ? script.rows[row] : NAN,
        .filter_inputs = std::span(script.filters).subspan(filter * script.filter_inputs, script.filter_inputs)};
    code(particle);
    for (std::size_t k = 0; k < width; ++k) columns[k][place] = values[k];
    columns[width][place] = particle.log_factor_sum;
    columns[width + 1][place] = particle.accepted_count;
    columns[width + 2][place] = particle.proposed_count;
  };

  // The first particle to fail is the one reported, on any number of threads.
  std::atomic<std::size_t> failed = all;
  std::mutex mutex;
  std::string cause;
  const auto fail = [&](std::size_t place, const char* what) {
    const std::lock_guard lock(mutex);
    if (place < failed) failed = place, cause = what;
  };
  threads.execute([&] {
    tbb::parallel_for(tbb::blocked_range<std::size_t>(0, all), [&](const tbb::blocked_range<std::size_t>& range) {
      std::size_t place = range.begin();
      try {
        for (std::vector<double> values(width); place < std::min(range.end(), failed.load()); ++place) {
          run_one(place, values);
        }
      } catch (const std::exception& error) {
        fail(place, error.what());
      } catch (...) {
        fail(place, "its C++ code threw an exception");
      }
    });
  });
  if (failed < all)
    throw particle_error(cause, tick.step, failed / shape.particles, failed % shape.particles, shape.filters);
  for (std::size_t k = 0; k < columns.size(); ++k) population.write(k, columns[k]);
}

void require_one_process(const char* what, const RunOptions& options) {
  if (Communicator::current().size() == 1 || options.backend) return;
  throw InputError(fmt::format("{} needs all the particles in one process, so ranks cannot share it", what));
}

void check_parents(const std::vector<std::size_t>& parents, const std::vector<double>& weights) {
  if (parents.size() != weights.size()) {
    throw InputError(
        fmt::format("the resampling scheme gave {} parents for {} particles", parents.size(), weights.size()));
  }
  for (const std::size_t parent : parents) {
    if (parent < weights.size() && weights[parent] > 0) continue;
    throw InputError(fmt::format("the resampling scheme gave the parent {}, which {}", parent,
                                 parent < weights.size() ? "has no weight" : "is past the last particle"));
  }
}

}  // namespace

double& HostParticle::operator[](std::size_t column) {
  if (column < columns.size()) return columns[column];
  throw InputError(fmt::format("there is no column {}; the particles have {}", column, columns.size()));
}

double& HostParticle::operator[](std::string_view name) { return columns[find_column(names, name)]; }

// External code runs between two stages. The first resamples and clears the scratch columns. The second, which is the
// step's own, checks and adds the log factor and takes the monitors.
StepSet::Step StepSet::add_external_step(ExternalCode code, std::vector<std::size_t> monitored) {
  const std::size_t width = options_.columns.size();
  require_one_process("a host or kernel step", options_.run);
  steps_.scratch_columns = std::max(steps_.scratch_columns, external_results);
  if (!steps_.clearing) {
    steps_.clearing = add_step([&](Particle& particle) {
      for (std::size_t k = 0; k < external_results; ++k) particle.trace().output(width + k, 0);
    });
  }
  const auto conclude = [&](Particle& particle) {
    particle.recompute_caches();
    particle.weigh(particle.trace().column(width));
    particle.accepted_ += particle.trace().column(width + 1);
    particle.proposed_ += particle.trace().column(width + 2);
    particle.proposes_ = true;
  };
  const Step step = add_step(conclude, std::move(monitored));
  steps_.details[step].external = std::move(code);
  return step;
}

StepSet::Step StepSet::add_host_step(std::function<void(HostParticle&)> code, std::vector<std::size_t> monitored) {
  const auto cores = static_cast<std::size_t>(tbb::info::default_concurrency()), wanted = options_.run.threads;
  const auto threads = std::make_shared<tbb::task_arena>(wanted == 0 ? cores : std::min(wanted, cores));
  const auto run = [code = std::move(code), threads, names = options_.columns](Population& population,
                                                                               const Script& script, std::size_t) {
    run_on_host(code, *threads, population, script, names);
  };
  return add_external_step(run, std::move(monitored));
}

std::string StepSet::kernel_header() const { return shoal::kernel_header(options_.columns); }

StepSet::Step StepSet::add_kernel_step(KernelCode code, std::vector<std::size_t> monitored) {
  code.source = kernel_header() + "#line 1\n" + code.source;
  const auto run = [code](Population& population, const Script& script, std::size_t size) {
    KernelCode sized = code;
    if (size != 0) sized.local_size = size;
    population.run_kernel(sized, external_site, script);
  };
  const Step step = add_external_step(run, std::move(monitored));
  steps_.details[step].is_kernel = true;
  return step;
}

void StepSet::set_resampler(ResamplingScheme scheme) {
  require_one_process("a resampling scheme of one's own", options_.run);
  steps_.scheme = std::move(scheme);
}

std::vector<bool> StepRunner::resample_by_scheme(const Tick& tick) {
  std::vector<bool> resampled(options_.filters);
  const std::size_t size = options_.particles;
  for (std::size_t filter = 0; filter < options_.filters; ++filter) {
    const double now = ess(filter);
    if (now == 0 || (tick.threshold < resample_always && now >= tick.threshold * static_cast<double>(size))) continue;
    const std::vector<double> shares = weights(filter);
    RandomStream random(stream_key(inputs_.seed, inputs_.streams[filter]),
                        {0, tick.step, site_word(tick.substream, scheme_site)});
    const std::vector<std::size_t> parents = steps_.scheme(shares, random);
    check_parents(parents, shares);
    std::vector<double> children(size);
    population().write(Population::log_weights, children, filter);
    for (std::size_t column = 0; column < options_.columns.size(); ++column) {
      const std::vector<double> values = population().read(column, filter);
      for (std::size_t i = 0; i < size; ++i) children[i] = values[parents[i]];
      population().write(column, children, filter);
    }
    resampled[filter] = true;
  }
  return resampled;
}

}  // namespace shoal
