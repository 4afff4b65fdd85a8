// The checks of a list of labels.

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <shoal/model/labels.hpp>
#include <shoal/support/error.hpp>

#include "support/lists.hpp"

namespace shoal {

Labels::Labels(std::vector<std::string> names) : names_(std::move(names)) {
  std::set<std::string_view> seen;
  for (const std::string& name : names_) {
    if (name.empty()) throw ModelError("a label must not be empty");
    if (!seen.insert(name).second) throw ModelError(fmt::format("the label '{}' comes twice", name));
  }
}

std::size_t Labels::index(std::string_view name) const {
  const auto found = std::ranges::find(names_, name);
  if (found != names_.end()) return static_cast<std::size_t>(found - names_.begin());
  throw ModelError(fmt::format("there is no label '{}'; the labels are {}", name, listed(names_)));
}

}  // namespace shoal
