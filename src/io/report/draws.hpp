#pragma once

#include <shoal/io/report.hpp>

namespace shoal::io {

/// A page stays quick to open with this many plots of one kind.
inline constexpr std::size_t most_plots = 48;

/// Adds a note that some plots are left out, if there were more than `shown`.
void note_left_out(Report& report, std::size_t shown, std::size_t count, const char* what);

/// How many of the variable's dimensions, from the first, count draws.
std::size_t draw_rank(const Dataset::Variable& variable);

/// The variables that are over draws and nothing else, apart from the draws' weights.
std::vector<const Dataset::Variable*> scalar_draws(const Dataset::Group& group);

/// At most `most` of the variable's draws, evenly spaced by weight.
std::vector<std::size_t> some_draws(const Dataset::Group& group, const Dataset::Variable& variable, std::size_t most);

}  // namespace shoal::io
