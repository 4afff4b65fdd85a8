#pragma once
// What the threads share while a population runs a script.

#include <mutex>

#include "backend/common/fault.hpp"
#include "backend/cpu/machine.hpp"
#include "backend/cpu/store.hpp"

namespace shoal::cpu {

// A plan's stages, compiled for the CPU.
class CpuPlan final : public CompiledPlan {
 public:
  CpuPlan(const Plan& plan, Precision precision, InstructionSet instructions);

  // The stages compiled for a pack of tiny filters, in which parameters differ from lane to lane. Made at first use.
  const std::vector<Code>& pack_codes() const;

  std::vector<Code> codes;  // one for each stage

 private:
  InstructionSet instructions_;
  mutable std::once_flag packed_;
  mutable std::vector<Code> pack_codes_;
};

// One call of Population::advance().
template <class real>
struct ScriptRun {
  const Kernels<real>& kernels;
  const CpuPlan& program;
  const Script& script;
  const BoundScript& bound;
  Store<real>& store;
  CpuHistory<real>* history;
  Records& records;
  // The ticks that a stepper runs in one go: all of them, or one at a time if the filters advance in lockstep.
  std::size_t first_tick = 0, end_tick = script.ticks.size();

  // Orders all work by tick, then filter, then particle. The failure of lowest rank is the one that is reported, so the
  // message does not depend on the threads. Work that ranks after a known failure is abandoned.
  std::uint64_t rank(std::size_t tick, std::size_t filter, std::size_t particle) const {
    return (tick * store.shape.filters + filter) * (store.stride / granule + 1) + particle / granule;
  }
  bool abandoned(std::uint64_t rank) const { return first_fault.load(std::memory_order_relaxed) < rank; }
  void note_fault(const Fault& found);
  // One tick may take many seconds, so each tile calls this. If the run has to stop at once (see PromptStop), the later
  // work is abandoned as if this tile had failed a check.
  void heed_stop(std::size_t tick, std::size_t filter);
  // Stops a filter whose weights have all vanished.
  void note_collapse(std::size_t tick, std::size_t filter, bool resampled);
  // Keeps the means that a tick has just recorded in the history, if its stage asks for that.
  void keep_means(std::size_t tick, std::size_t filter) const;
  // Calls `work()` for each stretch of ticks that the filters may run without waiting for each other.
  template <class Work>
  void for_stretches(const Work& work) {
    const std::size_t ticks = script.ticks.size(), length = history_sharers(script, store.shape) > 1 ? 1 : ticks;
    for (first_tick = 0; first_tick < ticks && first_fault == UINT64_MAX; first_tick = end_tick) {
      end_tick = first_tick + length;
      work();
    }
  }

  std::size_t data_set(std::size_t filter) const { return script.data_sets.empty() ? 0 : script.data_sets[filter]; }
  // What the script gives to one tick of one filter. The caller adds where the particles are.
  TickContext<real> context(std::size_t tick, std::size_t filter) const;

  std::atomic<std::uint64_t> first_fault = UINT64_MAX;
  std::mutex fault_mutex;
  Fault fault;
};

}  // namespace shoal::cpu
