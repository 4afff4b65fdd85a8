#pragma once
// Writes the tape of the thread's current trace, and throws where the use of a Real would be silently wrong.

#include <algorithm>
#include <functional>
#include <optional>
#include <shoal/support/source_line.hpp>
#include <shoal/trace/real.hpp>
#include <shoal/trace/vector.hpp>

#include "trace/tape.hpp"

namespace shoal {

class Recorder {
 public:
  explicit Recorder(Precision precision);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  static Recorder* active();                   // Null outside a trace.
  static Recorder& current(const char* what);  // Outside a trace it throws a ModelError that names `what`.

  // An arithmetic operation, which is recorded inside a trace and computed at once outside.
  static Real apply(Op op, const Real& a);
  static Real apply(Op op, const Real& a, const Real& b);
  static Real apply(Op op, const Real& a, const Real& b, const Real& c);
  static Bool condition(const Real& zero_or_one) { return Bool(zero_or_one); }

  // A constant that belongs to no trace, and so cannot be assigned to in one.
  static Real untraced(double value);

  Slot read(const Real& x);  // The tape variable that holds `x`. An untraced constant is given a new one.
  std::optional<Slot> slot_of(const Real& x) { return x.trace_ == id_ ? std::optional(read(x)) : std::nullopt; }
  Slot writable(const Real& x);         // The tape variable of `x`, after checking that it may be assigned to.
  Real value(Instruction instruction);  // Records an instruction, with a new variable for its result.
  void statement(const Instruction& instruction);
  void outermost_statement(const Instruction& instruction);  // Throws inside a branch or loop.

  // These record an access to an array or a table, at a position that the caller knows to be in range. An ordinary
  // array has a variable of the tape (a slot) for each element, and its `work_size` is 0. For a WorkArray, which is
  // scratch memory with no such variables, `work_size` is its number of elements.
  Real load(std::uint32_t array, const Real& position, double work_size = 0);
  void store(std::uint32_t array, const Real& position, const Real& value, double work_size = 0);
  Real lookup(const Table& entries, const Real& row, const Real& column);

  // Records a branch or a loop: the instruction `begin`, then `body`, then an End. `body` is given the number of the
  // pass, and returns the operand of the End, such as a loop's condition for stopping. A loop's body is then traced a
  // second time, to check that it records the same operations.
  void region(Instruction begin, const std::function<Slot(const Real&)>& body, SourceLine where);
  // As region(), but without the second tracing.
  void record_region(Instruction begin, const std::function<Slot(const Real&)>& body, SourceLine where);
  // Makes it an error to use any existing tape variable numbered `first` or higher.
  void expire_from(Slot first);
  // Makes it an error to assign to the variable `slot` until the loop that starts at instruction `loop` ends.
  void hold(Slot slot, std::size_t loop);

  // Each of these adds an entry to one of the tape's lists, and returns its index.
  std::uint32_t message(const std::string& text, SourceLine where);
  std::uint32_t array(const std::vector<Real>& elements);
  std::uint32_t table(const Table& table);
  // An array of variables that belong to no Vector, so that a loop can index them without copying them in each pass.
  // There is none if some are in another array, or if they were not made in order within straight-line code.
  std::optional<std::uint32_t> array_in_place(const std::vector<Slot>& slots);

  Tape& tape() { return tape_; }
  std::size_t depth() const { return open_.size(); }
  bool retracing() const { return retracings_ > 0; }
  // Whether instruction `at` belongs to the first recording of a loop whose body is being traced again.
  bool is_being_retraced(std::size_t at) const { return retracing() && at >= retraced_[0] && at < retraced_[1]; }

  // Regions nested more deeply than this are recorded empty, and their bodies are not called.
  std::size_t deepest_body = SIZE_MAX;
  // Whether the tape is made only to be compared with another, by check_no_side_effects(). What is recorded must then
  // not depend on earlier instructions, so the passes that rewrite a tape do nothing.
  bool is_only_compared() const { return deepest_body != SIZE_MAX; }

  // While a function is being differentiated, the index of its first instruction. DerivativeScope sets it.
  std::optional<std::size_t> derivative_start;

 private:
  friend class Real;
  Slot define(Instruction instruction);
  void forget(const Real& x);
  bool repeats(std::size_t first, std::size_t second, Slot first_slot, Slot second_slot) const;

  struct OpenRegion {
    Slot first_slot;
    bool lost_outer_variable = false;  // A Real from outside the region was destroyed inside it.
  };

  Tape tape_;
  std::uint32_t id_;
  Recorder* outer_;
  std::vector<OpenRegion> open_;
  std::vector<bool> expired_;            // For each variable, whether the region that declared it has ended.
  std::vector<bool> held_;               // For each variable, whether hold() forbids assigning to it.
  std::size_t holding_loop_ = SIZE_MAX;  // The outermost loop that hold() has been called for.
  // The range of the first recording of the loop that is being traced again.
  std::array<std::size_t, 2> retraced_ = {};
  int retracings_ = 0;
};

// Throws the ModelError for a stage that has more than max_operations.
[[noreturn]] void refuse_too_many_operations();

// Code that rewrites the current tape holds variables by their numbers (Slots), because a Real cannot be used after its
// branch or loop ends. These functions convert between the two.
Real read_slot(Slot slot);                         // A copy of the variable's present value.
void write_slot(Slot slot, Slot value);            // Assigns one variable to another.
std::vector<Slot> slots_of(const Vector& values);  // The variable that holds each element.

// Calls `visit` for each tape variable that an instruction may write: its result, or every element of its array.
template <class Visit>
void for_each_written(const Tape& tape, const Instruction& at, Visit visit) {
  if (at.out != none) visit(at.out);
  if (writes_array(at.op)) std::ranges::for_each(tape.arrays[at.index], visit);
}

// Returns an index, with a check that it is a whole number from 0 to `size` - 1.
Real checked_position(const Position& position, std::size_t size);

// For each variable, whether it may be a running count: a value that one of `variables` had at instruction `since`,
// plus or minus whole numbers.
std::vector<bool> running_counts(const std::vector<Slot>& variables, std::size_t since);

}  // namespace shoal
