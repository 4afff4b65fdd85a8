// The move_to_host pass. It takes from the device the work that particles share: whatever depends only on the filter,
// only on the row, or only on the row and the pass of one loop. The host does that work once, in double precision, and
// the graph reads the results.

#include <algorithm>
#include <map>

#include "compiler/passes.hpp"

namespace shoal {
namespace {

// The most passes that a loop of constant length may have and still get a PassTable, in which the host computes values
// for each pass at each row. A longer one is a loop over data, which tabulate() handles without any work for each row.
constexpr double most_constant_passes = 4096;

// What a value depends on: the filter's inputs, the row's or more (as Dependence bits), and perhaps the pass of one
// loop.
struct Level {
  unsigned dependence = on_nothing;
  Id pass = none;  // The Pass node that it depends on, if any.

  Level with(const Level& other) const {
    if (pass != none && other.pass != none && pass != other.pass) return {on_anything};
    return {dependence | other.dependence, pass != none ? pass : other.pass};
  }
  bool is(Dependence alone) const { return dependence == alone && pass == none; }
  bool is_by_row_and_pass() const { return dependence == on_row && pass != none; }
};

// Whether the operation is typical of computing an index and checking its range. A device does that faster than it
// reads a table.
bool is_indexing(Op op) {
  return is_condition(op) || is_rounding(op) || op == Op::Add || op == Op::Sub || op == Op::Min || op == Op::Max ||
         op == Op::Select || op == Op::Lookup;
}

// Appends the program `more` to `to`, and returns the index of its first result there.
std::uint32_t append(Prologue& to, const Prologue& more) {
  const auto shift = static_cast<Id>(to.nodes.size()), first = static_cast<Id>(to.results.size());
  for (Node node : more.nodes) {
    for (Id& operand : node.in) operand = operand == none ? none : operand + shift;
    to.nodes.push_back(node);
  }
  for (const Id result : more.results) to.results.push_back(result + shift);
  to.inputs = std::max(to.inputs, more.inputs);
  if (more.tables.size() > to.tables.size()) to.tables = more.tables;
  return first;
}

class HostWork {
 public:
  explicit HostWork(Graph& graph) : graph_(graph), levels_(graph.nodes.size()) {
    for (Id id = 0; id < graph.nodes.size(); ++id) levels_[id] = level_of(id);
    choose_loops();
    std::vector<Id> body;
    for (const Id id : graph_.regions[0].body) {
      if (graph_[id].op == Op::Region) empty_untaken_loops(graph_[id].index, {}, body);
      body.push_back(id);
    }
    graph_.regions[0].body = std::move(body);
  }

  // In each region, joins with And the checks whose conditions depend only on the row and the pass of one loop, so that
  // the host evaluates them together. One check remains for each condition under which they are needed.
  void merge_checks() {
    const Id always = add({.op = Op::Constant, .value = 1, .integer = true});
    for (Region& region : graph_.regions) {
      std::map<std::pair<Id, Id>, Id> first_checks;  // Keyed by the Pass and the `needed` operand.
      std::erase_if(region.body, [&](Id id) {
        auto [valid, needed, shown] = graph_[id].in;
        if (graph_[id].op != Op::Check || !is_tabulated(levels_[valid])) return false;
        if (is_tabulated(levels_[valid].with(levels_[needed]))) {
          if (graph_[needed].op != Op::Constant || graph_[needed].value == 0)
            valid = add({.op = Op::Select, .in = {needed, valid, always}});
          needed = always;
        }
        const auto [entry, is_first] = first_checks.emplace(std::pair(levels_[valid].pass, needed), id);
        if (!is_first) valid = add({.op = Op::And, .in = {graph_[entry->second].in[0], valid, none}});
        graph_.nodes[entry->second].in = {valid, needed, none};
        if (valid > always) merged_[entry->second] = valid;
        return !is_first;
      });
      std::vector<Id> body;
      for (const Id id : region.body) {
        if (merged_.contains(id)) body.push_back(merged_[id]);
        body.push_back(id);
      }
      region.body = std::move(body);
    }
  }

  // Builds the prologues and the tables of passes, and makes the graph read their results.
  void move() {
    std::vector<Id> by_filter, by_row;
    std::map<Id, std::vector<Id>> by_pass;
    const std::vector<bool> read = read_by_device();
    for (Id id = 0; id < read.size(); ++id) {
      if (!read[id] || !is_on_host(id)) continue;
      (levels_[id].pass != none ? by_pass[levels_[id].pass]
       : levels_[id].is(on_row) ? by_row
                                : by_filter)
          .push_back(id);
    }
    graph_.per_filter = prologue_for(graph_, by_filter);
    graph_.per_row = prologue_for(graph_, by_row);
    for (const auto& [pass, results] : by_pass) graph_.pass_tables.push_back(pass_table(pass, results));
    for (SharedArray& array : graph_.shared_arrays) {
      array.first = append(array.per_row ? graph_.per_row : graph_.per_filter, array.elements);
    }

    read_in_place(by_filter, Op::FilterValue);
    read_in_place(by_row, Op::RowValue);
    std::uint32_t table = 0;
    for (const auto& [pass, results] : by_pass) {
      graph_.nodes[pass].index = table++;
      read_in_place(results, Op::PassValue, pass);
    }
  }

