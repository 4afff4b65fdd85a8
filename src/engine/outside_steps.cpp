// The steps and schemes that a plan cannot hold, and running a script that has them.

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <shoal/engine/sampler.hpp>
#include <shoal/support/communicator.hpp>

#include "backend/common/fault.hpp"
#include "backend/common/program.hpp"
#include "backend/cpu/team.hpp"
#include "engine/columns.hpp"

#if SHOAL_WITH_OPENCL
#include "backend/opencl/hand_written.hpp"
#endif

namespace shoal {
namespace {

// Above the sites of any traced code that shares the tick.
constexpr std::uint32_t outside_site = resampling_site - 1, scheme_site = resampling_site - 2;

// After the named columns, outside code leaves its log factor, its accepted proposals and all its proposals.
constexpr std::size_t outside_results = 3;

void run_on_host(const std::function<void(HostParticle&)>& code, const cpu::Threads& threads, Population& population,
                 const Script& script, const std::vector<std::string>& names) {
  const Shape& shape = population.shape;
  const Tick& tick = script.ticks[0];
  const std::vector<Tally> tallies = population.tallies();
  const std::size_t all = shape.filters * shape.particles, width = names.size();
  std::vector<std::vector<double>> columns;
  for (std::size_t k = 0; k < width + outside_results; ++k) {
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
                   {static_cast<std::uint32_t>(index), tick.step, site_word(tick.substream, outside_site)}},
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
  const std::size_t batch = std::clamp<std::size_t>(all / (16 * threads.count()), 1, 256);
  threads.with_team(std::min(threads.count(), all), [&](cpu::Team& team) {
    team.for_each((all + batch - 1) / batch, [&](std::size_t item, std::size_t) {
      std::size_t place = item * batch;
      try {
        for (std::vector<double> values(width); place < std::min((item + 1) * batch, failed.load()); ++place) {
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

// The script with only its ticks from `first` to before `last`.
Script part_of(const Script& script, std::size_t first, std::size_t last) {
  Script part = script;
  part.ticks.assign(script.ticks.data() + first, script.ticks.data() + last);
  part.rows.clear();
  const std::size_t data_set = script.ticks.size() * script.row_inputs;
  for (std::size_t start = 0; data_set > 0 && start + data_set <= script.rows.size(); start += data_set) {
    const double* rows = script.rows.data() + start;
    part.rows.insert(part.rows.end(), rows + first * script.row_inputs, rows + last * script.row_inputs);
  }
  part.keep_parents = script.keep_parents && last == script.ticks.size();
  return part;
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

#if !SHOAL_WITH_OPENCL
[[noreturn]] void refuse_kernels() {
  throw InputError("a kernel needs OpenCL, and shoal was built with SHOAL_WITH_OPENCL off");
}
#endif

}  // namespace

double& HostParticle::operator[](std::size_t column) {
  if (column < columns.size()) return columns[column];
  throw InputError(fmt::format("there is no column {}; the particles have {}", column, columns.size()));
}

double& HostParticle::operator[](std::string_view name) { return columns[find_column(names, name)]; }

void Sampler::assume_changed(Particle& particle) const {
  for (const Cache& cache : recipe_.caches) cache.compute(particle);
}

// A stage before the code resamples, and one after it checks and adds its factor, and takes the monitors.
Sampler::Step Sampler::add_outside_step(Outside code, std::vector<std::size_t> monitored) {
  const std::size_t width = options_.columns.size();
  require_one_process("a host or kernel step", options_.run);
  reserve_scratch(outside_results);
  if (!recipe_.clearing) {
    recipe_.clearing = add_step([&](Particle& particle) {
      for (std::size_t k = 0; k < outside_results; ++k) particle.trace().output(width + k, 0);
    });
  }
  const auto conclude = [&](Particle& particle) {
    assume_changed(particle);
    particle.weigh(particle.trace().column(width));
    particle.accepted_ += particle.trace().column(width + 1);
    particle.proposed_ += particle.trace().column(width + 2);
    particle.proposes_ = true;
  };
  const Step step = add_step(conclude, std::move(monitored));
  recipe_.steps[step].outside = std::move(code);
  return step;
}

Sampler::Step Sampler::add_host_step(std::function<void(HostParticle&)> code, std::vector<std::size_t> monitored) {
  const auto run = [code = std::move(code), threads = std::make_shared<const cpu::Threads>(options_.run.threads)](
                       Population& population, const Script& script, const SamplerOptions& options, std::size_t) {
    run_on_host(code, *threads, population, script, options.columns);
  };
  return add_outside_step(run, std::move(monitored));
}

#if SHOAL_WITH_OPENCL
std::string Sampler::kernel_header() const { return opencl::particle_header(options_.columns); }

Sampler::Step Sampler::add_kernel_step(KernelCode code, std::vector<std::size_t> monitored) {
  const opencl::HandWritten kernel = {kernel_header() + "#line 1\n" + code.source, std::move(code.name),
                                      std::move(code.set_arguments), code.local_size, outside_site};
  const auto run = [kernel](Population& population, const Script& script, const SamplerOptions&, std::size_t size) {
    opencl::HandWritten sized = kernel;
    if (size != 0) sized.local_size = size;
    opencl::launch(sized, population, script);
  };
  const Step step = add_outside_step(run, std::move(monitored));
  recipe_.steps[step].is_kernel = true;
  return step;
}
#else
std::string Sampler::kernel_header() const { refuse_kernels(); }
Sampler::Step Sampler::add_kernel_step(KernelCode, std::vector<std::size_t>) { refuse_kernels(); }
#endif

void Sampler::set_resampler(ResamplingScheme scheme) {
  require_one_process("a resampling scheme of one's own", options_.run);
  recipe_.scheme = std::move(scheme);
}

std::vector<bool> Sampler::resample_by_scheme(const Tick& tick) {
  std::vector<bool> resampled(options_.filters);
  const std::size_t size = options_.particles;
  for (std::size_t filter = 0; filter < options_.filters; ++filter) {
    const double now = ess(filter);
    if (now == 0 || (tick.threshold < resample_always && now >= tick.threshold * static_cast<double>(size))) continue;
    const std::vector<double> shares = weights(filter);
    RandomStream random(stream_key(script_.seed, script_.streams[filter]),
                        {0, tick.step, site_word(tick.substream, scheme_site)});
    const std::vector<std::size_t> parents = recipe_.scheme(shares, random);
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

// Ticks stay together on the device for as long as they can.
Records Sampler::run_in_parts(const Script& script, std::size_t most_ticks) {
  const auto facts = [&](std::size_t tick) -> const StepFacts& {
    if (script.ticks[tick].stage < recipe_.steps.size()) return recipe_.steps[script.ticks[tick].stage];
    throw InputError("a tick names a step that the sampler lacks");
  };
  const auto by_scheme = [&](std::size_t tick) { return recipe_.scheme && script.ticks[tick].threshold > 0; };
  const std::size_t ticks = script.ticks.size();
  if (script.keep_parents && by_scheme(ticks - 1)) throw InputError("a scheme of one's own keeps no parents");
  if (script.lines != nullptr && recipe_.scheme) throw InputError("a scheme of one's own follows no lines of descent");
  Records all = {.filters = options_.filters};
  for (std::size_t first = 0, last = 1; first < ticks; first = last++) {
    const StepFacts& step = facts(first);
    while (!step.outside && last < std::min(ticks, first + most_ticks) && !facts(last).outside && !by_scheme(last) &&
           facts(last).local_size == step.local_size) {
      ++last;
    }
    Script part = part_of(script, first, last);
    std::vector<bool> resampled(options_.filters);
    if (by_scheme(first)) {
      resampled = resample_by_scheme(part.ticks[0]);
      part.ticks[0].threshold = resample_never;
    }
    if (step.outside) {
      Script before = part;
      before.ticks[0].stage = *recipe_.clearing;
      const Records records = population().advance(*program(), before);
      for (std::size_t f = 0; f < records.entries.size(); ++f)
        resampled[f] = resampled[f] || records.at(0, f).resampled;
      step.outside(population(), part, options_, step.local_size);
      part.ticks[0].threshold = resample_never;
      part.keep_parents = false;
    }
    Records records = population().advance(*program(step.outside ? 0 : step.local_size), part);
    for (std::size_t f = 0; script.record && f < resampled.size(); ++f) records.entries[f].resampled |= resampled[f];
    all.monitors = records.monitors;
    all.entries.insert(all.entries.end(), records.entries.begin(), records.entries.end());
    all.moments.insert(all.moments.end(), records.moments.begin(), records.moments.end());
  }
  return all;
}

}  // namespace shoal
