#pragma once
/// \file
/// Finding the fastest launch sizes for a model on an OpenCL device.

#include <shoal/algorithm/diagnostics/validate.hpp>
#include <shoal/backend/tuning.hpp>

namespace shoal {

/// What tune() found.
struct TuneResult {
  opencl::TuningResult tuning;  ///< Every candidate's time, and the winner.
  RunInfo run;                  ///< The device, precision, seed and seconds.
};

/// Times the model's filter with every work-group size and work per item, and stores the winner. Later runs of the same
/// filter at about this size find it. If `space` has local sizes, it tries only what `space` lists.
TuneResult tune(const Model& model, const Data& data, const TrialOptions& options = {},
                const opencl::TuningSpace& space = {}, const opencl::TuningStore& store = {});

/// The OpenCL C of the model's filter, for one particle.
std::string opencl_source(const BoundModel& model, const TrialOptions& options = {});

/// The stages of the model's filter as the compiler holds them after one of its passes: "tape" is what was recorded,
/// "schedule" what a backend runs, and "all" gives each in turn. \throws InputError, listing the passes, for another
/// name.
std::string graph_text(const BoundModel& model, const std::string& pass = "schedule", const TrialOptions& options = {});

}  // namespace shoal
