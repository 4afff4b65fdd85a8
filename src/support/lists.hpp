#pragma once
// Wording a list of names for a message.

#include <string>
#include <vector>

namespace shoal {

// "a, b and c" for a message, cut short after `most`; "none" for no items.
inline std::string listed(const std::vector<std::string>& items, std::size_t most = 12) {
  std::string text = items.empty() ? "none" : items.front();
  for (std::size_t i = 1; i < items.size(); ++i) {
    if (i == most) return text + " and " + std::to_string(items.size() - most) + " more";
    text += (i + 1 == items.size() ? " and " : ", ") + items[i];
  }
  return text;
}

}  // namespace shoal
