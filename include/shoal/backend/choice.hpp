#pragma once
/// \file
/// \ingroup backends
/// Choosing a backend for a job. Code above this layer gets its backends here, and names none of them.

#include <shoal/backend/common/backend.hpp>
#include <shoal/backend/run_options.hpp>
#include <shoal/opencl/device.hpp>

namespace shoal {

/// An estimate of the work in a plan, counted in floating-point additions.
struct PlanCost {
  double each_tick = 0;  ///< One particle's work in the costliest stage. Loops of unknown length are guessed.
  double in_text = 0;    ///< The number of operations in the code of all stages, which sets the time to compile.
  std::size_t array_values = 0;  ///< The most values that one particle holds in arrays while a stage runs.
};

/// How large a job is.
struct JobSize {
  Shape shape;                     ///< The size of its batch.
  double ticks = 0;                ///< The ticks in the whole job.
  PlanCost operations;             ///< See operations_of().
  const Plan* plan = nullptr;      ///< What it runs, if that is known.
  std::size_t history_values = 0;  ///< The values in each particle's history, over all columns and steps.
};

/// `auto` looks for a GPU only when particles x ticks x operations reaches this: about the CPU's work in the time that
/// a GPU takes to start and compile.
inline constexpr double least_gpu_work = 1e11;

/// Each operation in a plan's code raises least_gpu_work by this much, since a long program is slow to compile.
inline constexpr double gpu_compile_work = 3e7;

/// `auto` takes a GPU only when at least this many particles, over all filters, run at once.
inline constexpr std::size_t least_gpu_particles = 4096;

/// `auto` takes a GPU only when a particle's arrays hold at most this many values. A GPU reserves that much memory for
/// every thread that it can run.
inline constexpr std::size_t most_gpu_array_values = 8192;

/// Estimates a plan's cost. `row` is a typical row of inputs, which tells the number of substeps in a tick. The cost is
/// 0 for a plan that calls plain C++, so that no GPU is chosen for it.
PlanCost operations_of(const Plan& plan, std::span<const double> row = {});

/// Whether `auto` would take a GPU that can run the job. The rule is fixed, so a command always takes the same device.
bool worth_a_gpu(const JobSize& job);

/// The OpenCL device that `options.device` names, which must not be "cpu". If several match, it is the most capable
/// that can run the job. For "auto" it is a GPU, or nothing. This function exists only in a build with OpenCL.
std::optional<opencl::Device> choose_opencl_device(const RunOptions& options, const JobSize& job = {});

/// Refuses a job of very many filters if its particles fit neither in this computer's memory nor on a device that the
/// options allow. Otherwise the host would spend gigabytes on the filters' bookkeeping before a backend refused it.
/// \throws InputError, giving the bytes needed.
void check_job_fits(const RunOptions& options, const Shape& shape);

/// A backend on this process's own threads, whatever device the run has. It suits small side computations, and is the
/// reference that validate() compares a device with. `threads` of 0 means every core.
std::shared_ptr<const Backend> host_backend(Precision precision = Precision::Double, std::size_t threads = 1);

/// The OpenCL C that must precede a KernelCode's source, for particles with these columns.
/// \throws InputError in a build without OpenCL.
std::string kernel_header(const std::vector<std::string>& columns);

/// The backend that `device`, `precision` and `threads` name, for this rank's share of the job alone.
std::shared_ptr<const Backend> local_backend(const RunOptions& options, const JobSize& job = {});

/// The backend that the options name. For "auto" and a job that is not worth_a_gpu(), OpenCL is never loaded.
/// Inside Communicator::run() it is a distributed_backend(), unless the options give a backend of their own.
/// \throws InputError if there is no such device, saying what to install, or if the ranks cannot share the job.
std::shared_ptr<const Backend> choose_backend(const RunOptions& options, const JobSize& job = {});

}  // namespace shoal
