// The log-likelihood of each of a model's blocks. observe() is traced as usual, the flow of values shows which block
// each term belongs to, and the tape is recorded again with each term added to that block's total.

#include <fmt/core.h>

#include <algorithm>
#include <shoal/model/model_trace.hpp>
#include <shoal/support/error.hpp>

#include "model/blocks/value_flow.hpp"
#include "model/tracer.hpp"

namespace shoal {
namespace {

using detail::Role;

// The block that a term of the log-likelihood belongs to: that of the states it reads, or else that of its
// observations. `states` and `observations` are those blocks, as ValueFlow labels them. A factor has no observation of
// its own, so it may read any of them.
std::size_t block_of_term(std::size_t states, std::size_t observations, bool drawn, const Blocks& blocks,
                          const Message& term) {
  const auto refuse = [&](const std::string& problem) {
    throw ModelError(fmt::format("{} {} ({})", term.text, problem, term.where));
  };
  const bool owned = observations < blocks.count();
  if (states == blocks.count()) {
    refuse("reads a state that is in no block: put the state and the observation in one block with add_block()");
  }
  if (states == ValueFlow::several || (drawn && observations == ValueFlow::several)) {
    refuse(drawn ? "reads the states of another block, so no one block can be weighed by it: join those blocks"
                 : "reads the states of several blocks, so no one block can be weighed by it: join those blocks, or "
                   "call factor() once for each");
  }
  if (drawn && owned && states != Blocks::none && states != observations) {
    refuse(fmt::format("belongs to {} but reads the states of another block, {}: join those blocks",
                       blocks.names[observations], blocks.names[states]));
  }
  return states != Blocks::none ? states : owned ? observations : 0;
}

}  // namespace

void ModelTrace::observe_by_block(const Blocks& blocks, Vector& totals) {
  const TapePlace start = tape_end();
  detail::Call call = {.method = detail::Method::Observe, .action = detail::Action::Score, .tags_terms = true};
  tracer_->run(call);
  const TapeSegment segment(start);

  SlotBlocks states, observations;
  for (const bool previous : {false, true}) {
    add_blocks(states, tracer_->slots(Role::State, previous), blocks.of_state, blocks.count());
  }
  add_blocks(observations, tracer_->slots(Role::Observed), blocks.of_observation);
  SlotBlocks sources = states;
  sources.insert(observations.begin(), observations.end());
  const auto is_term = [&](std::size_t place) {
    return has_tag(segment.code[place], Tag::DrawnTerm) || has_tag(segment.code[place], Tag::FactorTerm);
  };
  const ValueFlow flow(segment, sources, is_term);
  const ValueFlow::Labels by_states = flow.downstream(states), by_observations = flow.downstream(observations);

  std::map<std::size_t, BlockByPass> terms;
  for (const auto& [place, visits] : flow.visits()) {
    const Instruction& term = segment.code[place];
    std::vector<std::size_t> own;
    for (const ValueFlow::Visit& visit : visits) {
      own.push_back(
          block_of_term(by_states[visit.result], visit.third == none ? Blocks::none : by_observations[visit.third],
                        has_tag(term, Tag::DrawnTerm), blocks, Recorder::active()->tape().messages[term.index]));
    }
    terms.emplace(place, BlockByPass(visits, own, blocks.count()));
  }
  rerecord(segment, [&](std::size_t place, std::span<const Slot> passes, Rerecording& again) {
    if (const auto term = terms.find(place); term != terms.end()) {
      const Real value = again.value(segment.code[place].in[0]);
      const std::optional<std::size_t> block = term->second.constant();
      block ? void(totals[static_cast<std::ptrdiff_t>(*block)] += value) : totals[term->second(passes)] += value;
    }
    return false;
  });
}

}  // namespace shoal
