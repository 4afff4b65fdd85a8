#pragma once
/// \file
/// Choosing a backend.

#include <shoal/backend/common/backend.hpp>
#include <shoal/backend/run_options.hpp>
#include <shoal/opencl/device.hpp>

namespace shoal {

/// What a plan costs.
struct PlanCost {
  double each_tick = 0;  ///< For one particle in the dearest stage, in additions. Loops of unknown length are guessed.
  double in_text = 0;    ///< In the code of all its stages.
  std::size_t array_values = 0;  ///< That one particle holds in arrays while a stage runs.
};

/// How large a job is.
struct JobSize {
  Shape shape;                     ///< Of its population.
  double ticks = 0;                ///< That each particle makes, over the whole job.
  PlanCost operations;             ///< See operations_of().
  const Plan* plan = nullptr;      ///< What it runs, if that is known.
  std::size_t history_values = 0;  ///< That each particle keeps, over all columns and slots.
};

/// `auto` looks for a GPU only when particles x ticks x operations reaches this: about the CPU's work in the time that
/// a GPU takes to start and compile.
inline constexpr double least_gpu_work = 1e11;

/// Plus this for each operation in the text of its plan, since a long program takes a GPU long to compile.
inline constexpr double gpu_compile_work = 3e7;

/// And only when this many particles, over all filters, run at once.
inline constexpr std::size_t least_gpu_particles = 4096;

/// And only when a particle's arrays hold no more than this. A GPU sets that much aside for every thread that it can
/// run.
inline constexpr std::size_t most_gpu_array_values = 8192;

/// All is 0 for a plan that calls plain C++, which no GPU can run. A row's inputs tell the number of substeps.
PlanCost operations_of(const Plan& plan, std::span<const double> row = {});

/// Whether `auto` would take a GPU that can run the job. The rule is fixed, so a command always takes the same device.
bool worth_a_gpu(const JobSize& job);

/// The OpenCL device that options other than "cpu" name; of several, the most capable that can run the job.
/// For "auto" it is a GPU, or nothing. It is there only in a build with OpenCL.
std::optional<opencl::Device> choose_opencl_device(const RunOptions& options, const JobSize& job = {});

/// Refuses a job of very many filters whose particles fit neither in this computer's memory nor on a device that the
/// options allow, since the host's own records of them take gigabytes before any particle is made. \throws InputError.
void check_job_fits(const RunOptions& options, const Shape& shape);

/// A backend on this process's own threads, whatever device the run has. It suits small side computations, and is the
/// reference that validate() compares a device with. `threads` of 0 means every core.
std::shared_ptr<const Backend> host_backend(Precision precision = Precision::Double, std::size_t threads = 1);

/// The OpenCL C that must precede a KernelCode's source, for particles with these columns.
/// \throws InputError in a build without OpenCL.
std::string kernel_header(const std::vector<std::string>& columns);

/// The backend of this rank alone that `device`, `precision` and `threads` name, for its share of the job.
std::shared_ptr<const Backend> local_backend(const RunOptions& options, const JobSize& job = {});

/// The backend that the options name. For "auto" and a job that is not worth_a_gpu(), OpenCL is never loaded.
/// Inside Communicator::run() it is a distributed_backend(), unless the options give a backend of their own.
/// \throws InputError if there is no such device, saying what to install, or if the ranks cannot share the job.
std::shared_ptr<const Backend> choose_backend(const RunOptions& options, const JobSize& job = {});

}  // namespace shoal
