#pragma once
// Tools for rewriting the end of the current tape: TapeSegment copies the latest instructions and analyses their data
// flow, and Rerecording records them again in another form.

#include <boost/unordered/unordered_flat_map.hpp>
#include <unordered_map>

#include "trace/recorder.hpp"

namespace shoal {

using SlotSet = std::vector<bool>;  // A flag for each tape variable.

struct TapePlace {
  std::size_t instruction;
  Slot slot;
};

// The numbers that the current tape's next instruction and next variable will get.
TapePlace tape_end();

// A copy of the instructions from `start` to the end of the tape. Every region that begins among them must have ended.
// A tape variable (a Slot) is inner if these instructions declare it, and outer if it was declared before.
class TapeSegment {
 public:
  using Filter = std::function<bool(std::size_t at)>;

  explicit TapeSegment(TapePlace start);

  SlotSet no_slots() const { return SlotSet(writes_.size()); }
  SlotSet set_of(const std::vector<Slot>& slots) const;
  bool is_inner(Slot slot) const { return slot >= start_.slot; }
  // Whether these instructions assign to the variable, apart from declaring it.
  bool is_reassigned(Slot slot) const { return writes_[slot] > (is_inner(slot) ? 1 : 0); }
  // The instruction that declares a variable. It must be one that this segment declares.
  const Instruction& definition(Slot slot) const;
  std::vector<Slot> array_of(const Instruction& at) const;  // The elements of the array that `at` uses, if any.
  // The count or condition of the region that begins at `begin`.
  Slot control_of(std::size_t begin) const;
  // The variables from outside that the branch or loop at instruction `begin` may change.
  std::vector<Slot> assigned_in(std::size_t begin) const;

  // The variables in `slots`, and every one that may be computed from them. If `follows` is given, only the
  // instructions that it accepts count. A region's count or condition affects its pass number and every variable that
  // it assigns.
  SlotSet downstream(SlotSet slots, const Filter& follows = {}) const;
  // The variables that may be computed from `slots`, from a draw, from an array that is stored into, or from an earlier
  // variable that this segment assigns.
  SlotSet varying(SlotSet slots) const;
  // The variables in `slots`, and every one that they may be computed from. Values that only a check reads are left
  // out.
  SlotSet upstream(SlotSet slots) const;

  // Removes the segment from the tape, with anything recorded since. The Reals that it declared can no longer be used.
  void erase() const;

  std::vector<Instruction> code;    // The `index` of a Begin is the position of its End in `code`.
  std::vector<std::size_t> depths;  // For each instruction, the number of regions around it.

 private:
  TapePlace start_;
  std::vector<std::uint32_t> writes_;  // For each variable, the number of instructions that write it.
};

// Records a TapeSegment's instructions again, and maps each variable that they declared to its new copy.
class Rerecording {
 public:
  using Visitor = std::function<void(std::size_t at)>;

  // A variable that this Rerecording has not written is looked up in `outer`.
  explicit Rerecording(const TapeSegment& segment, const Rerecording* outer = nullptr);

  // name() gives the new copy of an old variable, and value() its present value. renamed() maps an instruction's
  // operands and array in the same way.
  Slot name(Slot old) const;
  Real value(Slot old) const;
  Instruction renamed(Instruction at);

  // Records an instruction whose operands are already the new variables, but whose `out` is still the old one.
  void record(Instruction at);
  void assign(Slot old, const Real& value);
  // Records an instruction without any check that is attached to it, so that it can run where the original would not
  // have.
  void record_unchecked(const Instruction& at);
  // Records the region at `begin`, with `count` in place of its count or condition if that is given.
  void record_region(std::size_t begin, const std::function<void()>& body, Slot count = none);

  // Records, without checks, only the values that are not `varying`. If a region's count or condition varies, its body
  // is recorded as straight code that runs once. `visit` is called after each instruction other than a Begin or End,
  // whether or not it was recorded.
  void record_invariants(const SlotSet& varying, const Visitor& visit);

 private:
  void record_invariants(std::size_t first, std::size_t last, const SlotSet& varying, const Visitor& visit);

  const TapeSegment& segment_;
  const Rerecording* outer_;
  Recorder& recorder_;
  boost::unordered_flat_map<Slot, Slot> names_;
  std::unordered_map<std::uint32_t, std::uint32_t> arrays_;
};

}  // namespace shoal
