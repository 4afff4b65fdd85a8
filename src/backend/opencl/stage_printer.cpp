// One stage's graph as OpenCL C.

#include "backend/opencl/subroutines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <numeric>
#include <utility>

#include "backend/opencl/expressions.hpp"
#include "backend/opencl/rolled_stage.hpp"
#include "compiler/passes.hpp"

namespace shoal::opencl {
namespace {

using Lanes = std::vector<int>;  // which of a run's particles are being printed

// Loads from memory are printed this many values ahead of their first use, so that their latencies overlap.
constexpr std::size_t loads_in_flight = 32;
constexpr std::size_t fewest_copied_columns = 24;
constexpr std::size_t longest_unrolled = 160;  // the most operations in the body of a loop that is unrolled

template <class Text>
std::string listed(const Lanes& lanes, const char* separator, Text text) {
  std::string all;
  for (const int lane : lanes) all += (all.empty() ? "" : separator) + text(lane);
  return all;
}

bool is_split(std::size_t length) { return length > longest_whole_stage; }

class StagePrinter {
 public:
  StagePrinter(const CompiledPlan& program, std::size_t stage, const FilterWork& work, const PackedTables& tables,
               const Subroutines& subroutines, std::size_t run, bool rolled = false)
      : graph_(program.graphs[stage]),
        calls_(subroutines.calls[stage]),
        stage_(stage),
        split_(!rolled && is_split(subroutines.lengths[stage])),
        called_(rolled || std::ranges::any_of(subroutines.lengths, is_split)),
        has_open_loops_(std::ranges::count(graph_.regions, Region::Kind::Until, &Region::kind) > 0),
        values_(program, stage, work, tables, split_),
        all_(run) {
    std::iota(all_.begin(), all_.end(), 0);
    if (!rolled) find_copies();
  }

  std::string print() {
    if (split_) print_function();
    print_function();
    if (!split_) return text_;
    std::string members;
    for (const std::string& member : values_.members(0)) members += "  " + member + '\n';
    return fmt::format("typedef struct {{\n{}  bool unused;\n}} Shared{};\n\n{}{}", members, stage_, parts_, text_);
  }

  // Prints the stage as rolled_stage.hpp describes, if enough of its work repeats.
  std::optional<std::string> print_rolled(std::vector<double>& tables) {
    const std::optional<std::string> statements =
        rolled_statements(graph_, std::bind_front(&StagePrinter::print_passage, this), tables);
    if (!statements) return std::nullopt;
    start_function();
    line("global uint* const first_fault = c->first_fault;");
    line("real log_factor = 0;");
    text_ += *statements;
    line("log_weight[0] += log_factor;");
    line("return bad0;");
    close();
    return text_;
  }

  PrintedBranch print_subroutine(const Region& branch) {
    text_.clear(), depth_ = 1;
    values_.subroutine.emplace();
    print_statements(branch.body, {0});
    std::string results;
    for (const Carried& variable : branch.carried) results += values_.real(variable.next, 0) + ", ";
    line("const Outcome{} outcome = {{{{{}}}, bad0}};", outcome_size(branch), results.empty() ? "0" : results);
    line("return outcome;");
    const std::vector<Id> arguments = values_.subroutine->arguments;
    std::string parameters = "(global uint* first_fault, const uint first, bool bad0";
    for (const Id id : arguments) parameters += ", " + values_.parameter(id);
    values_.subroutine.reset();
    return {fmt::format("{}) {{\n{}}}\n\n", parameters, text_), arguments};
  }

 private:
  template <class... Values>
  void line(fmt::format_string<Values...> format, Values&&... values) {
    text_.append(2 * depth_, ' ').append(fmt::format(format, std::forward<Values>(values)...)) += '\n';
  }
  void open(const std::string& heading) {
    line("{}{}{{", heading, heading.empty() ? "" : " ");
    ++depth_;
  }
  void close() {
    --depth_;
    line("}}");
  }

