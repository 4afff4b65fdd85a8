// Gives each block its own value of a parameter that the model has only one of, as the iterated block filter needs.
//
// A read of the parameter that serves one block takes that block's value. A value such as `beta = r0 * season`, which
// is computed once for all the units, is computed again wherever a block uses it. Whatever still serves several blocks
// goes to the one whose states it was computed from, or else to the one that it affects most directly. No choice here
// can make the model wrong, because the blocks' values are all the same in the end.

#include <algorithm>
#include <shoal/model/model_trace.hpp>

#include "model/blocks/value_flow.hpp"
#include "model/tracer.hpp"

namespace shoal {
namespace {

class ParameterRewrite {
 public:
  // `copies` has each parameter's value in every block, keyed by the parameter's tape variable. `results` has the block
  // of each state and log-likelihood.
  ParameterRewrite(const TapeSegment& segment, const std::map<Slot, Vector>& copies, const SlotBlocks& results,
                   std::size_t blocks)
      : segment_(segment), copies_(copies), blocks_(blocks), formulas_(find_formulas(results)) {
    const auto reads_formula = [&](std::size_t place) { return reads(segment.code[place], formulas_); };
    const ValueFlow flow(segment, results, reads_formula);
    find_uses(flow, results);
  }

  void record() const {
    rerecord(segment_, [&](std::size_t place, std::span<const Slot> passes, Rerecording& again) {
      const auto use = uses_.find(place);
      if (use == uses_.end()) return false;
      const std::optional<std::size_t> constant = use->second.constant();
      std::map<Slot, Slot> known;
      again.record(for_block(segment_.code[place], constant ? static_cast<double>(*constant) : use->second(passes),
                             again, known));
      return true;
    });
  }

 private:
  static bool reads(const Instruction& at, const SlotSet& slots) {
    return std::ranges::any_of(at.in, [&](Slot slot) { return slot != none && slots[slot]; });
  }

  SlotSet parameter_slots() const {
    SlotSet slots = segment_.no_slots();
    for (const auto& [slot, values] : copies_) slots[slot] = true;
    return slots;
  }

  // Finds the "formulas": the parameters, and the values that can be computed again from them at any later point.
  SlotSet find_formulas(const SlotBlocks& results) const {
    SlotSet changing = segment_.no_slots(), formulas = parameter_slots();
    for (Slot slot = 0; slot < changing.size(); ++slot)
      changing[slot] = results.contains(slot) || segment_.is_reassigned(slot);
    changing = segment_.varying(std::move(changing));
    for (const Instruction& at : segment_.code) {
      const bool pure = is_arithmetic(at.op) || at.op == Op::Copy || at.op == Op::Guard;
      if (pure && !changing[at.out] && !reads(at, changing) && reads(at, formulas)) formulas[at.out] = true;
    }
    return formulas;
  }

  // Finds the instructions that use a parameter, either directly or through values that several blocks share.
  void find_uses(const ValueFlow& flow, const SlotBlocks& results) {
    const ValueFlow::Labels served = flow.upstream(results), read = flow.downstream(results);
    const ValueFlow::Labels nearest = flow.nearest(results);
    common_ = parameter_slots();
    for (const auto& [place, visits] : flow.visits()) {
      const Instruction& at = segment_.code[place];
      if (!reads(at, common_)) continue;
      const auto serves_several = [&](const ValueFlow::Visit& visit) {
        return served[visit.result] == ValueFlow::several;
      };
      const auto serves_none = [&](const ValueFlow::Visit& visit) { return served[visit.result] == Blocks::none; };
      if (at.out != none && formulas_[at.out] && std::ranges::any_of(visits, serves_several)) {
        common_[at.out] = true, definitions_[at.out] = &at;
        continue;
      }
      if (std::ranges::all_of(visits, serves_none)) continue;
      std::vector<std::size_t> own;
      for (const ValueFlow::Visit& visit : visits) {
        const ValueFlow::Node node = visit.result;
        own.push_back(served[node] < blocks_    ? served[node]
                      : read[node] < blocks_    ? read[node]
                      : nearest[node] < blocks_ ? nearest[node]
                                                : 0);
      }
      uses_.emplace(place, BlockByPass(visits, own, 0));
    }
  }

  // The instruction, with those of its operands that serve several blocks computed again for one block.
  Instruction for_block(const Instruction& at, const Real& block, Rerecording& again,
                        std::map<Slot, Slot>& known) const {
    Recorder& recorder = *Recorder::active();
    Instruction own = again.renamed(at);
    for (std::size_t k = 0; k < at.in.size(); ++k) {
      const Slot slot = at.in[k];
      if (slot == none || !common_[slot]) continue;
      if (!known.contains(slot)) {
        known[slot] = recorder.read(copies_.contains(slot)
                                        ? copies_.at(slot)[block]
                                        : recorder.value(for_block(*definitions_.at(slot), block, again, known)));
      }
      own.in[k] = known[slot];
    }
    return own;
  }

  const TapeSegment& segment_;
  const std::map<Slot, Vector>& copies_;
  std::size_t blocks_;
  SlotSet formulas_;
  SlotSet common_;                                  // The parameters, and the formulas that serve several blocks.
  std::map<Slot, const Instruction*> definitions_;  // The instruction that computes each formula in `common_`.
  std::map<std::size_t, BlockByPass> uses_;         // The other instructions that read `common_`, by their index.
};

}  // namespace

void ModelTrace::with_block_parameters(const Blocks& blocks, const std::map<std::size_t, Vector>& values,
                                       Vector& log_likelihoods, const std::function<void()>& methods) {
  const std::vector<Slot> parameters = tracer_->slots(detail::Role::Parameter);
  std::map<Slot, Vector> copies;
  for (const auto& [parameter, by_block] : values) copies.emplace(parameters.at(parameter), by_block);
  const TapePlace start = tape_end();
  methods();
  if (copies.empty()) return;

  SlotBlocks results;
  add_blocks(results, tracer_->slots(detail::Role::State), blocks.of_state, blocks.count());
  for (std::size_t block = 0; const Slot slot : slots_of(log_likelihoods)) results[slot] = block++;
  const TapeSegment segment(start);
  ParameterRewrite(segment, copies, results, blocks.count()).record();
}

}  // namespace shoal
