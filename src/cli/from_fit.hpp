#pragma once
// `--from`: a fit's result, or a plain table of draws.

#include "cli/session.hpp"

namespace shoal::cli {

struct FromFit {
  Data draws;           // empty without --from
  ParameterValues set;  // those of --set that are a scenario, and not where the fit started
};

// Also gives the session those of the fit's settings that reading the data and constructing the model need.
FromFit read_from(Session& session);

}  // namespace shoal::cli
