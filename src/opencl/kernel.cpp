// Checks a kernel's arguments and launch size against its declaration and the device, and launches it.

#include "shoal/opencl/kernel.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "opencl/api.hpp"
#include "opencl/text.hpp"
#include "shoal/opencl/configure.hpp"

namespace shoal::opencl {
namespace {

std::string describe(const KernelInfo& kernel, std::size_t index) {
  const ArgumentInfo& argument = kernel.arguments[index];
  if (argument.passing == Passing::Unknown) return fmt::format("argument {}", index);
  return fmt::format("{}{} {}", argument.passing == Passing::Local ? "local " : "", argument.type_name, argument.name);
}

// The arguments for which `wanted` holds, as they are declared.
template <class Predicate>
std::string declaration(const KernelInfo& kernel, Predicate wanted) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < kernel.arguments.size(); ++i) {
    if (wanted(i)) parts.push_back(describe(kernel, i));
  }
  return fmt::format("({})", joined(parts));
}

[[noreturn]] void refuse_unknown(const KernelInfo& kernel, std::string_view argument) {
  throw InputError(fmt::format("kernel {} has no argument {}; it takes {}", kernel.name, argument,
                               declaration(kernel, [](std::size_t) { return true; })));
}

[[noreturn]] void refuse_type(const KernelInfo& kernel, std::size_t index, Passing passing, ValueType type,
                              std::size_t bytes) {
  const bool known = type != ValueType::Other;
  std::string given = "local memory";
  if (passing == Passing::Buffer) given = known ? fmt::format("a buffer of {}", name_of(type)) : "a buffer";
  if (passing == Passing::Value) given = known ? name_of(type) : fmt::format("a value of {} bytes", bytes);
  throw InputError(fmt::format("argument {} of kernel {} is {}, but was given {}", index, kernel.name,
                               describe(kernel, index), given));
}

bool matches(const ArgumentInfo& declared, Passing passing, ValueType type) {
  if (declared.passing != passing) return declared.passing == Passing::Unknown;
  return declared.type == type || declared.type == ValueType::Other || type == ValueType::Other;
}

}  // namespace

struct Kernel::State {
  struct Slot {
    bool fixed = false;
    std::size_t local_bytes = 0;
    ByteBuffer buffer;  // Held here, since OpenCL does not keep a kernel's buffers alive.
  };

  const KernelInfo& info;
  Queue queue;
  RawContext context;
  GroupConstraints constraints;  // Its local bytes include those of the arguments.
  std::vector<Slot> slots = std::vector<Slot>(info.arguments.size());
  cl::Kernel kernel;
  cl_uint dimensions = 0;  // 0 until a size is given.
  std::array<std::size_t, 3> global{};
  std::array<std::size_t, 3> local{};  // Zeros leave the choice to the driver.

  void reserve_local_memory(std::size_t index, std::size_t bytes) {
    const std::uint64_t others = constraints.local_bytes - slots[index].local_bytes;
    const std::uint64_t available = queue.device().local_memory();
    if (bytes == 0 || bytes > available || others + bytes > available) {
      throw InputError(fmt::format("kernel {} cannot have {} bytes for {}: {} has {} bytes of local memory, {} in use",
                                   info.name, bytes, describe(info, index), queue.device().name(), available, others));
    }
    slots[index].local_bytes = bytes;
    constraints.local_bytes = others + bytes;
  }
};

Kernel::Kernel(const Program& program, std::string_view name, const Queue& queue) {
  const KernelInfo& info = program.kernel(name);
  const Device& device = queue.device();
  if (program.device() != device) {
    throw InputError(fmt::format("kernel {} was built for {}, but its queue is on {}", name, program.device().name(),
                                 device.name()));
  }
  if (info.local_memory > device.local_memory()) {
    throw InputError(fmt::format("kernel {} needs {} bytes of local memory, but {} has {}", name, info.local_memory,
                                 device.name(), device.local_memory()));
  }
  state_ = share(new State{info, queue, device.context(), constraints_of(info, device)});
  cl_int status = CL_SUCCESS;
  state_->kernel = cl::Kernel(cl::Program(program.raw(), true), info.name.c_str(), &status);
  if (status != CL_SUCCESS) throw DriverError(status, "creating kernel " + info.name);
}

const KernelInfo& Kernel::info() const { return state_->info; }
const Queue& Kernel::queue() const { return state_->queue; }
std::size_t Kernel::local_size() const { return state_->local[0] * state_->local[1] * state_->local[2]; }
std::uint64_t Kernel::global_size() const { return state_->global[0] * state_->global[1] * state_->global[2]; }
RawKernel Kernel::raw() const { return state_->kernel(); }

std::size_t Kernel::index_of(std::string_view name) const {
  for (std::size_t i = 0; i < info().arguments.size(); ++i) {
    if (info().arguments[i].name == name) return i;
  }
  refuse_unknown(info(), fmt::format("\"{}\"", name));
}

const ByteBuffer& Kernel::buffer(std::size_t index) const {
  if (index >= state_->slots.size()) refuse_unknown(info(), std::to_string(index));
  return state_->slots[index].buffer;
}

Kernel& Kernel::set(std::size_t index, const Argument& value) {
  if (index >= state_->slots.size()) refuse_unknown(info(), std::to_string(index));
  pass(index, value);
  state_->slots[index].fixed = true;
  return *this;
}

