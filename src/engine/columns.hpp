#pragma once
// Finding a particle's column by its name.

#include <string>
#include <string_view>
#include <vector>

namespace shoal {

// The index of `name`. If there is none, it throws an InputError that lists the names.
std::size_t find_column(const std::vector<std::string>& names, std::string_view name);

}  // namespace shoal
