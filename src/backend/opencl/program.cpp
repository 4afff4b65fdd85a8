#include "backend/opencl/program.hpp"

#include <fmt/core.h>

#include <bit>

#include "backend/opencl/source.hpp"
#include "backend/opencl/storage.hpp"

namespace shoal::opencl {
namespace {

ByteBuffer uploaded(const Device& device, Precision precision, const std::vector<double>& values) {
  if (values.empty()) return {};
  const DeviceRows rows(device, precision, 1, values.size());
  rows.write_at(Queue(device), 0, values);
  return rows.buffer;
}

}  // namespace

DevicePlan::DevicePlan(Device device, Precision precision, const Plan& plan)
    : CompiledPlan(plan, precision),
      device(std::move(device)),
      workload(*this),
      filter_work(*this),
      printer(*this, filter_work),
      table_buffer(uploaded(this->device, precision, printer.tables())),
      printed_(SIZE_MAX, [](const std::string& text) { return text.size(); }),
      identity_(kernel_identity(fmt::format("advance-{}", name_of(precision)), *printed(1),
                                std::to_string(static_cast<int>(plan.resampler)))) {
  if (plan.local_size != 0 || plan.work_per_item != 0) geometry({.particles = 1});  // refuses impossible sizes early
}

TuningKey DevicePlan::tuning_key(const Shape& shape) const {
  return opencl::tuning_key(device, fmt::format("{}-x{}", identity_, std::bit_floor(shape.filters)), shape.particles);
}

Geometry DevicePlan::geometry(const Shape& shape, const Device& lesser) const {
  Candidate wanted = {plan.local_size, plan.work_per_item};
  if (wanted == Candidate{0, 0}) {
    const std::optional<Candidate> tuned = TuningStore().find(tuning_key(shape));
    if (tuned && std::has_single_bit(tuned->work_per_item) && tuned->work_per_item <= padded(1) &&
        allows(lesser, tile_constraints(lesser, tuned->work_per_item), tuned->local_size)) {
      wanted = *tuned;
    }
  }
  return stage_geometry(lesser, workload, shape, wanted);
}

std::string DevicePlan::source(const Geometry& geometry) const {
  return stages_source(device, *this, workload, filter_work, geometry, *printed(geometry.run));
}

std::shared_ptr<const std::string> DevicePlan::printed(std::size_t run) const {
  return printed_.get(CacheKey().add(run), [&] { return std::make_shared<const std::string>(printer.print(run)); });
}

}  // namespace shoal::opencl
