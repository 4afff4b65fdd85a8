#pragma once
// A plan made ready for one device. Its kernels depend on the size of the batch too, so they are built at first use.

#include <shoal/opencl/program.hpp>

#include "backend/opencl/geometry.hpp"
#include "backend/opencl/plan_printer.hpp"

namespace shoal::opencl {

class DevicePlan : public CompiledPlan, public std::enable_shared_from_this<DevicePlan> {
 public:
  DevicePlan(Device device, Precision precision, const Plan& plan);

  // The launch sizes: those that the plan names, or else the tuner's stored ones, or else the default rule's.
  Geometry geometry(const Shape& shape) const { return geometry(shape, device); }
  // The launch sizes within the limits of `lesser`, a copy of the device that reports a smaller largest group.
  Geometry geometry(const Shape& shape, const Device& lesser) const;
  TuningKey tuning_key(const Shape& shape) const;
  std::string source(const Geometry& geometry) const;

  const Device device;
  const Workload workload;
  const FilterWork filter_work;
  const PlanPrinter printer;
  const ByteBuffer table_buffer;

 private:
  // printer.print(), which takes milliseconds for a large model, so each new population does not repeat it.
  std::shared_ptr<const std::string> printed(std::size_t run) const;

  mutable RecentValues<std::string> printed_;
  std::string identity_;
};

}  // namespace shoal::opencl