  Lanes lanes_of(Id id, const Lanes& lanes) const { return graph_[id].varying ? lanes : Lanes{lanes[0]}; }

  // Copies the context into a local variable. Otherwise the compiler must suppose that every store may change it.
  void hold_context() {
    line("const Context own = *c;");
    line("c = &own;");
  }

  Passage print_passage(std::span<const Id> statements, const ExtraStatement& extra) {
    text_.clear(), depth_ = 1;
    Expressions::SubroutineNames& names = values_.subroutine.emplace();
    names.constants.emplace();
    print_statements(statements, all_);
    if (extra) line("{}", extra(values_));
    Passage passage;
    const std::string body = std::exchange(text_, {});
    std::map<std::size_t, Id> defined;  // in the order of their names, so that like passages list them alike
    for (const auto& [id, number] : names.numbers) defined[number] = id;
    for (const Id id : names.arguments) {
      defined.erase(names.numbers[id]);
      if (is_given(graph_[id].op)) line("{} = {};", values_.parameter(id), values_.value(graph_[id], 0));
      if (!is_given(graph_[id].op)) passage.inputs.emplace_back(id, values_.parameter(id));
    }
    for (const auto& [number, id] : defined) passage.values.emplace_back(id, values_.name(id, 0));
    passage.text = text_ + body, passage.numbers = std::move(*names.constants);
    values_.subroutine.reset();
    return passage;
  }

  void start_function() {
    text_.clear(), parts_.clear(), functions_ = depth_ = 0;
    open(fmt::format("{} uint stage_{}(STAGE_ARGUMENTS)", called_ ? "NEVER_INLINE" : "INLINE", stage_));
    if (called_) hold_context();
    for (const int lane : all_) line("bool bad{} = false;", lane);
    if (split_) {
      line("Shared{} shared, *s = &shared;", stage_);
    } else {
      for (std::size_t k = 0; k < graph_.pass_tables.size(); ++k) {
        line("global const real* const passes{} = PASS_TABLE({});", k, place_of_start(graph_, k));
      }
      for (const int lane : all_) {
        for (const std::string& array : values_.members(lane)) line("{}", array);
      }
    }
  }

  void print_function() {
    start_function();
    print_body(graph_.regions[0], all_);
    for (const auto& [first, last] : copied_columns_) line("copy_columns(PASS_STAGE_ARGUMENTS, {}, {});", first, last);
    // The log weight is updated last, since the stage may read the one that it started with.
    for (const int lane : factor_ == none ? Lanes() : all_)
      line("log_weight[{}] += {};", lane, values_.real(factor_, lane));
    line("return {};", listed(all_, " | ", [](int lane) { return fmt::format("(uint)bad{0} << {0}", lane); }));
    close();
  }

  // A long run of columns that the stage leaves as they are is copied by a loop, which is far quicker to compile.
  void find_copies() {
    std::map<std::uint32_t, Id> outputs;  // the Output nodes that write a column back unchanged
    std::vector<std::uint32_t> reads(graph_.nodes.size());
    for_nodes(graph_, 0, [&](Id id) {
      const Node& node = graph_[id];
      for_operands(graph_, id, [&](Id operand) { ++reads[operand]; });
      if (node.op != Op::Output || graph_[node.in[0]].op != Op::Column) return;
      if (graph_[node.in[0]].index == node.index) outputs[node.index] = id;
    });
    for (std::uint32_t first = 0, last = 0; !outputs.empty() && first <= outputs.rbegin()->first; first = last + 1) {
      for (last = first; outputs.contains(last);) ++last;
      if (last - first < fewest_copied_columns) continue;
      copied_columns_.emplace_back(first, last);
      for (std::uint32_t column = first; column < last; ++column) {
        const Id output = outputs.at(column), value = graph_[output].in[0];
        unprinted_.insert(output);
        if (reads[value] == 1) unprinted_.insert(value);
      }
    }
  }

  std::size_t length_of(Id id) const { return opencl::length_of(graph_, calls_, id); }

