#pragma once
// Tells whether a model is the one that made a checkpoint or a fit, by testing what its methods compute. A digest of
// its traced code would not do, since that changes with the library's version.
//
// Each method is run for one particle at a few rows, and its arguments, its draws and its results are recorded. To
// compare another model, its methods are given the same arguments and the same draws: they must give the same results,
// and the same log density to those draws. So the comparison depends on no random generator or compiler pass.

#include <optional>
#include <shoal/model/bound_model.hpp>
#include <span>

namespace shoal {

// The record of a model, at `parameters` and at a draw from its prior. A model that is fed one row at a time has no
// rows of its own, and is run at `stream_row`.
std::string probe_model(const BoundModel& model, const std::vector<double>& parameters,
                        std::span<const double> stream_row = {});

// A short record of initial(), move() and observe() alone, which are what give a fit's parameters their meaning. It is
// empty for a model too large for that.
std::string probe_dynamics(const BoundModel& model);

// How a model's results differ from a record's, in words; nothing if they agree.
std::optional<std::string> departure_from(const std::string& record, const BoundModel& model);

// Whether 0.1 could have given `digest` to the whole of this data.
bool is_data_digest_of_0_1(const std::string& digest, const BoundModel& model);

// Whether 0.1 could have given `digest` to the first `count` rows of one series.
bool is_rows_digest_of_0_1(const std::string& digest, const BoundModel& model, std::size_t count);

}  // namespace shoal
