#pragma once
// The values that a function's results can take when only some of what it reads is known.

#include <optional>

#include "compiler/function_graph.hpp"

namespace shoal {

// A few numbers in rising order, among which a value certainly is; nothing if it could be any.
using PossibleValues = std::optional<std::vector<double>>;

// By result, for these values of the inputs. All else that the function reads is unknown, and its checks are taken to
// pass. A comparison of unknown values is 0 or 1.
std::vector<PossibleValues> possible_results(const FunctionGraph& function, const std::vector<PossibleValues>& inputs);

}  // namespace shoal