  // Prints a region's statements. In a long stage, each run of up to longest_part operations becomes a function, unless
  // it is the region's whole body.
  void print_body(const Region& region, const Lanes& lanes) {
    const std::span<const Id> body = region.body;
    if (values_.subroutine) return print_statements(body, lanes);
    for (std::size_t first = 0, last = 0; first < body.size(); first = last) {
      std::size_t length = length_of(body[last++]);
      while (last < body.size() && (!split_ || length + length_of(body[last]) <= longest_part))
        length += length_of(body[last++]);
      const bool in_place = !split_ || length > longest_part || last - first == body.size();
      if (in_place) print_statements(body.subspan(first, last - first), lanes);
      if (!in_place) print_part(body.subspan(first, last - first));
    }
  }

  void print_part(std::span<const Id> statements) {
    const std::string name = fmt::format("stage_{}_part_{}", stage_, ++functions_);
    std::string caller = std::exchange(text_, {});
    const std::size_t depth = std::exchange(depth_, 0);
    values_.function = functions_;
    open(fmt::format("NEVER_INLINE bool {}(Shared{}* restrict s, STAGE_ARGUMENTS)", name, stage_));
    line("bool bad0 = false;");
    hold_context();
    const std::size_t top = text_.size();
    print_statements(statements, all_);
    for (const std::uint32_t k : std::exchange(values_.filter_values_read, {})) {
      text_.insert(top, fmt::format("  const real f{0} = c->filter_values[{0}];\n", k));
    }
    line("return bad0;");
    close();
    parts_ += std::exchange(text_, std::move(caller)) + '\n';
    depth_ = depth;
    values_.function = 0;
    line("bad0 |= {}(s, PASS_STAGE_ARGUMENTS);", name);
  }

  void print_statements(std::span<const Id> statements, const Lanes& lanes) {
    const std::size_t waiting = loads_.size();
    std::ranges::copy_if(statements, std::back_inserter(loads_),
                         [&](Id id) { return graph_[id].op == Op::Column && !unprinted_.contains(id); });
    if (loads_.size() > waiting) load_ahead(std::max<std::size_t>(2, loads_in_flight / all_.size()));
    for (const Id id : statements) {
      if (!unprinted_.contains(id)) print_node(id, lanes);
    }
  }

  void define(Id id, const Lanes& lanes) {
    if (values_.read_in_place(id)) return;
    for (const int lane : lanes_of(id, lanes))
      line("{} = {};", values_.declare(id, lane), values_.value(graph_[id], lane));
  }

  void load_ahead(std::size_t count) {
    for (; count > 0 && !loads_.empty(); --count, loads_.pop_front()) define(loads_.front(), all_);
  }

  void print_node(Id id, const Lanes& lanes) {
    const Node& node = graph_[id];
    const auto [a, b, c] = node.in;
    const auto run_of = [&](Id x) { return listed(lanes, ", ", [&](int lane) { return values_.real(x, lane); }); };
    switch (node.op) {
      case Op::Column: return load_ahead(1);
      case Op::Random: return print_draws(node, lanes);
      case Op::Weigh: factor_ = a; return;
      case Op::Output:
        return line("{{ const real run[] = {{{}}}; store_reals(TO({}) + first, run, RUN); }}", run_of(a),
                    values_.integer(node.index));
      case Op::Keep:
        if (!graph_[a].varying) {
          return line("{{ const real run[] = {{{}}}; keep_run(c, HISTORY({}, {}), first, run); }}", run_of(b),
                      node.index, values_.whole(a, 0));
        }
        for (const int lane : lanes) {
          line("if (first + {0} <= c->last_particle) HISTORY({1}, {2})[first + {0}] = {3};", lane, node.index,
               values_.whole(a, lane), values_.real(b, lane));
        }
        return;
      case Op::Store:
        for (const int lane : lanes) line("{} = {};", values_.element(node, lane), values_.real(b, lane));
        return;
      case Op::Check:
        // Only the first particle to fail a check is reported. But if the stage has a loop with no fixed count, every
        // particle must record its failure, so that it can leave the loop.
        for (const int lane : has_open_loops_ ? lanes : lanes_of(id, lanes)) {
          const bool always = graph_[b].op == Op::Constant && graph_[b].value != 0;
          line("bad{} |= !{}{};", lane, values_.condition(a, lane), always ? "" : " & " + values_.condition(b, lane));
        }
        return;
      case Op::Region: return print_region(graph_.regions[node.index], lanes);
      default: define(id, lanes);
    }
  }

