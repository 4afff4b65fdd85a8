#pragma once
// What `validate` and `tune` share.

#include <shoal/algorithm/diagnostics/validate.hpp>

#include "cli/command.hpp"

namespace shoal::cli {

namespace takes {
inline Options trial() {
  const Options own = {{"filters", "K", "run a batch of K filters, as a fit does (default 1)"},
                       {"no-moments", "", "leave out the filtered moments, as a fit does"}};
  return data() + times() + set() + particles(TrialOptions().particles) + own + method() + resampling() + device();
}
}  // namespace takes

inline TrialOptions trial_options(Session& session) {
  const Arguments& args = session.args;
  const TrialOptions usual;
  return {.particles = args.count("particles", usual.particles),
          .filters = args.count("filters", usual.filters),
          .set = args.values("set"),
          .method = parse_filter_method(args.text("method", "auto")),
          .resampler = session.resampler(),
          .threshold = args.number("threshold", usual.threshold),
          .moments = !args.flag("no-moments"),
          .data = session.data_options(),
          .run = session.run_options()};
}

}  // namespace shoal::cli
