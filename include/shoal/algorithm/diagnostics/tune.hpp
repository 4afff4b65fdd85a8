#pragma once
/// \file
/// \ingroup diagnostics
/// Finding the fastest launch sizes for a model on an OpenCL device.

#include <shoal/algorithm/diagnostics/validate.hpp>
#include <shoal/backend/tuning.hpp>

namespace shoal {

/// What tune() found.
struct TuneResult {
  opencl::TuningResult tuning;  ///< The time of every candidate, and the fastest one.
  RunInfo run;                  ///< The device, precision and seed that were used, and the time taken.
};

/// Times the model's filter with every work-group size and work per item, and stores the winner. Later runs of the same
/// filter at about this size find it. If `space` has local sizes, it tries only what `space` lists.
TuneResult tune(const Model& model, const Data& data, const TrialOptions& options = {},
                const opencl::TuningSpace& space = {}, const opencl::TuningStore& store = {});

/// The OpenCL C that moves and weights one particle of the model's filter.
std::string opencl_source(const BoundModel& model, const TrialOptions& options = {});

/// The stages of the model's filter as text, as the compiler holds them after one of its passes. "tape" gives what was
/// recorded, "schedule" gives what a backend runs, and "all" gives every pass in turn.
/// \throws InputError, listing the passes, for any other name.
std::string graph_text(const BoundModel& model, const std::string& pass = "schedule", const TrialOptions& options = {});

}  // namespace shoal
