#pragma once
// The values that a function's results can take when only some of what it reads is known.

// g++ 12 cannot see that a small_vector which uses its own storage is short, and warns of its copies.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wstringop-overread"
#endif
#include <boost/container/small_vector.hpp>
#pragma GCC diagnostic pop

#include <optional>

#include "compiler/function_graph.hpp"

namespace shoal {

// Most lists have one or two values, and a search makes millions of them.
using ValueList = boost::container::small_vector<double, 2>;

// A short sorted list that certainly includes a value, or nothing if the value could be any number.
using PossibleValues = std::optional<ValueList>;

// The possible values of each of a function's results, given those of its inputs. Everything else that it reads is
// unknown, and its checks are assumed to pass. A comparison of unknown values may be 0 or 1.
std::vector<PossibleValues> possible_results(const FunctionGraph& function, const std::vector<PossibleValues>& inputs);

}  // namespace shoal
