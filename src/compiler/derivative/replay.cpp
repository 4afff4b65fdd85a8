// Records a graph back onto the current tape. Each loop also updates the derivatives of its variables as it runs.

#include <fmt/core.h>

#include <algorithm>
#include <shoal/support/error.hpp>
#include <shoal/trace/trace.hpp>
#include <utility>

#include "compiler/derivative/sweep.hpp"
#include "compiler/graph_replay.hpp"
#include "compiler/passes.hpp"

namespace shoal {
namespace {

// The derivatives of one variable after a pass, by the variables before it and by the loop's inputs.
struct PassDerivatives {
  std::vector<std::pair<std::size_t, Term>> by_variable;
  std::vector<std::optional<Term>> by_input;
};

class Replay final : public GraphReplay {
 public:
  Replay(const Tape& source, const Graph& graph, const Activity& active, SourceLine where)
      : GraphReplay(source, graph, where), out{graph, active}, where_(where) {
    replay(out.slots);
  }

  ReplayedGraph out;

 private:
  void before_loop(std::uint32_t index) override { out.loops[index] = starting_sensitivity(index); }
  void after_pass(std::uint32_t index) override { advance(index, out.loops[index]); }

  void check_size(const Sensitivity& loop, std::size_t products) const {
    if (products * loop.inputs.size() <= max_operations / 8) return;
    throw ModelError(fmt::format(
        "{}: a loop carries {} variables that depend on {} values from outside it, which is too many to differentiate: "
        "each pass would update the derivative of every one by every other",
        where_.text(), loop.rows.size(), loop.inputs.size()));
  }

  // The derivatives before a loop's first pass: 1 by a variable's own initial value, and otherwise 0.
  Sensitivity starting_sensitivity(std::uint32_t index) {
    const Region& region = graph_.regions[index];
    Sensitivity loop;
    std::set<Id> read(region.captured.begin(), region.captured.end());
    for (const Carried& variable : region.carried) {
      read.insert(variable.initial);
      if (out.active.nodes[variable.result]) loop.rows.push_back({variable});
    }
    std::ranges::copy_if(read, std::back_inserter(loop.inputs), [&](Id id) { return out.active.nodes[id]; });
    check_size(loop, loop.rows.size());
    for (Sensitivity::Row& row : loop.rows) {
      for (const Id input : loop.inputs) row.by_input.push_back(new_variable(input == row.variable.initial ? 1 : 0));
      for_nodes(graph_, index, [&](Id id) {
        const std::uint32_t array = graph_[id].index;
        if (graph_[id].op != Op::Load || !out.active.arrays[array] || row.by_array.contains(array)) return;
        row.by_array.emplace(array, Array::zeros(graph_.array_sizes[array]));
      });
    }
    return loop;
  }

  PassDerivatives differentiate_pass(std::uint32_t index, const Sensitivity& loop, std::size_t row) const {
    const Sweep sweep(out, graph_.regions[index], loop.rows[row].variable.next, loop.rows[row].by_array);
    PassDerivatives pass;
    for (const Id input : loop.inputs) pass.by_input.push_back(sweep.by(input));
    if (out.active.only_adds[index]) {
      pass.by_variable.emplace_back(row, Term{new_variable(1)});
      return pass;
    }
    for (std::size_t k = 0; k < loop.rows.size(); ++k) {
      if (const std::optional<Term> term = sweep.by(loop.rows[k].variable.inside))
        pass.by_variable.emplace_back(k, *term);
    }
    return pass;
  }

  // Drops the derivatives by one input that stay 0 however many passes the loop makes.
  static void prune(Sensitivity& loop, const std::vector<PassDerivatives>& passes, std::size_t input) {
    std::vector<bool> reached(loop.rows.size());
    for (bool changed = true; std::exchange(changed, false);) {
      for (std::size_t row = 0; row < reached.size(); ++row) {
        if (reached[row]) continue;
        reached[row] = loop.rows[row].variable.initial == loop.inputs[input] || passes[row].by_input[input] ||
                       std::ranges::any_of(passes[row].by_variable, [&](const auto& by) { return reached[by.first]; });
        changed = changed || reached[row];
      }
    }
    for (std::size_t row = 0; row < reached.size(); ++row) {
      if (!reached[row]) loop.rows[row].by_input[input] = none;
    }
  }

  // Updates the derivatives of a loop's variables after one pass, by the chain rule. For a sum over rows of data, this
  // takes one reverse sweep and one addition for each input.
  void advance(std::uint32_t index, Sensitivity& loop) const {
    std::vector<PassDerivatives> passes;
    std::size_t products = 0;
    for (std::size_t row = 0; row < loop.rows.size(); ++row) {
      products += passes.emplace_back(differentiate_pass(index, loop, row)).by_variable.size();
      check_size(loop, products);
    }
    for (std::size_t input = 0; input < loop.inputs.size(); ++input) {
      prune(loop, passes, input);
      std::vector<std::pair<Slot, Slot>> updates;
      for (std::size_t row = 0; row < loop.rows.size(); ++row) {
        if (loop.rows[row].by_input[input] == none) continue;
        Terms terms;
        for (const auto& [k, term] : passes[row].by_variable) {
          const Slot before = loop.rows[k].by_input[input];
          if (before != none) terms.add({new_variable(read_slot(term.value) * read_slot(before)), term.mask});
        }
        if (const std::optional<Term>& direct = passes[row].by_input[input]) terms.add(*direct);
        const std::optional<Term> total = terms.total();
        updates.emplace_back(loop.rows[row].by_input[input], new_variable(total ? total->or_zero() : Real(0)));
      }
      for (const auto& [variable, value] : updates) assign(variable, read_slot(value));
    }
  }

  SourceLine where_;
};

}  // namespace

ReplayedGraph replay(const Tape& source, const Graph& graph, const Activity& active, SourceLine where) {
  return Replay(source, graph, active, where).out;
}

}  // namespace shoal
