#pragma once
/// \file
/// Recording in a checkpoint which model, sampler and data a run had, so that no other run resumes it.

#include <shoal/engine/sampler.hpp>
#include <shoal/model/bound_model.hpp>
#include <shoal/support/checkpoint.hpp>

namespace shoal {

/// If `options` has no seed, gives it that of the run being resumed. A RunDriver does this itself.
void recall_seed(RunOptions& options, const Checkpoint& checkpoint);

/// Records the command, the seed, the sampler's size and policy, and the model: its variables, its options and what its
/// methods compute. A model whose rows come one at a time needs `first_row`. The data is left to the caller.
void identify_run(Checkpoint& checkpoint, const std::string& command, const BoundModel& model, const Sampler& sampler,
                  const Data& first_row = {});

/// Records all of the model's rows.
void identify_data(Checkpoint& checkpoint, const BoundModel& model);

/// Saves or checks the first `done` rows, so that a checkpoint holds for any data that begins with those.
void transfer_rows_done(Archive& archive, const BoundModel& model, std::size_t done, const std::string& path);

}  // namespace shoal
