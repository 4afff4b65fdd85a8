// The rules by which a job gets its backend: the CPU or a device, which device, and how ranks share the job.

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <shoal/backend/choice.hpp>
#include <shoal/backend/cpu/backend.hpp>
#include <shoal/backend/distributed/backend.hpp>
#include <shoal/support/communicator.hpp>

#include "backend/common/checks.hpp"
#include "backend/common/slice.hpp"
#include "backend/cpu/host.hpp"
#include "backend/cpu/store.hpp"
#include "compiler/graph.hpp"

#if SHOAL_WITH_OPENCL
#include <shoal/backend/opencl/backend.hpp>
#include <shoal/opencl/diagnosis.hpp>

#include "backend/opencl/source.hpp"
#endif

namespace shoal {

#if SHOAL_WITH_OPENCL
namespace {

// Why a device cannot run one rank's share of a job, if it cannot.
std::optional<std::string> obstacle_to_job(const opencl::Device& device, const JobSize& job, Precision precision) {
  const std::size_t ranks = Communicator::current().size();
  Shape share = job.shape;
  std::size_t& divided = share.filters >= ranks ? share.filters : share.particles;
  divided = (divided + ranks - 1) / ranks;
  return opencl::obstacle_to(device, precision, share, job.history_values);
}

// The most capable device that can run the job. If none can, it is the most capable one, whose refusal gives the cause.
std::optional<opencl::Device> best_device(bool only_gpus, const JobSize& job, Precision precision) {
  std::vector<opencl::Device> ranked = opencl::ranked_devices();
  std::erase_if(ranked, [&](const opencl::Device& device) { return only_gpus && !device.is_gpu(); });
  for (const opencl::Device& device : ranked) {
    if (!obstacle_to_job(device, job, precision)) return device;
  }
  const auto precise = std::ranges::find_if(ranked, &opencl::Device::has_fp64);
  if (precision == Precision::Double && precise != ranked.end()) return *precise;
  return ranked.empty() ? std::nullopt : std::optional(ranked.front());
}

}  // namespace

std::optional<opencl::Device> choose_opencl_device(const RunOptions& options, const JobSize& job) {
  const std::string& asked = options.device;
  if (asked != "auto" && asked != "gpu" && asked != "opencl") return opencl::find_device(asked);
  std::optional<opencl::Device> best = best_device(asked != "opencl", job, options.precision);
  if (asked != "auto") {
    if (!best) throw InputError(asked == "gpu" ? opencl::no_gpu_advice() : opencl::no_device_advice());
    return best;
  }
  const std::optional<std::string> obstacle =
      best ? obstacle_to_job(*best, job, options.precision) : opencl::hidden_gpu_advice();
  if (!obstacle) return best;
  if (!obstacle->empty() && options.warn) {
    options.warn(fmt::format("this job would gain from a GPU, but runs on the CPU: {}", *obstacle));
  }
  return std::nullopt;
}

// The ranks on one computer take its devices of the chosen kind in turn.
opencl::Device own_device(const opencl::Device& chosen, const std::string& asked) {
  const std::size_t turn = Communicator::current().node().rank;
  const bool by_index = asked.size() <= 2 && asked.find_first_not_of("0123456789") == std::string::npos;
  if (turn == 0 || by_index) return chosen;
  std::vector<opencl::Device> alike;
  std::ranges::copy_if(opencl::devices(), std::back_inserter(alike), [&](const opencl::Device& device) {
    return device.name() == chosen.name() && device.properties().platform == chosen.properties().platform;
  });
  return alike[turn % alike.size()];
}
#endif

double host_bytes(const Shape& shape, Precision precision) {
  return precision == Precision::Single ? cpu::Store<float>::bytes_for(shape) : cpu::Store<double>::bytes_for(shape);
}

// Unless the user says otherwise, the ranks on one computer share its cores equally.
std::size_t own_threads(std::size_t wanted) {
  const Communicator::Node node = Communicator::current().node();
  if (wanted != 0 || node.cores == 0) return wanted;
  return std::clamp<std::size_t>(cpu::core_quota().value_or(SIZE_MAX) / node.size, 1, node.cores);
}

std::shared_ptr<const Backend> host_backend(Precision precision, std::size_t threads) {
  return cpu_backend(precision, threads);
}

std::string kernel_header([[maybe_unused]] const std::vector<std::string>& columns) {
#if SHOAL_WITH_OPENCL
  return opencl::particle_header(columns);
#else
  throw InputError("a kernel needs OpenCL, and shoal was built with SHOAL_WITH_OPENCL off");
#endif
}

std::shared_ptr<const Backend> local_backend(const RunOptions& options, const JobSize& job) {
  if (options.device != "cpu" && (options.device != "auto" || worth_a_gpu(job))) {
#if SHOAL_WITH_OPENCL
    if (const auto device = choose_opencl_device(options, job))
      return opencl::backend(own_device(*device, options.device), options.precision);
#else
    if (options.device != "auto") {
      throw InputError(
          fmt::format("the device '{}' needs OpenCL, and shoal was built with SHOAL_WITH_OPENCL off", options.device));
    }
#endif
  }
  return cpu_backend(options.precision, own_threads(options.threads));
}

// Chooses whether ranks share out whole filters or split each one. Whole filters need no messages within a run, so they
// are preferred unless ranks would be idle.
Sharing sharing_for(const JobSize& job, std::size_t ranks, const WarningCallback& warn) {
  constexpr std::size_t least_slice = 1 << 14;  // With this many particles, a tick takes longer than its messages.
  const std::size_t filters = job.shape.filters;
  if (filters >= ranks || job.shape.particles <= most_packed_particles) return Sharing::Filters;
  const std::optional<std::string> obstacle = job.plan != nullptr ? obstacle_to_splitting(*job.plan) : std::nullopt;
  if (!obstacle && (filters == 1 || job.shape.particles >= least_slice * ranks)) return Sharing::Particles;
  if (filters == 1) {
    throw InputError(
        fmt::format("this job has one filter, which cannot be split among {} ranks: {}", ranks, *obstacle));
  }
  if (warn) warn(fmt::format("this job has {0} filters, so only {0} of the {1} ranks have work", filters, ranks));
  return Sharing::Filters;
}

// Checks that the ranks on one computer fit in its memory together. Each alone sees all of that memory as free.
void check_node_memory(const Shape& shape, Precision precision, Sharing sharing, const Communicator& ranks) {
  check_shape(shape);
  const std::size_t here = ranks.node().size;
  Shape held = shape;
  if (here < ranks.size() && sharing == Sharing::Filters) held.filters = shape.filters / ranks.size() * here;
  if (sharing == Sharing::Particles) held.particles = shape.particles * here / ranks.size();
  check_memory("a node's share", held, host_bytes(held, precision), cpu::total_memory(), "the node");
}

void check_job_fits(const RunOptions& options, const Shape& shape) {
  constexpr std::size_t many_filters = 1 << 17;
  if (shape.filters < many_filters) return;
  const double needed = host_bytes(shape, options.precision) / static_cast<double>(Communicator::current().size());
  if (options.backend || needed <= cpu::available_memory()) return;
#if SHOAL_WITH_OPENCL
  const auto holds = [&](const opencl::Device& device) { return !obstacle_to_job(device, {shape}, options.precision); };
  if (options.device != "cpu" && std::ranges::any_of(opencl::ranked_devices(), holds)) return;
#endif
  check_memory("a population", shape, needed, cpu::available_memory(), "this computer");
}

std::uint64_t fresh_seed() {
  std::random_device entropy;
  return Communicator::current().agreed((std::uint64_t{entropy()} << 32 | entropy()) % 1'000'000'000'000);
}

PlanCost operations_of(const Plan& plan, std::span<const double> row) {
  if (std::ranges::any_of(plan.stages, [](const Stage& stage) { return !stage.tape->calls.empty(); })) return {};
  constexpr double cost_of_weighing = 30;
  double most = 0, all = 0;
  std::size_t arrays = 0;
  for (const Stage& stage : plan.stages) {
    const Graph graph = compile(*stage.tape);
    std::vector<double> row_values(row.size() < graph.per_row.inputs ? 0 : graph.per_row.results.size());
    if (!row_values.empty()) graph.per_row.run(1, row.data(), 0, row_values.data(), 0);
    most = std::max(most, cost_of(graph, row_values));
    all += static_cast<double>(graph.operations);
    arrays = std::max(arrays, std::reduce(graph.array_sizes.begin(), graph.array_sizes.end(), std::size_t{0}));
  }
  return {most + cost_of_weighing, all, arrays};
}

bool worth_a_gpu(const JobSize& job) {
  const double particles = static_cast<double>(job.shape.filters) * static_cast<double>(job.shape.particles);
  return particles >= least_gpu_particles && job.operations.array_values <= most_gpu_array_values &&
         particles * job.ticks * job.operations.each_tick >= least_gpu_work + gpu_compile_work * job.operations.in_text;
}

std::shared_ptr<const Backend> choose_backend(const RunOptions& options, const JobSize& job) {
  if (options.backend) return options.backend;
  const Communicator& ranks = Communicator::current();
  if (ranks.size() == 1) return local_backend(options, job);
  const Sharing sharing = sharing_for(job, ranks.size(), options.warn);
  std::shared_ptr<const Backend> local;
  ranks.run([&] {
    local = local_backend(options, job);
    if (local->on_host()) check_node_memory(job.shape, options.precision, sharing, ranks);
  });
  return distributed_backend(std::move(local), ranks, sharing);
}

}  // namespace shoal