 private:
  Level level_of(Id id) const {
    if (graph_[id].op == Op::Pass) return {on_nothing, id};
    Level level = {own_dependence(graph_[id].op)};
    for (const Id operand : graph_[id].in) level = operand == none ? level : level.with(levels_[operand]);
    return level;
  }

  Id add(const Node& node) {
    graph_.nodes.push_back(node);
    const auto id = static_cast<Id>(graph_.nodes.size() - 1);
    levels_.push_back(level_of(id));
    return id;
  }

  // A loop gets a table of passes if the host knows its count, and the table would save more than index arithmetic.
  void choose_loops() {
    std::vector<bool> gains(graph_.nodes.size());
    for_nodes(graph_, 0, [&](Id id) {
      if (levels_[id].is_by_row_and_pass() && !is_indexing(graph_[id].op)) gains[levels_[id].pass] = true;
    });
    for (const Region& region : graph_.regions) {
      if (region.pass == none || !gains[region.pass]) continue;
      const Node& count = graph_[region.control];
      if (count.op == Op::Constant ? count.value <= most_constant_passes : levels_[region.control].is(on_row)) {
        counts_[region.pass] = region.control;
      }
    }
  }

  // Makes a loop's count 0 for the rows that skip a branch around it, so that no table is computed for those rows. The
  // new nodes are added to `before`.
  void empty_untaken_loops(std::uint32_t index, std::vector<Id> conditions, std::vector<Id>& before) {
    Region& region = graph_.regions[index];
    if (region.kind == Region::Kind::Branch && levels_[region.control].is(on_row)) conditions.push_back(region.control);
    if (counts_.contains(region.pass) && levels_[region.control].is(on_row)) {
      for (const Id taken : conditions) {
        const Id zero = add({.op = Op::Constant});
        const Id count = add({.op = Op::Select, .in = {taken, region.control, zero}});
        before.push_back(counts_[region.pass] = region.control = count);
      }
    }
    for (const Id id : region.body) {
      if (graph_[id].op == Op::Region) empty_untaken_loops(graph_[id].index, conditions, before);
    }
  }

  bool is_tabulated(const Level& level) const { return level.is_by_row_and_pass() && counts_.contains(level.pass); }

  // Whether the host computes the node. A plain Lookup in a loop stays on the device, since tabulating it would only
  // copy its table for each row.
  bool is_on_host(Id id) const {
    const Level& level = levels_[id];
    return level.is(on_filter) || level.is(on_row) || (is_tabulated(level) && graph_[id].op != Op::Lookup);
  }

  std::vector<bool> read_by_device() {
    std::vector<bool> read(graph_.nodes.size());
    const auto mark_operands = [&](Id id) { for_operands(graph_, id, [&](Id operand) { read[operand] = true; }); };
    for_nodes(graph_, 0, [&](Id id) {
      if (!is_on_host(id) && !is_tabulated(levels_[id])) mark_operands(id);
    });
    for (auto id = static_cast<Id>(read.size()); id-- > 0;) {
      if (read[id] && graph_[id].op == Op::Lookup && !is_on_host(id)) mark_operands(id);
    }
    return read;
  }

  PassTable pass_table(Id pass, const std::vector<Id>& results) const {
    std::vector<Id> inputs = {counts_.at(pass)};
    std::map<Id, std::uint32_t> places = {{pass, 0}};
    const Prologue per_pass = prologue_for(graph_, results, [&](Id id) -> std::optional<std::uint32_t> {
      if (id != pass && !levels_[id].is(on_row)) return std::nullopt;
      const auto [entry, added] = places.emplace(id, static_cast<std::uint32_t>(inputs.size()));
      if (added) inputs.push_back(id);
      return entry->second;
    });
    return {prologue_for(graph_, inputs), per_pass};
  }

  void read_in_place(const std::vector<Id>& results, Op op, Id operand = none) {
    for (std::uint32_t k = 0; k < results.size(); ++k) {
      Node& node = graph_.nodes[results[k]];
      node = {.op = op, .in = {operand, none, none}, .index = k, .origin = node.origin};
    }
  }

  Graph& graph_;
  std::vector<Level> levels_;
  std::map<Id, Id> counts_;  // The count of each loop that gets a table, keyed by its Pass.
  std::map<Id, Id> merged_;  // For each Check whose condition merge_checks() rebuilt, the node of the new condition.
};

}  // namespace

void move_to_host(Graph& graph, Purpose purpose) {
  HostWork work(graph);
  if (purpose == Purpose::Run) work.merge_checks();
  work.move();
  remove_dead_code(graph);
}

}  // namespace shoal