void Kernel::pass(std::size_t index, const Argument& value) {
  State& state = *state_;
  const auto refuse = [&] { refuse_type(state.info, index, value.passing_, value.type_, value.bytes_); };
  if (!matches(state.info.arguments[index], value.passing_, value.type_)) refuse();
  const auto position = static_cast<cl_uint>(index);
  cl_int status = CL_SUCCESS;
  if (value.passing_ == Passing::Value) {
    status = state.kernel.setArg(position, value.bytes_, value.value_ != nullptr ? value.value_ : &value.narrowed_);
  } else if (value.passing_ == Passing::Buffer) {
    cl_mem memory = value.buffer_->raw();
    if (memory != nullptr && value.buffer_->context() != state.context) {
      throw InputError(fmt::format("the buffer for {} of kernel {} is on another device", describe(state.info, index),
                                   state.info.name));
    }
    status = state.kernel.setArg(position, sizeof(cl_mem), &memory);
    if (status == CL_SUCCESS) state.slots[index].buffer = *value.buffer_;
  } else {
    state.reserve_local_memory(index, value.bytes_);
    status = state.kernel.setArg(position, value.bytes_, nullptr);
  }
  if (status == CL_INVALID_ARG_SIZE) refuse();
  if (status != CL_SUCCESS) {
    throw DriverError(status, fmt::format("setting {} of kernel {}", describe(state.info, index), state.info.name));
  }
}

Kernel& Kernel::over_items(std::uint64_t items, std::size_t local_size) {
  if (local_size == 0) local_size = CLConfigure().local_size(items, *this, queue().device());
  return over_groups(groups_for(items, local_size), local_size);
}

Kernel& Kernel::over_groups(std::uint64_t groups, std::size_t local_size) {
  if (local_size == 0) local_size = CLConfigure().local_size(UINT64_MAX, state_->constraints, queue().device());
  return over_grid({groups, 1, 1}, {local_size, 1, 1});
}

Kernel& Kernel::over_grid(const std::array<std::uint64_t, 3>& groups, const std::array<std::size_t, 3>& extent) {
  State& state = *state_;
  const Device& device = state.queue.device();
  const auto shape = [](const auto& sizes) { return fmt::format("{} x {} x {}", sizes[0], sizes[1], sizes[2]); };
  const auto& most = device.properties().max_group_extent;
  const std::size_t size = extent[0] * extent[1] * extent[2];
  require_allowed(device, state.constraints, size);
  if (state.info.required_size() != 0 && extent != state.info.required_extent) {
    throw InputError(fmt::format("kernel {} requires work-groups of {}, not {}", state.info.name,
                                 shape(state.info.required_extent), shape(extent)));
  }
  std::array<std::size_t, 3> global{};
  for (std::size_t d = 0; d < 3; ++d) {
    if (extent[d] > most[d] || __builtin_mul_overflow(groups[d], extent[d], &global[d])) {
      throw InputError(fmt::format("kernel {} cannot run {} work-groups of {}; on {} a group spans at most {}",
                                   state.info.name, shape(groups), shape(extent), device.name(), shape(most)));
    }
  }
  state.global = global;
  state.local = extent;
  state.dimensions = global[2] > 1 ? 3 : global[1] > 1 ? 2 : 1;
  return *this;
}

Kernel& Kernel::over_exactly(std::uint64_t items) {
  if (info().required_size() != 0) {
    throw InputError(fmt::format("kernel {} requires a local size of {}, so the driver cannot choose one", info().name,
                                 info().required_size()));
  }
  state_->global = {items, 1, 1};
  state_->local = {};
  state_->dimensions = 1;
  return *this;
}

void Kernel::launch(std::initializer_list<Argument> values) {
  State& state = *state_;
  if (const auto open = std::ranges::count(state.slots, false, &State::Slot::fixed); std::ssize(values) != open) {
    throw InputError(fmt::format("kernel {} was called with {} arguments, but {} remain to be given: {}",
                                 state.info.name, values.size(), open,
                                 declaration(state.info, [&](std::size_t i) { return !state.slots[i].fixed; })));
  }
  if (state.dimensions == 0) {
    throw InputError(fmt::format("kernel {} has no size: call over_items or over_groups first", state.info.name));
  }
  std::size_t index = 0;
  for (const Argument& value : values) {
    while (state.slots[index].fixed) ++index;
    pass(index++, value);
  }
  if (global_size() == 0) return;
  cl_event event = nullptr;
  const cl_int status = clEnqueueNDRangeKernel(state.queue.raw(), state.kernel(), state.dimensions, nullptr,
                                               state.global.data(), state.local[0] != 0 ? state.local.data() : nullptr,
                                               0, nullptr, state.queue.profiles() ? &event : nullptr);
  if (status != CL_SUCCESS) {
    std::string detail;
    if (status == CL_OUT_OF_RESOURCES || status == CL_INVALID_WORK_GROUP_SIZE) {
      detail = fmt::format("Its work-groups have {} items; the driver promises up to {}.", local_size(),
                           info().max_group_size);
    }
    throw DriverError(status, fmt::format("launching kernel {} on {}", info().name, queue().device().name()), detail);
  }
  if (event != nullptr) state.queue.record(state.info.name, event);
}

}  // namespace shoal::opencl
