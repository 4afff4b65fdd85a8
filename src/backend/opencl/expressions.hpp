#pragma once
// Prints a graph's values as expressions of OpenCL C. One call of a stage moves a run of neighbouring particles, and
// `lane` here is a particle's index in that run.

#include <map>
#include <optional>
#include <set>
#include <string>

#include "backend/opencl/printer.hpp"

namespace shoal::opencl {

// A number as an OpenCL C constant of the working precision.
std::string literal(double wide, Precision precision);

// Names and prints the values of one stage. A stage that is `split` into several functions keeps the values that they
// share in a struct, which `s` points to. Which values those are is known only after printing, so such a stage is
// printed twice.
class Expressions {
 public:
  Expressions(const CompiledPlan& program, std::size_t stage, const FilterWork& work, const PackedTables& tables,
              bool split);

  // The left-hand side of the statement that defines a value in the current function.
  std::string declare(Id id, int lane, bool constant = true);
  std::string name(Id id, int lane);

  // These print a value as a real number, as an integer and as a Boolean.
  std::string real(Id id, int lane);
  std::string whole(Id id, int lane);
  std::string condition(Id id, int lane);

  std::string value(const Node& node, int lane);    // the expression that computes a node
  std::string element(const Node& node, int lane);  // the array element of a Load or a Store

  // Whether a value is read from memory at each use, and so has no variable.
  bool read_in_place(Id id) const;
  // The declarations of the struct's members, or of a whole stage's arrays.
  std::vector<std::string> members(int lane) const;

  // While a branch is printed as a subroutine, its values are numbered in order of appearance, so that branches which
  // do the same work get the same text. A value that the branch reads but does not define becomes an argument.
  struct SubroutineNames {
    std::map<Id, std::size_t> numbers;
    std::vector<Id> arguments;
    // Set while a Passage is printed. Its constants and indices are listed here, and its text has placeholders for
    // them.
    std::optional<std::vector<double>> constants;
  };
  std::optional<SubroutineNames> subroutine;
  static std::string placeholder(std::size_t index);
  // A passage's text, with each placeholder replaced by that element of `numbers`.
  static std::string filled(std::string_view text, const std::vector<std::string>& numbers);
  // An index or other whole number, or in a passage its placeholder.
  std::string integer(long value);
  // A value's type and name, as they appear in a subroutine's list of parameters.
  std::string parameter(Id id);

  bool prints_filter_work = false;  // whether do_filter_work() is being printed, and not a stage
  std::size_t function = 0;         // the function being printed; 0 is the stage's main one
  // The per-filter values that the current function of a split stage reads. It must define them as f0, f1 and so on.
  std::set<std::uint32_t> filter_values_read;

 private:
  bool in_passage() const { return subroutine && subroutine->constants; }
  std::string constant(double value);
  std::string arithmetic(const Node& node, int lane);
  std::string filter_value(std::uint32_t index);
  std::string filter_result(Id id);
  std::string passes(std::size_t table) const;
  std::string pass_value(const Node& node);
  std::string lookup(const Node& node, int lane);

  const Graph& graph_;
  const FilterWork& work_;
  const FilterWork::OfStage& own_work_;
  std::size_t first_filter_value_;
  const std::vector<std::size_t>& table_starts_;
  bool split_;
  bool in_step_;  // no branch or loop diverges, so a work-item may move several particles together
  std::vector<std::size_t> defined_in_;
  std::vector<bool> shared_;
};

}  // namespace shoal::opencl
