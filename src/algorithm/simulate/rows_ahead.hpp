#pragma once
// The times of a forecast's rows, continued from those of the data.

#include <shoal/algorithm/simulate/forecast.hpp>

namespace shoal {

// The rows that a forecast goes through: `options.future`, or `options.horizon` more at the spacing of `data`.
Data rows_ahead(const Data& data, const ForecastOptions& options);

}  // namespace shoal
