// A C++ loop that fills a matrix records one formula many times, with different constants or variables in each copy.
// infer_rule() finds those formulas on the tape, so that a traced loop can compute any element from one copy of the
// formula and a table of what differs.

#include "trace/matrix/rule.hpp"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "trace/matrix/definitions.hpp"

namespace shoal {
namespace {

// A value that at least this many instructions read is computed once, and not again for each element.
constexpr int shared_uses = 16;
constexpr std::size_t longest_formula = 200, most_formulas = 8;
// No particle could store a matrix with more elements than this, within the limit on operations.
constexpr std::size_t most_held_elements = 100'000;

// An element's operations, in postfix order. Its leaves are blanks, which each element fills with its own values:
// Op::Constant is a blank for a constant, and Op::Load is one for a variable.
using Formula = std::vector<Op>;

// The elements that share one formula.
struct FormulaGroup {
  Formula formula;
  std::vector<double> first;  // How the group's first element fills each blank. A variable is given by its number.
  std::vector<bool> differs;  // For each blank, whether some other element fills it differently.
};

// Everything that the inferred rule needs in order to compute an element.
struct FormulaGroups {
  std::vector<FormulaGroup> all;
  std::vector<Real> variables;  // Copies of the variables that fill blanks.
  // The constants and variables that differ between elements, with a row for each element of the matrix. If there are
  // several groups, the first column says which one the element is in. Each other column is for one blank (a leaf of a
  // Formula) that differs within its group.
  std::optional<Table> blanks;

  Real element(const Real& place) const {
    double column = all.size() > 1 ? 1 : 0;
    Real result = 0;
    for (std::size_t f = 0; f < all.size(); ++f) {
      const Real own = evaluate(all[f], place, column);
      result =
          f == 0 ? own : select(Recorder::active()->lookup(*blanks, place, 0) == static_cast<double>(f), own, result);
    }
    return result;
  }

  // Records the group's formula for element number `place` of the matrix. `column` is the next unread column of
  // `blanks`.
  Real evaluate(const FormulaGroup& group, const Real& place, double& column) const {
    Recorder& recorder = *Recorder::active();
    std::vector<Slot> stack;
    std::size_t blank = 0;
    for (const Op op : group.formula) {
      if (is_arithmetic(op)) {
        Instruction instruction = {.op = op};
        for (int k = arity(op); k-- > 0; stack.pop_back()) instruction.in.at(k) = stack.back();
        stack.push_back(recorder.read(recorder.value(instruction)));
        continue;
      }
      const double first = group.first[blank];
      if (!group.differs[blank++]) {
        stack.push_back(op == Op::Load ? recorder.read(variables[static_cast<std::size_t>(first)])
                                       : recorder.read(first));
        continue;
      }
      const Real entry = recorder.lookup(*blanks, place, column++);
      stack.push_back(recorder.read(op == Op::Load ? recorder.load(recorder.array(variables), entry) : entry));
    }
    return read_slot(stack.back());
  }
};

// Reads each element's formula off the tape, and groups the elements by formula.
class RuleFinder {
 public:
  RuleFinder(const Vector& elements, Recorder& recorder)
      : recorder_(recorder), definitions_(recorder.tape()), may_hold_(elements.size() > most_held_elements) {
    group_of_.reserve(elements.size());
    for (const Real& element : elements) add(element);
  }

  SharedRule rule(std::size_t columns) {
    const std::size_t count = group_of_.size();
    if (variables_.empty()) return std::make_shared<const MatrixRule>(Table(std::move(blanks_), columns));
    auto found = std::make_shared<FormulaGroups>();
    found->blanks = table_of_blanks();
    found->all = std::move(groups_);
    found->variables.reserve(variables_.size());
    bool varies = false;
    for (const Slot slot : variables_) {
      varies = varies || definitions_.of(slot) == none || definitions_[definitions_.of(slot)].varies;
      found->variables.push_back(read_slot(slot));
    }
    const auto element = [found, width = static_cast<double>(columns)](const Real& row, const Real& column) {
      return found->element(row * width + column);
    };
    return std::make_shared<const MatrixRule>(count / columns, columns, element, varies, variables_.size());
  }

 private:
  void add(const Real& element) {
    formula_.clear(), leaves_.clear(), filled_.clear();
    const std::optional<Slot> slot = recorder_.slot_of(element);
    if (!slot) {
      formula_ = {Op::Constant}, filled_ = {element.constant()};
    } else if (!describe_element(*slot) || (groups_.size() >= most_formulas && find_group() == groups_.size())) {
      formula_ = {Op::Load}, filled_ = {0}, leaves_ = {{0, *slot}};
    }
    for (const auto& [blank, leaf] : leaves_) {
      const auto [known, added] = numbers_.try_emplace(leaf, variables_.size());
      if (added) variables_.push_back(leaf);
      filled_[blank] = static_cast<double>(known->second);
    }
    const std::size_t f = find_group();
    if (f == groups_.size()) groups_.push_back({formula_, filled_, std::vector<bool>(filled_.size())});
    for (std::size_t k = 0; k < filled_.size(); ++k) {
      if (std::bit_cast<std::uint64_t>(filled_[k]) != std::bit_cast<std::uint64_t>(groups_[f].first[k])) {
        groups_[f].differs[k] = true;
      }
    }
    group_of_.push_back(static_cast<std::uint8_t>(f));
    blanks_.insert(blanks_.end(), filled_.begin(), filled_.end());
  }

