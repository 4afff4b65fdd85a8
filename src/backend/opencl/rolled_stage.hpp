#pragma once
// Prints a stage of many states so that its length does not grow with their number.
//
// Such a stage does the same work for each state or unit, with different columns and constants. Its statements are cut
// into short passages, and passages that differ only in their numbers have one form, which is printed once. The stage
// is then a loop that reads each passage's form and numbers from a table. The statements run in their usual order, so
// the results are those of the stage in full.

#include <functional>
#include <optional>

#include "backend/opencl/expressions.hpp"

namespace shoal::opencl {

// Some neighbouring statements of a stage, as OpenCL C.
struct Passage {
  std::string text;             // Each number in it is a placeholder: see Expressions::placeholder().
  std::vector<double> numbers;  // What the placeholders stand for.
  // The values that it needs from earlier passages, each with the start of its declaration.
  std::vector<std::pair<Id, std::string>> inputs;
  std::vector<std::pair<Id, std::string>> values;  // The values that it defines, each with its name.
};

// Gives a statement that is not in the graph, such as an assignment to a loop's variable.
using ExtraStatement = std::function<std::string(Expressions&)>;
// Prints some statements of a stage, and then the extra one if there is any.
using PassagePrinter = std::function<Passage(std::span<const Id> statements, const ExtraStatement& extra)>;

// Whether a stage is long enough to be rolled, if its work repeats.
bool may_be_rolled(const CompiledPlan& program, std::size_t stage);

// The statements of a stage's function, or nothing if too little of its work repeats. They read their table from the
// end of `tables`, to which it is added, and leave the stage's log factor in the variable `log_factor`.
std::optional<std::string> rolled_statements(const Graph& graph, const PassagePrinter& print,
                                             std::vector<double>& tables);

}  // namespace shoal::opencl
