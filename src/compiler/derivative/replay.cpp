// Records a graph back onto the current tape. Each loop also updates the derivatives of its variables as it runs.

#include <fmt/core.h>

#include <algorithm>
#include <shoal/support/error.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/trace.hpp>
#include <utility>

#include "compiler/derivative/sweep.hpp"
#include "compiler/derivative/tape_extractor.hpp"
#include "compiler/passes.hpp"

namespace shoal {
namespace {

// The derivatives of one variable after a pass, by the variables before it and by the loop's inputs.
struct PassDerivatives {
  std::vector<std::pair<std::size_t, Term>> by_variable;
  std::vector<std::optional<Term>> by_input;
};

class Replay {
 public:
  Replay(const Tape& source, const Graph& graph, const Activity& active, SourceLine where)
      : out{graph, active}, graph_(graph), recorder_(*Recorder::active()), where_(where) {
    for (std::uint32_t array = 0; array < graph.array_sizes.size(); ++array) {
      const std::size_t size = graph.array_sizes[array];
      if (size > source.arrays[array].size()) {
        arrays_.emplace(array, Array::work(size));
      } else if (size > 0) {
        arrays_.emplace(array, Array::zeros(size));
      }
    }
    body(graph.regions[0], none);
  }

  ReplayedGraph out;

 private:
  // Records a region's body. `reached` is the condition under which the original code would run it.
  void body(const Region& region, Mask reached) {
    for (const Id id : region.body) {
      const Node& node = graph_[id];
      if (node.op == Op::Region && graph_.regions[node.index].kind == Region::Kind::Branch) {
        branch(graph_.regions[node.index], reached);
      } else if (node.op == Op::Region) {
        loop(node.index, reached);
      } else if (node.op == Op::Store || node.op == Op::Check) {
        statement(node, reached);
      } else if (node.op != Op::Output) {
        out.slots[id] = recorder_.read(value(node, reached));
      }
    }
  }

  Slot slot(Id id) { return id == none ? none : recorder_.read(out[id]); }

  static Real where_reached(Mask reached, const Real& value, const Real& otherwise) {
    return reached == none ? value : select(condition_in(reached), value, otherwise);
  }

  Real value(const Node& node, Mask reached) {
    if (node.op == Op::Column && (node.index & outer_variable) != 0) return read_slot(node.index & ~outer_variable);
    if (node.op == Op::Load) return arrays_.at(node.index).load(out[node.in[0]]);
    Instruction instruction = {
        .op = node.op, .in = {slot(node.in[0]), slot(node.in[1]), slot(node.in[2])}, .index = node.index};
    if (node.op == Op::Recall) {  // Recall's indices are unchecked, and may be in range only inside the branch.
      for (const int k : {0, 1}) instruction.in[k] = recorder_.read(where_reached(reached, out[node.in[k]], 0));
    }
    return recorder_.value(instruction);
  }

  void statement(const Node& node, Mask reached) {
    if (node.op == Op::Check) {
      const Mask needed = narrowed(reached, out.condition(node.in[1]));
      recorder_.statement({.op = Op::Check, .in = {slot(node.in[0]), needed, slot(node.in[2])}, .index = node.index});
      return;
    }
    const Array& array = arrays_.at(node.index);
    array.store(out[node.in[0]], where_reached(reached, out[node.in[1]], array.load(out[node.in[0]])));
  }

  void branch(const Region& region, Mask reached) {
    body(region, narrowed(reached, out.condition(region.control)));
    for (const Carried& variable : region.carried) {
      out.slots[variable.result] =
          new_variable(select(out.condition(region.control), out[variable.next], out[variable.initial]));
    }
  }

  void loop(std::uint32_t index, Mask reached) {
    const Region& region = graph_.regions[index];
    for (const Carried& variable : region.carried) out.slots[variable.result] = new_variable(out[variable.initial]);
    Sensitivity sensitivity = starting_sensitivity(index);
    const bool counted = region.kind == Region::Kind::Counted;
    const auto pass = [&](const Real& number) {
      if (region.pass != none) out.slots[region.pass] = recorder_.read(number);
      for (const Carried& variable : region.carried) out.slots[variable.inside] = new_variable(out[variable.result]);
      body(region, none);
      advance(index, sensitivity);
      for (const Carried& variable : region.carried) assign(out.slots[variable.result], out[variable.next]);
      return counted ? none : slot(region.control);
    };
    const auto run = [&] {
      const double limit =
          recorder_.message(fmt::format("a loop had not ended after {} passes", max_open_passes), where_);
      recorder_.record_region({.op = counted ? Op::BeginCounted : Op::BeginUntil,
                               .in = {counted ? slot(region.control) : none, none, none},
                               .value = limit},
                              pass, where_);
    };
    if (reached == none) {
      run();
    } else {
      shoal::branch(condition_in(reached), run);
    }
    out.loops[index] = std::move(sensitivity);
  }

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

  // Applies the chain rule across one pass. For a sum over rows of data, this is one sweep and one addition per input.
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

  const Graph& graph_;
  Recorder& recorder_;
  SourceLine where_;
  Arrays arrays_;
};

}  // namespace

ReplayedGraph replay(const Tape& source, const Graph& graph, const Activity& active, SourceLine where) {
  return Replay(source, graph, active, where).out;
}

}  // namespace shoal
