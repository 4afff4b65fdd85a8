#pragma once
// filter() and filter_panel() with the parameters of a fit: at its estimate, or over its posterior draws.

#include <shoal/algorithm/filter/panel.hpp>

namespace shoal {

FilterResult filter_at_draws(const Model& model, const Data& data, const FilterOptions& options);
PanelResult filter_panel_at_draws(const Model& model, const Data& data, const FilterOptions& options);

}  // namespace shoal
