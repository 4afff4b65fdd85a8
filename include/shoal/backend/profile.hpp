#pragma once
/// \file
/// \ingroup backends
/// Measuring where the backends of this process spend their time.

#include <string>

namespace shoal {

/// Tables of times for people to read. A table is empty if nothing of its kind was measured.
struct BackendProfile {
  std::string lines;    ///< The time of each line of the model's source, for work on the host's cores.
  std::string kernels;  ///< The time of each kernel, for work on a device.
};

/// Starts timing the plans that are compiled from now on, on every backend. It changes no result.
void start_backend_profile();

/// Stops sampling the host's threads, and gives the times so far.
BackendProfile finish_backend_profile();

}  // namespace shoal
