#pragma once
// Traced code whose run-time checks are dropped.

#include <functional>

namespace shoal {

// Records `body` with none of its checks, so that a value that would have been an error is NaN or meaningless instead.
// It suits code that evaluates a model at points of its own choosing, and tests the results itself.
void without_checks(const std::function<void()>& body);

}  // namespace shoal
