#pragma once
// The groups in which a fit's result keeps its settings. They are for later runs, not for a report.

#include <string_view>

namespace shoal {

inline constexpr const char* fitted_group = "fitted_rows";            // each unit's number of rows, and their digest
inline constexpr const char* inputs_group = "fitted_inputs";          // the table of inputs, under the model's names
inline constexpr const char* input_rows_group = "fitted_input_rows";  // the time and unit of each of its rows

inline bool is_settings_group(std::string_view name) {
  return name == fitted_group || name == inputs_group || name == input_rows_group;
}

}  // namespace shoal