  std::size_t find_group() const {
    return std::ranges::find(groups_, formula_, &FormulaGroup::formula) - groups_.begin();
  }

  // Finds the formula of the element that the tape variable `slot` holds, and returns whether it could. If the element
  // was set before a loop that is still open, the rest of the loop might change it. For a matrix too large to store, it
  // is assumed not to, and the recorder is told to refuse any such change.
  bool describe_element(Slot slot) {
    const std::uint32_t place = definitions_.of(slot);
    if (place == none) return false;
    if (definitions_.reaches(place, SIZE_MAX)) return describe(slot, place, true);
    const std::optional<std::size_t> loop = may_hold_ ? definitions_.loop_after(place) : std::nullopt;
    if (!loop || !describe(slot, place, true)) return false;
    recorder_.hold(slot, *loop);
    for (const auto& [blank, leaf] : leaves_) recorder_.hold(leaf, *loop);
    return true;
  }

  // Appends to `formula_` the formula of the value that instruction number `place` wrote to the variable `slot`. Unless
  // it is `certain` that the reader sees that value, the variable itself becomes a leaf. Returns false if the formula
  // needs a value that has since been overwritten.
  bool describe(Slot slot, std::uint32_t place, bool certain) {
    if (place == none || formula_.size() >= longest_formula) return false;
    const Definitions::Definition& value = definitions_[place];
    if (certain && value.is_constant) {
      formula_.push_back(Op::Constant), filled_.push_back(value.constant);
      return true;
    }
    const bool intact = definitions_.of(slot) == place;
    if (!certain || !value.is_formula || (intact && value.uses >= shared_uses)) {
      leaves_.emplace_back(filled_.size(), slot);
      formula_.push_back(Op::Load), filled_.push_back(0);
      return intact;
    }
    const Instruction& instruction = recorder_.tape().instructions[place];
    for (int k = 0; k < (is_arithmetic(instruction.op) ? arity(instruction.op) : 1); ++k) {
      const std::uint32_t operand = value.operands.at(k);
      if (!describe(instruction.in.at(k), operand, definitions_.reaches(operand, place))) return false;
    }
    if (is_arithmetic(instruction.op)) formula_.push_back(instruction.op);
    return true;
  }

  // Builds FormulaGroups::blanks. Every group's formula is computed for every element, so an element also needs valid
  // values for the other groups' blanks, and takes those of their first elements.
  std::optional<Table> table_of_blanks() const {
    std::vector<double> values;
    const double* own = blanks_.data();
    for (const std::size_t f : group_of_) {
      if (groups_.size() > 1) values.push_back(static_cast<double>(f));
      for (const FormulaGroup& group : groups_) {
        for (std::size_t k = 0; k < group.first.size(); ++k) {
          if (group.differs[k]) values.push_back(&group == &groups_[f] ? own[k] : group.first[k]);
        }
      }
      own += groups_[f].first.size();
    }
    if (values.empty()) return std::nullopt;
    const std::size_t columns = values.size() / group_of_.size();
    return Table(std::move(values), columns);
  }

  Recorder& recorder_;
  const Definitions definitions_;
  bool may_hold_;
  std::vector<FormulaGroup> groups_;
  std::vector<std::uint8_t> group_of_;  // Indexed by element.
  std::vector<double> blanks_;          // The blanks of one element after another.
  std::vector<Slot> variables_;
  std::unordered_map<Slot, std::size_t> numbers_;  // The index of each tape variable in `variables_`.

  // The formula of the element that is being described, and its values for the blanks.
  Formula formula_;
  std::vector<double> filled_;
  std::vector<std::pair<std::size_t, Slot>> leaves_;  // Each variable in the formula, after the index of its blank.
};

}  // namespace

SharedRule infer_rule(const Vector& elements, std::size_t columns) {
  Recorder& recorder = Recorder::current("a matrix operation");
  if (!recorder.is_only_compared()) return RuleFinder(elements, recorder).rule(columns);
  const auto anything = [](const Real& row, const Real&) { return row; };
  return std::make_shared<const MatrixRule>(elements.size() / columns, columns, anything, true);
}

bool varies(const Vector& values) {
  Recorder& recorder = Recorder::current("a matrix operation");
  if (recorder.is_only_compared()) return true;
  const Definitions definitions(recorder.tape());
  return std::ranges::any_of(values, [&](const Real& value) {
    const std::optional<Slot> slot = recorder.slot_of(value);
    return slot && (definitions.of(*slot) == none || definitions[definitions.of(*slot)].varies);
  });
}

}  // namespace shoal
