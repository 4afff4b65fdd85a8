#pragma once

#include <shoal/support/dataset.hpp>
#include <string>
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

}  // namespace shoal
