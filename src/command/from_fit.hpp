#pragma once
// The option `from`, which names a fit's result or a plain table of draws.

#include "command/session.hpp"

namespace shoal::command {

// Reads the draws, which are empty without `from`. The session takes those of the fit's settings that reading the data
// and constructing the model need. `set` keeps the values that make a scenario, and loses those where the fit started.
Data read_from(Session& session, ParameterValues& set);

}  // namespace shoal::command
