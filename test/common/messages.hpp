#pragma once

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <initializer_list>
#include <string>
#include <vector>

namespace shoal::test {

/// Whether any of `messages`, such as a result's warnings, holds `part`.
inline bool mentions(const std::vector<std::string>& messages, const std::string& part) {
  return std::ranges::any_of(messages, [&](const std::string& text) { return text.find(part) != std::string::npos; });
}

/// Checks that `action` throws `Exception` with a message that holds every one of `parts`.
template <class Exception, class Action>
void check_error(Action&& action, std::initializer_list<std::string> parts) {
  try {
    action();
    BOOST_ERROR("nothing was thrown; expected a message with: " << *parts.begin());
  } catch (const Exception& error) {
    const std::string message = error.what();
    for (const std::string& part : parts) {
      BOOST_CHECK_MESSAGE(message.find(part) != std::string::npos, '"' << message << "\" lacks \"" << part << '"');
    }
  }
}

}  // namespace shoal::test
