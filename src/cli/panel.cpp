#include "cli/panel.hpp"

#include <shoal/algorithm/filter/panel.hpp>

namespace shoal::cli {

void filter_units(Session& session, const FilterOptions& options) {
  const PanelResult result = filter_panel(session.model(), session.data(), options);
  session.warn(result.warnings);
  Summary::Grid units = {.columns = {"log_likelihood"}};
  for (std::size_t u = 0; u < result.units.size(); ++u)
    units.rows.push_back({result.units[u], {result.log_likelihoods[u]}});
  session.summary.add("log_likelihood", result.log_likelihood)
      .add("standard_error", result.standard_error)
      .add("rows", session.data().rows())
      .add("particles", options.particles)
      .add("units", units);
  session.finish(result.run, [&] { return result.dataset(); });
}

}  // namespace shoal::cli
