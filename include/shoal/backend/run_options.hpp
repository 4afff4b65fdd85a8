#pragma once
/// \file
/// \ingroup backends
/// The options that every run has, and what every result says of its run.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <shoal/support/precision.hpp>
#include <shoal/support/progress.hpp>
#include <string>

namespace shoal {

class Backend;

/// Where and how a job runs.
struct RunOptions {
  /// "auto", "cpu" (TBB), "gpu", "opencl" (any OpenCL device), or an OpenCL device's index or part of its name.
  std::string device = "auto";
  Precision precision = Precision::Double;  ///< The precision that particles are computed in.
  std::optional<std::uint64_t> seed;        ///< By default a fresh seed, which the result reports.
  std::size_t threads = 0;                  ///< The CPU backend's threads; 0 is every core.
  std::size_t local_size = 0;               ///< The work-group size on an OpenCL device; 0 chooses.
  ProgressCallback progress;                ///< Called a few times a second.
  /// A backend to use, in place of `device`, `precision` and `threads`.
  std::shared_ptr<const Backend> backend;
  /// Asked between units of work whether this run should save its checkpoint and throw Interrupted.
  StopCallback should_stop;
  /// Told at once of trouble that need not wait for the result, such as a checkpoint that could not be saved or a GPU
  /// that cannot be used. If it is empty, those warnings join the result's `warnings`.
  WarningCallback warn;
};

/// What it takes to repeat a run.
struct RunInfo {
  std::string device;                       ///< The backend's name.
  Precision precision = Precision::Double;  ///< The precision that particles were computed in.
  std::uint64_t seed = 0;                   ///< The seed, whether given or fresh.
  double seconds = 0;                       ///< The wall-clock time of the run.
};

/// A seed from the system's entropy, small enough that JSON and spreadsheets keep every digit. Ranks share it.
std::uint64_t fresh_seed();

}  // namespace shoal
