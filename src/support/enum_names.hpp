#pragma once

#include <algorithm>
#include <array>
#include <shoal/support/error.hpp>
#include <string_view>

#include "support/lists.hpp"

namespace shoal {

// The names that users call an enumeration's values by.
template <class Enum, std::size_t count>
struct EnumNames {
  const char* noun;                      // What messages call a value, such as "resampler".
  std::array<const char*, count> names;  // In the order of the values, which count from 0.

  const char* operator[](Enum value) const { return names.at(static_cast<std::size_t>(value)); }

  // The value of that name, or else an InputError that lists the names.
  Enum parse(std::string_view name) const {
    const auto found = std::find(names.begin(), names.end(), name);
    if (found != names.end()) return static_cast<Enum>(found - names.begin());
    throw InputError("there is no " + std::string(noun) + " named '" + std::string(name) + "'; there are " +
                     listed({names.begin(), names.end()}));
  }
};

}  // namespace shoal
