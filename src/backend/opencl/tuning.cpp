// Times a plan with each launch size, and checks that all sizes give the same bits.

#include <bit>
#include <shoal/backend/opencl/backend.hpp>

#include "backend/common/weights.hpp"
#include "backend/opencl/population.hpp"

namespace shoal::opencl {
namespace {

template <class T>
std::uint64_t digest_with(std::uint64_t digest, const std::vector<T>& values) {
  return digest_of({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)}, digest);
}

// A digest of a run's results. Every weight enters log Z and every monitored state enters the moments, so the particles
// need not be read.
std::uint64_t digest_of_run(const Records& records, const Population& population) {
  std::vector<double> values;
  for (const Records::Entry& entry : records.entries) values.insert(values.end(), {entry.increment, entry.ess});
  for (const Tally& tally : population.tallies()) values.push_back(tally.log_z());
  return digest_with(digest_with(0, values), records.moments);
}

}  // namespace

TuningResult tune(const Backend& backend, const Plan& plan, const Shape& shape, const Script& script, TuningSpace space,
                  const TuningOptions& options) {
  const auto compiled = std::dynamic_pointer_cast<const DevicePlan>(backend.compile(plan));
  if (!compiled) throw InputError("only an OpenCL device has launch sizes to tune");
  backend.population(shape);  // refuses what the device cannot hold
  const DevicePlan& untuned = *compiled;
  const Device& device = untuned.device;
  const Precision precision = backend.precision();
  if (space.local_sizes.empty()) {
    space = device.is_gpu()
                ? TuningSpace{.local_sizes = local_sizes_to_try(device, {}), .work_per_item = {1, 2, 4, 8, 16}}
                : TuningSpace{.local_sizes = {1, 4, 16}, .work_per_item = {block_size / 4, block_size}};
  }
  const Geometry usual = stage_geometry(device, untuned.workload, shape, {0, 0});
  space.baseline = {usual.group, usual.items};

  DevicePopulation scratch(device, precision, shape, Profiling::On);
  std::shared_ptr<const DevicePlan> program;
  const auto trial = [&](const Candidate& candidate) {
    if (!program || candidate != Candidate{program->plan.local_size, program->plan.work_per_item}) {
      require_allowed(device, tile_constraints(device, candidate.work_per_item), candidate.local_size);
      program = std::make_shared<const DevicePlan>(
          device, precision, Plan{plan.stages, plan.resampler, candidate.local_size, candidate.work_per_item});
    }
    scratch.clear();
    scratch.queue.take_profile();
    const Records records = scratch.advance(*program, script);
    return Measurement{scratch.queue.take_profile().seconds(), digest_of_run(records, scratch)};
  };
  space.allowed = [&](const Candidate& candidate) {
    // Sizes at which a group would be mostly padding are not tried, since they cannot be the fastest.
    return allows(device, tile_constraints(device, candidate.work_per_item), candidate.local_size) &&
           candidate.local_size * candidate.work_per_item <= std::bit_ceil(padded(shape.particles));
  };
  return tune(untuned.tuning_key(shape), space, trial, options);
}

}  // namespace shoal::opencl
