#pragma once
/// \file
/// \ingroup fitting
/// Handing a fit's result to the next step of a study, as the commands' option `from` does.

#include <shoal/data/data.hpp>
#include <shoal/model/model.hpp>
#include <shoal/model/outline.hpp>
#include <shoal/support/dataset.hpp>

namespace shoal {

/// The table that the option `draws` of filter(), smooth(), simulate(), forecast() and check() takes, from a fit's
/// result. It has each variable of the group "posterior" that is over draws, and the last value of each that is over
/// draws and "time", with that time in the column "(time)" and a digest of the fit's observations in "(data)".
/// From a maximum likelihood fit it is the estimate, as one row. The parameters that the fit held are columns too.
///
/// The table carries the fit's settings. Those functions take the times, start, units, inputs and choice of columns
/// from them, and refuse another model, or options that contradict them.
Data draws_of(const Dataset& fit);

/// The options that a fit's model had, for make_model().
ModelOptions model_options_of(const Dataset& fit);

/// The most points that starts_of() takes from a posterior.
inline constexpr std::size_t max_posterior_starts = 64;

/// Points for ParameterChoice::starts, from where another fit ended: its estimate and then the ends of its searches,
/// best first, or else a sample of its posterior draws. Each also has the values that the fit held.
std::vector<ParameterValues> starts_of(const Dataset& fit);

/// The same from a table with a row for each point, and a column for some of the parameters. A cell may be missing.
std::vector<ParameterValues> starts_of(const Data& table);

}  // namespace shoal
