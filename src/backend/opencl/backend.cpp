// The OpenCL backend: it compiles plans, and makes populations and histories after checking that they fit the device.

#include <fmt/core.h>

#include <cmath>
#include <shoal/backend/opencl/backend.hpp>
#include <shoal/opencl/diagnosis.hpp>

#include "backend/common/plan_cache.hpp"
#include "backend/opencl/population.hpp"

namespace shoal::opencl {
namespace {

// The memory that a population needs, in reals for each particle: in all its buffers, and in the largest one.
struct Room {
  double total, largest;
};

// Each particle needs two copies of its columns (a tick reads one and writes the other), two running sums, a log
// weight, and a small share of its block's totals. One buffer holds the even or the odd columns of one copy.
Room population_room(std::size_t columns) {
  return {2 * static_cast<double>(columns) + 3.05, std::max(1.0, std::ceil(static_cast<double>(columns) / 2))};
}

class DeviceBackend : public Backend {
 public:
  DeviceBackend(Device device, Precision precision) : device_(std::move(device)), precision_(precision) {}

  std::string name() const override { return fmt::format("{} (OpenCL {})", device_.name(), name_of(device_.type())); }
  Precision precision() const override { return precision_; }

  std::shared_ptr<const CompiledPlan> compile(const Plan& plan) const override {
    const auto make = [&] { return std::make_shared<const DevicePlan>(device_, precision_, plan); };
    // A copy of a device may report other properties than the driver's, and only the devices in the list last for ever.
    if (&device_.properties() != &devices().at(device_.index()).properties()) return make();
    return cached_plan(CacheKey().add_all("opencl").add(precision_, device_.index()), plan, make);
  }

  std::unique_ptr<Population> population(const Shape& shape) const override { return make("a population", shape, {}); }

  std::unique_ptr<Population> slice(std::shared_ptr<Slice> slice) const override {
    return make("one rank's slice", {1, slice->count, slice->columns}, slice);
  }

  std::unique_ptr<History> history(const Shape& shape, std::size_t slots) const override {
    const double values = static_cast<double>(shape.columns) * static_cast<double>(slots);
    check_room(device_, precision_, fmt::format("{} steps of history", slots), shape, values, values, true);
    return std::make_unique<DeviceHistory>(device_, precision_, shape, slots);
  }

 private:
  std::unique_ptr<Population> make(const char* what, const Shape& shape, std::shared_ptr<Slice> slice) const {
    const Room room = population_room(shape.columns);
    check_room(device_, precision_, what, shape, room.total, room.largest);
    return std::make_unique<DevicePopulation>(device_, precision_, shape, Profiling::AsProcess, std::move(slice));
  }

  Device device_;
  Precision precision_;
};

}  // namespace

std::shared_ptr<const Backend> backend(const Device& device, Precision precision) {
  if (!device.properties().obstacle.empty()) throw InputError(obstacle_advice(device));
  device.require_precision(precision);
  return std::make_shared<const DeviceBackend>(device, precision);
}

std::optional<std::string> obstacle_to(const Device& device, Precision precision, const Shape& shape,
                                       std::size_t history_values) {
  const Room room = population_room(shape.columns);
  try {
    device.require_precision(precision);
    if (shape.particles == 0) return std::nullopt;
    const double history =
        static_cast<double>(history_values) * compact_stride(shape.particles) / padded(shape.particles);
    check_room(device, precision, "a job", shape, room.total + history, std::max(room.largest, history));
  } catch (const InputError& error) {
    return error.what();
  }
  return std::nullopt;
}

std::string generated_source(const Plan& plan, Precision precision) {
  const CompiledPlan program(plan, precision);
  const FilterWork work(program);
  return PlanPrinter(program, work).print(1);
}

}  // namespace shoal::opencl