  void print_draws(const Node& node, const Lanes& lanes) {
    const RandomBlock& block = graph_.blocks[node.index];
    // The names of its variables must not depend on where a passage lies in the stage.
    const std::size_t label = values_.subroutine ? values_.subroutine->numbers.size() : node.index;
    if (block.shared) return print_shared_draws(node, label, lanes);
    for (const int lane : lanes) {
      line("DRAW_BLOCK(r{0}_{1}, ORIGIN(c) + first + {1}, (uint){2}, (uint){3}, {4});", label, lane,
           values_.integer(block.site), values_.whole(node.in[0], lane),
           (block.kinds[0] == Op::Normal) + 2 * (block.kinds[1] == Op::Normal));
      for (std::size_t k = 0; k < block.draws.size(); ++k) {
        if (block.draws[k] != none) line("{} = r{}_{}.s{};", values_.declare(block.draws[k], lane), label, lane, k);
      }
    }
  }

  // Prints a draw whose Philox block of random words serves several particles. The particles that one call moves start
  // at a multiple of their number, so the offset in the block is a constant unless they are fewer than it serves.
  void print_shared_draws(const Node& node, std::size_t label, const Lanes& lanes) {
    const RandomBlock& block = graph_.blocks[node.index];
    const int per_block = draws_per_block(graph_.precision), run = static_cast<int>(all_.size());
    for (const int lane : lanes) {
      const int place = lane % per_block;
      const std::string pair = fmt::format("p{}_{}", label, lane / 2);
      if (place == 0) {
        line("const uint4 r{0}_{1} = RANDOM_BLOCK((ORIGIN(c) + first + {1}) / {2}, (uint){3}, (uint){4});", label, lane,
             per_block, values_.integer(block.site), values_.whole(node.in[0], lane));
      }
      if (lane % 2 == 0) {
        line("const real2 {} = {}_pair(r{}_{}, {});", pair, block.kinds[0] == Op::Normal ? "normal" : "uniform", label,
             lane - place, run < per_block ? fmt::format("first % {} / 2", per_block) : std::to_string(place / 2));
      }
      line("{} = {};", values_.declare(block.draws[0], lane),
           run == 1 ? fmt::format("first % 2 ? {0}.y : {0}.x", pair) : fmt::format("{}.s{}", pair, lane % 2));
    }
  }

  // Prints a branch or a loop. Each variable that it changes is held in the C variable of its result.
  void print_region(const Region& region, const Lanes& lanes) {
    for (const Carried& variable : region.carried) {
      for (const int lane : lanes_of(variable.result, lanes)) {
        line("{} = {};", values_.declare(variable.result, lane, false), values_.real(variable.initial, lane));
      }
    }
    if (!region.divergent) return print_passes(region, lanes);
    for (const int lane : lanes) {
      if (calls_.contains(&region)) print_call(region, lane);
      if (!calls_.contains(&region)) print_passes(region, {lane});
    }
  }

  std::string first_fault() const { return values_.subroutine ? "first_fault" : "c->first_fault"; }

  void print_call(const Region& branch, int lane) {
    const Subroutines::Call& call = calls_.at(&branch);
    open(fmt::format("if ({})", values_.condition(branch.control, lane)));
    std::string arguments;
    for (const Id id : call.arguments) arguments += ", " + values_.name(id, lane);
    line("const Outcome{} called = branch_{}({}, first, bad{}{});", outcome_size(branch), call.subroutine,
         first_fault(), lane, arguments);
    for (std::size_t k = 0; k < branch.carried.size(); ++k) {
      line("{} = called.values[{}];", values_.name(branch.carried[k].result, lane), k);
    }
    line("bad{} = called.bad;", lane);
    close();
  }

