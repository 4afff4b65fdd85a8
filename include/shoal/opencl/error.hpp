#pragma once
/// \file
/// \ingroup opencl
/// The exceptions of the OpenCL layer.

#include <string>
#include <string_view>

#include "shoal/support/error.hpp"

namespace shoal::opencl {

/// The name of an OpenCL status, such as "CL_OUT_OF_RESOURCES" for -5.
std::string status_name(int status);

/// The driver refused a call.
class DriverError : public Error {
 public:
  /// The message is "ACTION failed: STATUS_NAME", then `detail` if there is one.
  DriverError(int status, std::string_view action, std::string_view detail = {});

  /// OpenCL's error code.
  int status() const { return status_; }

 private:
  int status_;
};

/// A program did not compile. The message ends with the compiler's log.
class BuildError : public DriverError {
 public:
  using DriverError::DriverError;
};

/// Throws a DriverError unless `status` is `CL_SUCCESS`.
inline void check(int status, const char* action) {
  if (status != 0) throw DriverError(status, action);
}

}  // namespace shoal::opencl
