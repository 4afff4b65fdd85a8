#pragma once
/// \file
/// \ingroup opencl
/// A kernel that is called like a function.

#include <array>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string_view>

#include "shoal/opencl/program.hpp"
#include "shoal/opencl/queue.hpp"

namespace shoal::opencl {

/// One kernel with its queue, arguments and launch size.
///
///     Kernel axpy(program, "axpy", queue);
///     axpy.set("x", x).set("y", y).over_items(n);
///     axpy(2.0f, n);  // the arguments that were not set
///
/// A wrong count or type of arguments, or an impossible size, is an InputError that names the kernel. Setting an
/// argument by index, resizing with a known local size and launching allocate nothing and take no lock.
/// Each Kernel has a `cl_kernel` of its own, so give each thread its own Kernel.
class Kernel {
 public:
  /// The kernel `name` of `program`, to be launched on `queue`.
  Kernel(const Program& program, std::string_view name, const Queue& queue);
  /// Takes over another, which may then only be assigned to or destroyed.
  Kernel(Kernel&& other) noexcept = default;
  /// Takes over another, which may then only be assigned to or destroyed.
  Kernel& operator=(Kernel&& other) noexcept = default;

  /// Gives an argument the value that it keeps until it is set again. A buffer is kept alive until then.
  Kernel& set(std::size_t index, const Argument& value);
  /// Sets the argument that has this name in the source.
  Kernel& set(std::string_view name, const Argument& value) { return set(index_of(name), value); }
  /// The position of a named argument.
  std::size_t index_of(std::string_view name) const;

  /// Launches cover `items` work-items, padded to whole groups: the kernel must ignore those beyond its data.
  /// A `local_size` of 0 leaves the choice to CLConfigure. With no items, a launch does nothing.
  Kernel& over_items(std::uint64_t items, std::size_t local_size = 0);
  /// Launches cover `groups` work-groups. A `local_size` of 0 is the required size, or else CLConfigure's choice.
  Kernel& over_groups(std::uint64_t groups, std::size_t local_size = 0);
  /// Launches cover a grid of work-groups, each of `extent` work-items. Unused dimensions are 1.
  Kernel& over_grid(const std::array<std::uint64_t, 3>& groups, const std::array<std::size_t, 3>& extent);
  /// Launches cover exactly `items` work-items, in groups of the driver's choosing.
  Kernel& over_exactly(std::uint64_t items);

  /// Enqueues a launch and returns at once. `values` go to the arguments that set() has not fixed, in order.
  template <class... Values>
  void operator()(const Values&... values) {
    launch({Argument(values)...});
  }

  /// Its declaration and limits.
  const KernelInfo& info() const;
  /// The queue that it runs on.
  const Queue& queue() const;
  /// Work-items in each group, or 0 when that is not set.
  std::size_t local_size() const;
  /// Work-items in a launch, padding included.
  std::uint64_t global_size() const;
  /// The buffer that an argument was last given; empty if none.
  const ByteBuffer& buffer(std::size_t index) const;
  /// The `cl_kernel`.
  RawKernel raw() const;

 private:
  struct State;
  void pass(std::size_t index, const Argument& value);
  void launch(std::initializer_list<Argument> values);

  std::shared_ptr<State> state_;
};

}  // namespace shoal::opencl
