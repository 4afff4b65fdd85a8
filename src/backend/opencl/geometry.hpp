#pragma once
// How a batch's particles are shared among work-items. No choice here changes a result's bits.

#include <functional>
#include <shoal/opencl/configure.hpp>
#include <shoal/opencl/program.hpp>
#include <shoal/opencl/tuning_store.hpp>

#include "backend/common/compiled_plan.hpp"
#include "backend/common/schemes.hpp"

namespace shoal::opencl {

// The facts about a plan's heaviest stage from which launch sizes are chosen.
struct Workload {
  explicit Workload(const CompiledPlan& program);

  // Whether the stage is cheap enough for memory traffic to be a large part of its time.
  bool light() const { return cost <= 2000; }

  double cost = 0;         // see cost_of()
  std::size_t length = 0;  // the operations in the code, each loop counted once
  std::size_t columns = 0;
  bool divergent = false;  // whether particles may take its branches or loops differently
  bool has_open_loops = false;
  bool has_arrays = false;
  bool reads_log_weight = false;
  Precision precision = Precision::Double;
  Resampler resampler = Resampler::Systematic;
};

// The launch sizes of a plan's kernel, and which kernel it is. A tile is the particles of one work-group.
struct Geometry {
  std::size_t group = 1;    // work-items in a group
  std::size_t items = 256;  // particles of a work-item
  std::size_t run = 1;      // particles that one call of the stage moves together
  bool resident = false;    // a group holds a whole filter, and runs all of its ticks in one launch
  bool own_plans = false;   // each group finds its tile's parents by itself, so a tick is one launch
  std::size_t whole = 0;    // if the filter is split among ranks, its particles on all of them
  std::size_t lanes = 0;    // work-items for each filter if several filters share a group, or else 0

  std::size_t tile() const { return group * items; }
  Geometry sliced(std::size_t particles) const {
    return {group,
            items,
            run,
            resident && particles == 0,
            own_plans && particles == 0,
            particles,
            particles == 0 ? lanes : 0};
  }
  auto operator<=>(const Geometry&) const = default;
};

// What a group's size must satisfy, for a given number of particles for each work-item.
GroupConstraints tile_constraints(const Device& device, std::size_t items);

// Chooses the launch sizes of a plan's kernel. Any size in `wanted` that is not 0 is kept, and an impossible one throws
// an InputError that gives the limits.
Geometry stage_geometry(const Device& device, const Workload& workload, const Shape& shape, const Candidate& wanted);

// The most registers that a work-item should have, or 0 to leave that to the compiler.
std::size_t stage_registers(const Workload& workload, const Geometry& geometry);

// The sizes for the kernels that run between ticks, which are the same for every model.
Geometry collective_geometry(const Device& device, std::size_t particles);

// The launch sizes of the kernel count_children, whose groups are smaller than the other kernels' in schemes.cl.
Geometry counting_geometry(const Geometry& collective);

// Finds sizes at which a program's kernels can be launched. `build` chooses its sizes from the device that it is given,
// so this returns a copy of the device whose largest group has been lowered until they can.
Device within_kernel_limits(Device device, const std::function<Program(const Device&)>& build);

// A collective_geometry() whose groups are small enough for the kernels that `build` makes to be launched.
Geometry fitted_geometry(const Device& device, std::size_t particles,
                         const std::function<Program(const Geometry&)>& build);

}  // namespace shoal::opencl
