#pragma once

#include <shoal/support/dataset.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "support/options.hpp"

namespace shoal {

// A result's attribute of that name, if it has one that is text.
const std::string* text_attribute(const Dataset& result, std::string_view name);

// What a result stores in its attribute "options": the values that were given, in the form of a command line. Stored
// results fix that form, whichever front end made them.
std::string record_of(const OptionTable& table);

// Each value that a result's record holds for the option of that word.
std::vector<std::string> recorded_option(const Dataset& result, const std::string& name);

inline constexpr const char* fitted_group = "fitted_rows";            // each unit's number of rows, and their digest
inline constexpr const char* inputs_group = "fitted_inputs";          // the table of inputs, under the model's names
inline constexpr const char* input_rows_group = "fitted_input_rows";  // the time and unit of each of its rows
inline constexpr const char* columns_group = "fitted_columns";        // the data, if a static model reads whole columns

inline bool is_settings_group(std::string_view name) {
  return name == fitted_group || name == inputs_group || name == input_rows_group || name == columns_group;
}

}  // namespace shoal
