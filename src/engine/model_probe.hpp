#pragma once
// Knows a model by what its methods compute, and so by nothing that depends on the library's version.
//
// Each method is run for one particle at a few rows, and its arguments, its draws and its results are kept. To compare
// another model, its methods are given the same arguments and the same draws: they must give the same results, and
// the same log density to those draws. No sampler, generator or compiler pass has a say in that.

#include <optional>
#include <shoal/model/bound_model.hpp>
#include <span>

namespace shoal {

// The record of a model, at `parameters` and at a draw from its prior. A model whose rows come one at a time has none
// of its own, and is run at `stream_row`.
std::string probe_model(const BoundModel& model, const std::vector<double>& parameters,
                        std::span<const double> stream_row = {});

// A short record of initial(), move() and observe() alone, which are what give a fit's parameters their meaning. It is
// empty for a model too large for that.
std::string probe_dynamics(const BoundModel& model);

// How a model departs from a record; nothing if it does not.
std::optional<std::string> departure_from(const std::string& record, const BoundModel& model);

}  // namespace shoal
