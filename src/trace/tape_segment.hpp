#pragma once
// The latest instructions of the tape, copied so that they can be analysed and then recorded again in another form.

#include <boost/unordered/unordered_flat_map.hpp>
#include <unordered_map>

#include "trace/recorder.hpp"

namespace shoal {

using SlotSet = std::vector<bool>;  // by slot

struct TapePlace {
  std::size_t instruction;
  Slot slot;
};

// Where the next instruction and the next slot will go.
TapePlace tape_end();

// The instructions since a place. Every region that begins among them must have ended.
class TapeSegment {
 public:
  using Filter = std::function<bool(std::size_t at)>;

  explicit TapeSegment(TapePlace start);

  SlotSet no_slots() const { return SlotSet(writes_.size()); }
  SlotSet set_of(const std::vector<Slot>& slots) const;
  bool is_inner(Slot slot) const { return slot >= start_.slot; }
  // Whether the slot is given a value here after its first.
  bool is_reassigned(Slot slot) const { return writes_[slot] > (is_inner(slot) ? 1 : 0); }
  // The instruction that declares an inner slot.
  const Instruction& definition(Slot slot) const;
  std::vector<Slot> array_of(const Instruction& at) const;  // empty if it names none
  // The count or condition of the region that begins at `begin`.
  Slot control_of(std::size_t begin) const;
  // The slots from before that region that it may change.
  std::vector<Slot> assigned_in(std::size_t begin) const;

  // `slots`, and whatever may be computed from them by the instructions that `follows` accepts (all, if it is empty).
  // A region's control reaches its pass and what it assigns.
  SlotSet downstream(SlotSet slots, const Filter& follows = {}) const;
  // The same, with the draws, the arrays that are written by position, and the outer slots that are assigned.
  SlotSet varying(SlotSet slots) const;
  // `slots`, and whatever their values may be computed from. What only a check reads is left out.
  SlotSet upstream(SlotSet slots) const;

  // Removes the passage from the tape, with anything recorded since. Its own Reals can no longer be used.
  void erase() const;

  std::vector<Instruction> code;    // the `index` of a region's beginning is the place of its End here
  std::vector<std::size_t> depths;  // by instruction, the regions around it

 private:
  TapePlace start_;
  std::vector<std::uint32_t> writes_;  // by slot
};

// Records a passage's instructions again, each inner slot under a new number.
class Rerecording {
 public:
  using Visitor = std::function<void(std::size_t at)>;

  // A slot that this one has not written has the number that `outer` gives it.
  explicit Rerecording(const TapeSegment& segment, const Rerecording* outer = nullptr);

  Slot name(Slot old) const;
  Real value(Slot old) const;
  Instruction renamed(Instruction at);

  // Records an instruction whose operands are already renamed, and whose `out` is not.
  void record(Instruction at);
  void assign(Slot old, const Real& value);
  // Records an instruction without its check, so that it can run where it had not been meant to.
  void record_unchecked(const Instruction& at);
  // Records the region at `begin`, with `count` in place of its count or condition if that is given.
  void record_region(std::size_t begin, const std::function<void()>& body, Slot count = none);

  // Records only the values that do not vary, unchecked, and leaves out any region whose control does: its body then
  // runs once. `visit` is called after each instruction that is no region, recorded or not.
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
