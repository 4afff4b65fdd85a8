#pragma once
// What --profile measures and prints.

#include "cli/session.hpp"

namespace shoal::cli {

void start_profile();

// The time of each line of the model and, after a run on an OpenCL device, of each kernel.
std::string finish_profile(Session& session, Precision precision);

}  // namespace shoal::cli