  void print_passes(const Region& region, const Lanes& lanes) {
    const std::string counter = fmt::format("pass{}", depth_);
    if (region.kind == Region::Kind::Branch) open(fmt::format("if ({})", values_.condition(region.control, lanes[0])));
    if (region.kind == Region::Kind::Until) open(fmt::format("for (uint {0} = 1;; ++{0})", counter));
    if (region.kind == Region::Kind::Counted) {
      // Unrolling a short loop over data lets the next row's load start while this row is in use.
      const bool innermost = std::ranges::none_of(region.body, [&](Id id) { return graph_[id].op == Op::Region; });
      const bool reads_rows = std::ranges::any_of(region.body, [&](Id id) { return graph_[id].op == Op::Lookup; });
      if (innermost && reads_rows && region.body.size() * lanes.size() <= longest_unrolled)
        line("#pragma unroll 4");
      else if (split_)
        line("#pragma unroll 1");  // unrolling would lengthen an already slow build
      open(fmt::format("for (int {0} = 0; {0} < {1}; ++{0})", counter, values_.whole(region.control, lanes[0])));
      line("{} = {};", values_.declare(region.pass, 0), counter);
    }
    for (const Carried& variable : region.carried) {
      if (variable.inside == none) continue;
      for (const int lane : lanes_of(variable.inside, lanes)) {
        line("{} = {};", values_.declare(variable.inside, lane), values_.name(variable.result, lane));
      }
    }
    print_body(region, lanes);
    for (const Carried& variable : region.carried) {
      for (const int lane : lanes_of(variable.result, lanes)) {
        line("{} = {};", values_.name(variable.result, lane), values_.real(variable.next, lane));
      }
    }
    if (region.kind == Region::Kind::Until) {
      line("if ({} | {}) break;", values_.condition(region.control, lanes[0]),
           listed(lanes, " & ", [](int lane) { return fmt::format("bad{}", lane); }));
      line("if (abandoned({}, first, {})) {} = true;", first_fault(), counter,
           listed(lanes, " = ", [](int lane) { return fmt::format("bad{}", lane); }));
    }
    close();
  }

  const Graph& graph_;
  const Subroutines::Calls& calls_;
  std::size_t stage_;
  bool split_;
  bool called_;  // whether the stage is kept out of line, which makes a long program quicker to compile
  bool has_open_loops_;
  Expressions values_;
  Lanes all_;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> copied_columns_;  // half-open ranges
  std::set<Id> unprinted_;
  std::string text_, parts_;  // the text of the current function, and of those that it calls
  std::deque<Id> loads_;      // the loads that are still to be printed, in order of first use
  std::size_t depth_ = 0, functions_ = 0;
  Id factor_ = none;
};

}  // namespace

std::string print_stage(const CompiledPlan& program, std::size_t stage, const FilterWork& work,
                        const PackedTables& tables, const Subroutines& subroutines, std::size_t run) {
  return StagePrinter(program, stage, work, tables, subroutines, run).print();
}

std::optional<std::string> print_rolled_stage(const CompiledPlan& program, std::size_t stage, const FilterWork& work,
                                              PackedTables& tables, const Subroutines& subroutines) {
  if (!may_be_rolled(program, stage)) return std::nullopt;
  return StagePrinter(program, stage, work, tables, subroutines, 1, true).print_rolled(tables.values);
}

std::function<PrintedBranch(const Region&)> branch_printer(const CompiledPlan& program, std::size_t stage,
                                                           const FilterWork& work, const PackedTables& tables,
                                                           const Subroutines& subroutines) {
  const auto printer = std::make_shared<StagePrinter>(program, stage, work, tables, subroutines, 1);
  return [printer](const Region& branch) { return printer->print_subroutine(branch); };
}

}  // namespace shoal::opencl
