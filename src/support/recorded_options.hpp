#pragma once

#include <shoal/support/dataset.hpp>
#include <string>
#include <vector>

namespace shoal {

// A result's attribute of that name, if it has one that is text.
const std::string* text_attribute(const Dataset& result, std::string_view name);

// Each value that the option `--name` had on the command line that made a result.
std::vector<std::string> recorded_option(const Dataset& result, const std::string& name);

}  // namespace shoal
