#pragma once
/// \file
/// Recording in a checkpoint which model, sampler and data a run had, so that no other run resumes it.

#include <shoal/engine/sampler.hpp>
#include <shoal/model/bound_model.hpp>
#include <shoal/support/checkpoint.hpp>

namespace shoal {

/// If `options` has no seed, gives it that of the run being resumed. A RunDriver does this itself.
void recall_seed(RunOptions& options, const Checkpoint& checkpoint);

/// Records what a run must have in order to resume the checkpoint: the command, the seed, the sampler's size and
/// resampling, and the model's variables, options and computations. A model whose rows come one at a time needs
/// `first_row`. For the data, call identify_data() or transfer_rows_done().
void identify_run(Checkpoint& checkpoint, const std::string& command, const BoundModel& model, const Sampler& sampler,
                  const Data& first_row = {});

/// Records a digest of all the rows of data, so that a run with other data cannot resume the checkpoint.
void identify_data(Checkpoint& checkpoint, const BoundModel& model);

/// Saves a digest of the first `done` rows, or on loading checks it. So a run can resume with any data that begins with
/// those rows. `path` names the checkpoint in the error.
void transfer_rows_done(Archive& archive, const BoundModel& model, std::size_t done, const std::string& path);

}  // namespace shoal
