#include "backend/opencl/geometry.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <shoal/opencl/quirks.hpp>

#include "backend/common/weights.hpp"
#include "compiler/passes.hpp"

namespace shoal::opencl {
namespace {

// The fewest particles for a work-item with which a group of this size holds whole blocks.
std::size_t fewest_items(std::size_t group) { return block_size >> std::min(std::countr_zero(group), 8); }

// The most particles that a work-item should move together in one call of a stage.
std::size_t longest_run(const Device& device, const Workload& workload) {
  if (workload.divergent || workload.has_arrays || workload.length > 1500) return 1;
  if (!device.is_gpu()) return workload.length > 100 ? 1 : 4;
  const std::size_t width = workload.precision == Precision::Double ? 2 : 1;
  // In double precision a block of random words serves only two particles, and a costly stage runs out of registers
  // with more.
  if (width == 2 && workload.cost > 600) return 2;
  return workload.columns * width <= 2 && workload.length <= 100 ? 8 : workload.columns * width <= 16 ? 4 : 2;
}

// The default number of particles for each work-item. More of them spread a work-item's fixed costs, but enough
// work-items must remain to hide latency.
std::size_t usual_items(const Device& device, const Workload& workload, const Shape& shape) {
  if (!device.is_gpu()) return block_size;
  std::size_t items = std::max<std::size_t>(longest_run(device, workload), workload.columns <= 4 ? 2 : 1);
  const std::size_t all = shape.filters * padded(shape.particles);
  while (items > 1 && all / items < device.compute_units() * (workload.divergent ? 1024 : 256)) items /= 2;
  return items;
}

// Whether one work-group can hold a whole filter. On a CPU device the answer is always no, so that one kernel serves
// every size: compiling there takes longer than launching. A resampling scheme that counts children also needs its
// random points to sum within 31 bits, and local memory to hold them.
bool holds_filter(const Device& device, const Workload& workload, const Shape& shape, const Geometry& geometry) {
  if (!device.is_gpu() || geometry.tile() < shape.particles) return false;
  const GroupConstraints marking = tile_constraints(device, geometry.items);
  const std::size_t points = has_spacings(workload.resampler) ? geometry.tile() * 65 / 64 * sizeof(std::int32_t) : 0;
  return !counts_children(workload.resampler) ||
         (geometry.tile() <= 4096 &&
          marking.local_bytes + geometry.group * marking.local_bytes_per_item + points <= device.local_memory());
}

// The launch sizes with which one work-group runs a whole filter, if that is worthwhile. It saves two launches a tick,
// but leaves compute units idle when there are few filters.
std::optional<Candidate> resident_sizes(const Device& device, const Workload& workload, const Shape& shape) {
  if (!device.is_gpu()) return std::nullopt;
  constexpr double work_of_two_launches = 2.5e6, cost_of_weighing = 60;
  const double width = workload.precision == Precision::Double ? 2 : 1;
  const double work_saved = (counts_children(workload.resampler) ? 3 : 1) * work_of_two_launches;
  const std::size_t particles = padded(shape.particles), run = longest_run(device, workload);
  if (2 * shape.filters < device.compute_units() &&
      (workload.cost + cost_of_weighing) * width * static_cast<double>(particles) > work_saved) {
    return std::nullopt;
  }
  // With many filters only the total work matters. With few, more work-items hide more latency, but they make the scans
  // and reductions slower and have fewer registers each.
  const bool many = shape.filters >= 4 * device.compute_units();
  std::size_t items = !many ? 1 : run == 8 && width == 1 && particles % 512 == 0 ? 16 : run;
  while (items < std::min<std::size_t>(4, 2 * run) && particles / items > 256) items *= 2;
  const std::size_t largest_group = workload.length > 1000 || (workload.length > 300 && width == 2) ? 256 : 512;
  while (items < std::max<std::size_t>(4, run) && particles / items > largest_group) items *= 2;
  const std::size_t group = particles / items;
  if (group > largest_group || !allows(device, tile_constraints(device, items), group)) return std::nullopt;
  return holds_filter(device, workload, shape, {group, items}) ? std::optional(Candidate{group, items}) : std::nullopt;
}

// If each work-group finds its particles' parents by itself (own_plans.cl), a tick needs one launch fewer, but every
// work-item needs more time and registers. That pays only if a launch is short and all its groups run at once.
constexpr double short_work_for_each_unit = 1e6;
constexpr std::size_t own_planners_for_each_unit = 512, most_blocks_each = 16;

bool gains_from_own_plans(const Device& device, const Workload& workload, const Shape& shape,
                          const Geometry& geometry) {
  const std::size_t work_items = shape.filters * (groups_for(shape.particles, geometry.tile()) + 1) * geometry.group;
  const std::size_t local_bytes =
      geometry.group * (geometry.items * sizeof(std::uint32_t) + 3 * sizeof(std::uint64_t)) + 1024;
  return device.is_gpu() && !counts_children(workload.resampler) && geometry.group >= most_blocks_each &&
         padded(shape.particles) / block_size <= most_blocks_each * geometry.group &&
         local_bytes <= device.local_memory() && work_items <= own_planners_for_each_unit * device.compute_units() &&
         workload.cost * static_cast<double>(work_items * geometry.items) <=
             short_work_for_each_unit * static_cast<double>(device.compute_units());
}

std::optional<Candidate> own_planning_sizes(const Device& device, const Workload& workload, const Shape& shape) {
  constexpr std::size_t group = 256;
  const std::size_t run = longest_run(device, workload);
  const std::size_t most_items = run == 8 && workload.precision == Precision::Single ? 16 : run;
  for (std::size_t items = usual_items(device, workload, shape); items <= most_items; items *= 2) {
    if (gains_from_own_plans(device, workload, shape, {group, items}) &&
        allows(device, tile_constraints(device, items), group)) {
      return Candidate{group, items};
    }
  }
  return std::nullopt;
}

// Sizes for a costly stage. With groups of 256, NVIDIA's compiler keeps to 128 registers so that two groups fit a
// compute unit; with smaller groups it may take 168.
std::optional<Candidate> heavy_sizes(const Device& device, const Workload& workload, const Shape& shape) {
  constexpr Candidate sizes = {256, 4};
  if (workload.light() || usual_items(device, workload, shape) != sizes.work_per_item) return std::nullopt;
  return allows(device, tile_constraints(device, sizes.work_per_item), sizes.local_size) ? std::optional(sizes)
                                                                                         : std::nullopt;
}

// The launch sizes with which several tiny filters share a work-group (packed.cl). Groups are small, to spread a few
// filters over many compute units. A CPU device does this only for large batches of one-particle filters, which need no
// barrier: PoCL miscompiles barriers between branches that a group's filters take differently.
std::optional<Geometry> packed_geometry(const Device& device, const Workload& workload, const Shape& shape) {
  constexpr std::size_t warp = 32, fewest_filters_on_a_cpu = 64;
  const std::size_t lanes = std::bit_ceil(shape.particles), group = std::max(lanes, warp);
  if (lanes > most_packed_particles || counts_children(workload.resampler) || group > device.max_group_size() ||
      (!device.is_gpu() && (lanes > 1 || shape.filters < fewest_filters_on_a_cpu))) {
    return std::nullopt;
  }
  return Geometry{.group = group, .items = 1, .resident = true, .lanes = lanes};
}

Candidate completed(const Device& device, std::uint64_t particles, Candidate wanted, std::size_t items) {
  if (wanted.local_size == 2 && miscompiles_groups_of_two(device)) {
    throw InputError("a local size of 2 gives wrong results with this version of PoCL: take 1 or 4");
  }
  if (wanted.work_per_item == 0) {
    const std::size_t group = wanted.local_size != 0 ? wanted.local_size : std::bit_floor(device.max_group_size());
    wanted.work_per_item = std::max(items, fewest_items(group));
    while (wanted.local_size != 0 && wanted.work_per_item > fewest_items(group) &&
           !allows(device, tile_constraints(device, wanted.work_per_item), group)) {
      wanted.work_per_item /= 2;
    }
  }
  if (!std::has_single_bit(wanted.work_per_item) || wanted.work_per_item > block_size) {
    throw InputError(fmt::format("the work per item must be a power of two up to {}, but it is {}", block_size,
                                 wanted.work_per_item));
  }
  wanted.local_size =
      CLConfigure(wanted.local_size)
          .local_size(particles / wanted.work_per_item, tile_constraints(device, wanted.work_per_item), device);
  return wanted;
}

}  // namespace

Workload::Workload(const CompiledPlan& program)
    : columns(program.columns), precision(program.graphs[0].precision), resampler(program.plan.resampler) {
  for (const Graph& graph : program.graphs) {
    cost = std::max(cost, cost_of(graph));
    length = std::max(length, graph.operations);
    for_nodes(graph, 0, [&](Id id) {
      divergent |= graph[id].op == Op::Region && graph.regions[graph[id].index].divergent;
      has_open_loops |= graph[id].op == Op::Region && graph.regions[graph[id].index].kind == Region::Kind::Until;
      has_arrays |= graph[id].op == Op::Load;
      reads_log_weight |= graph[id].op == Op::LogWeight;
    });
  }
}

GroupConstraints tile_constraints(const Device& device, std::size_t items) {
  // A CPU device gains nothing from more than one work-item in a group, and loses much at each barrier. It also keeps a
  // group's private memory on one thread's stack, which 1,024 work-items would overflow.
  return {
      .kernel = fmt::format("advance, with {} particles for each work-item,", items),
      .granularity = block_size / items,
      .limit = device.is_gpu() ? 0 : block_size,
      .local_bytes = 4096,
      .local_bytes_per_item = items * sizeof(std::uint32_t) + (takes_inline_ptx(device) ? 0 : sizeof(std::uint64_t)),
      .preferred = std::max<std::size_t>(device.is_gpu() ? 128 : 1, block_size / items),
      .preferred_multiple = device.is_gpu() ? 0U : 1U};
}

Geometry stage_geometry(const Device& device, const Workload& workload, const Shape& shape, const Candidate& wanted) {
  if (const auto packed = wanted == Candidate{0, 0} ? packed_geometry(device, workload, shape) : std::nullopt) {
    return *packed;
  }
  std::optional<Candidate> sizes;
  if (wanted == Candidate{0, 0}) sizes = resident_sizes(device, workload, shape);
  if (wanted == Candidate{0, 0} && !sizes) sizes = own_planning_sizes(device, workload, shape);
  if (wanted == Candidate{0, 0} && !sizes) sizes = heavy_sizes(device, workload, shape);
  if (!sizes) {
    sizes = completed(device, shape.filters * padded(shape.particles), wanted, usual_items(device, workload, shape));
  }
  Geometry geometry = {sizes->local_size, sizes->work_per_item,
                       std::min(sizes->work_per_item, longest_run(device, workload))};
  geometry.resident = holds_filter(device, workload, shape, geometry);
  geometry.own_plans = !geometry.resident && gains_from_own_plans(device, workload, shape, geometry);
  return geometry;
}

// Limits the registers for two common kinds of stage. Left alone, NVIDIA's compiler takes a few more, so that fewer
// groups fit a compute unit. Other stages get no limit, since the compiler uses all of any limit and spills the rest.
std::size_t stage_registers(const Workload& workload, const Geometry& geometry) {
  if (geometry.resident || geometry.own_plans || geometry.group > 512) return 0;
  const std::size_t words = workload.columns * bytes_of(workload.precision) / 4;
  if (geometry.run == 8 && geometry.items == 8 && words == 1 && workload.cost <= 120) return 56;
  return geometry.run == 4 && words >= 6 && words <= 8 && workload.light() && workload.length <= 500 ? 128 : 0;
}

Geometry collective_geometry(const Device& device, std::size_t particles) {
  if (!device.is_gpu()) return {};
  const std::size_t group = std::min<std::size_t>(std::bit_floor(device.max_group_size()), particles > 1 << 22   ? 1024
                                                                                           : particles > 1 << 18 ? 512
                                                                                                                 : 256);
  return {group, std::max<std::size_t>(8, fewest_items(group))};
}

Geometry counting_geometry(const Geometry& collective) {
  return {std::min<std::size_t>(collective.group, 128), collective.items};
}

}  // namespace shoal::opencl
