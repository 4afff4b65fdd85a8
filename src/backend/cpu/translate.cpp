// Turns a graph into a Listing: operations on tiles in order, with jumps for its branches and loops.

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "backend/cpu/code.hpp"
#include "compiler/passes.hpp"

namespace shoal::cpu {
namespace {

using Kind = TileOp::Kind;
using Value = std::uint32_t;

// Rough costs for Listing::cost, which only decides how many threads to use.
constexpr double unknown_passes = 32, sweep_cost = 12, draw_cost = 24, call_cost = 1e5;

std::optional<Act> act_of(Op op) {
  switch (op) {
    case Op::Abs: return Act::Abs;
    case Op::Sqrt: return Act::Sqrt;
    case Op::Floor: return Act::Floor;
    case Op::Add: return Act::Add;
    case Op::Not:
    case Op::Sub: return Act::Sub;
    case Op::Neg:
    case Op::And:
    case Op::Mul: return Act::Mul;
    case Op::Rsqrt:
    case Op::Div: return Act::Div;
    case Op::Min: return Act::Min;
    case Op::Or:
    case Op::Max: return Act::Max;
    case Op::IsFinite:
    case Op::Less: return Act::Less;
    case Op::LessEqual: return Act::LessEqual;
    case Op::Equal: return Act::Equal;
    case Op::NotEqual: return Act::NotEqual;
    case Op::Fma: return Act::Fma;
    case Op::Fms: return Act::Fms;
    case Op::Fnma: return Act::Fnma;
    case Op::Select: return Act::Select;
    default: return std::nullopt;
  }
}

std::optional<Act> requirement_of(Op condition) {
  switch (condition) {
    case Op::Less: return Act::RequireLess;
    case Op::LessEqual: return Act::RequireLessEqual;
    case Op::Equal: return Act::RequireEqual;
    case Op::IsFinite: return Act::RequireFinite;
    default: return std::nullopt;
  }
}

class Translator {
 public:
  explicit Translator(const Graph& graph)
      : graph_(graph), values_(graph_.nodes.size(), none), uses_(graph_.nodes.size()) {
    listing.scalars.resize(graph_.per_filter.results.size() + graph_.per_row.results.size());
    for_nodes(graph_, 0, [&](Id id) { for_operands(graph_, id, [&](Id operand) { ++uses_[operand]; }); });
    listing.zero = scalar(0), listing.one = scalar(1), minus_one_ = scalar(-1), listing.infinity = scalar(INFINITY);
    body(graph_.regions[0]);
  }

  Listing listing;

 private:
  Value scalar(std::optional<double> constant = std::nullopt) {
    if (constant) listing.constants.insert(static_cast<Value>(listing.scalars.size()));
    listing.scalars.push_back(constant.value_or(0));
    return static_cast<Value>(listing.scalars.size() - 1);
  }

  Value fresh(bool varying = true) { return varying ? first_varying + listing.varying_values++ : scalar(); }

  // The scalar or varying value that holds a node.
  Value at(Id id) {
    if (id == none) return none;
    const Node& node = graph_[id];
    if (values_[id] != none) return values_[id];
    if (node.op == Op::FilterValue && !node.varying) return node.index;
    if (node.op == Op::RowValue) return static_cast<Value>(graph_.per_filter.results.size()) + node.index;
    return values_[id] = node.op == Op::Constant ? scalar(node.value) : fresh(node.varying);
  }

  void add(TileOp tile_op, Value out = none) {
    if (out != none) tile_op.out[0] = out;
    tile_op.origin = origin_;
    listing.cost += passes_ * (tile_op.kind == Kind::Sweep ? sweep_cost : tile_op.kind == Kind::Draw ? draw_cost : 1);
    listing.tile_ops.push_back(tile_op);
  }

  // Adds one cheap arithmetic operation. `op` names the graph's operation where `act` alone does not, as for logic done
  // by arithmetic.
  Value link(Act act, Value out, Value a, Value b = none, Value c = none, Op op = Op::Copy) {
    add({.kind = Kind::Link, .op = op, .act = act, .in = {a, b, c}}, out);
    return out;
  }

  Value copy(Value to, Value from) {
    if (to != from) add({.kind = is_varying(to) ? Kind::Link : Kind::Copy, .in = {from, none, none}}, to);
    return to;
  }

  Value in_slot(Value value) { return is_varying(value) ? value : copy(fresh(), value); }

  void jump(Kind kind, std::uint32_t label, Value in = none, Value out = none) {
    add({.kind = kind, .index = label, .in = {in, none, none}}, out);
  }
  void mark(std::uint32_t label) { jump(Kind::Label, label); }
  void transfer(Kind kind, Value out, Value in) { add({.kind = kind, .in = {in, none, none}}, out); }

  // The kind of table, its number, and the node that says which row.
  using TableRow = std::tuple<Op, std::uint32_t, Id>;

  // The row of a table that a node reads, if its column is a constant and all particles read the same row.
  std::optional<TableRow> row_read_by(Id id) const {
    const Node& node = graph_[id];
    if (node.op == Op::PassValue) return TableRow{node.op, graph_[node.in[0]].index, node.in[0]};
    const bool reads = (node.op == Op::Lookup || node.op == Op::SharedLoad) && graph_[node.in[1]].op == Op::Constant;
    return reads && !node.varying ? std::optional(TableRow{node.op, node.index, node.in[0]}) : std::nullopt;
  }

  // Reads the entries that `readers` want from one row. Nearby columns are copied together, into consecutive scalars.
  void fetch(const TableRow& row, std::vector<Id> readers) {
    constexpr std::uint32_t widest_gap = 8;
    const auto [op, table, position] = row;
    const auto column = [&](Id id) {
      return graph_[id].op == Op::PassValue ? graph_[id].index
                                            : static_cast<std::uint32_t>(graph_[graph_[id].in[1]].value);
    };
    std::ranges::sort(readers, {}, column);
    for (std::size_t begin = 0, end = 1; begin < readers.size(); begin = end++) {
      while (end < readers.size() && column(readers[end]) <= column(readers[end - 1]) + widest_gap) ++end;
      const std::uint32_t first = column(readers[begin]), count = column(readers[end - 1]) + 1 - first;
      const Value from = at(position), to = static_cast<Value>(listing.scalars.size());
      listing.scalars.resize(to + count);
      add({.kind = Kind::Fetch, .op = op, .index = table, .in = {from, none, none}, .first = first, .count = count},
          to);
      for (std::size_t k = begin; k < end; ++k) values_[readers[k]] = to + column(readers[k]) - first;
    }
  }

  void body(const Region& region) {
    // A comparison whose only reader is a Check is merged into that check.
    std::unordered_map<Id, Id> checks;
    for (const Id id : region.body) {
      if (graph_[id].op != Op::Check) continue;
      const auto [valid, needed, shown] = graph_[id].in;
      if (graph_[valid].varying && uses_[valid] == 1 && !graph_[needed].varying && requirement_of(graph_[valid].op)) {
        checks[valid] = id;
      }
    }
    std::unordered_set<Id> absorbed;
    std::map<TableRow, std::vector<Id>> rows;
    for (const Id id : region.body) {
      if (const std::optional<TableRow> row = row_read_by(id)) rows[*row].push_back(id);
    }
    for (const Id id : region.body) {
      origin_ = graph_[id].origin;
      if (const std::optional<TableRow> row = row_read_by(id)) {
        fetch(*row, std::exchange(rows[*row], {}));
      } else if (checks.contains(id)) {
        absorbed.insert(id);
      } else if (const Node& node = graph_[id]; node.op == Op::Check && absorbed.contains(node.in[0])) {
        const Node& test = graph_[node.in[0]];
        link(*requirement_of(test.op), none, at(test.in[0]), at(test.in[1]), at(node.in[1]));
      } else {
        statement(id);
      }
    }
  }

  void statement(Id id) {
    const Node& node = graph_[id];
    const Value a = at(node.in[0]), b = at(node.in[1]);
    if (is_arithmetic(node.op)) return arithmetic(node.op, at(id), a, b, at(node.in[2]));
    if (node.op == Op::FilterValue && !node.varying) return;
    switch (node.op) {
      case Op::RowValue: return;
      case Op::Output: return add({.kind = Kind::Link, .act = Act::Output, .index = node.index, .in = {a, none, none}});
      case Op::Weigh: link(Act::Weigh, none, a); return;
      case Op::Check:
        if (!node.varying) return add({.kind = Kind::Require, .in = {a, b, none}});
        link(Act::RequireLessEqual, none, b, a, is_varying(b) ? listing.one : b, Op::Check);
        return;
      case Op::Call:
        listing.cost += passes_ * call_cost;
        return add({.kind = Kind::Access, .op = node.op, .index = node.index});
      case Op::Random: return draw(node.index, a);
      case Op::Region: return region(graph_.regions[node.index]);
      default:
        add({.kind = node.varying || is_statement(node.op) ? Kind::Access : Kind::Entry,
             .op = node.op,
             .reads_own_place = node.op == Op::Recall && graph_[node.in[1]].op == Op::Particle,
             .index = node.index,
             .in = {a, b, none}},
            is_statement(node.op) ? none : at(id));
    }
  }

  // Translates an arithmetic or logical operation. A condition is 0 or 1, so logic is done by arithmetic too.
  void arithmetic(Op op, Value out, Value a, Value b, Value c) {
    if (!is_varying(out)) return add({.kind = Kind::Scalar, .op = op, .in = {a, b, c}}, out);
    const std::optional<Act> act = act_of(op);
    if (!act) {
      a = in_slot(a);
      return add({.kind = Kind::Sweep, .op = op, .in = {a, b == none ? a : in_slot(b), none}}, out);
    }
    if (op == Op::Neg) b = minus_one_;
    if (op == Op::Rsqrt) b = link(Act::Sqrt, fresh(), a), a = listing.one;
    if (op == Op::Not) b = a, a = listing.one;
    if (op == Op::IsFinite) a = link(Act::Abs, fresh(), a), b = listing.infinity;
    link(*act, out, a, b, c, op);
  }

  void draw(std::uint32_t index, Value iteration) {
    const RandomBlock& block = graph_.blocks[index];
    TileOp tile_op = {.kind = Kind::Draw, .index = index, .in = {iteration, none, none}};
    for (std::size_t k = 0; k < tile_op.out.size(); ++k) {
      tile_op.out[k] = at(block.draws[k]);
      const bool half_of_pair = block.kinds[k / 2] == Op::Normal && block.draws[k ^ 1] != none && !block.shared;
      if (tile_op.out[k] == none && half_of_pair) tile_op.out[k] = fresh();
    }
    add(tile_op);
  }

  void region(const Region& region) {
    if (region.kind != Region::Kind::Branch) return loop(region);
    if (!region.divergent) return uniform_branch(region);
    const auto cheap = [&](Id id) { return act_of(graph_[id].op).has_value(); };
    const bool short_body = region.body.size() <= 4 + 2 * (region.captured.size() + region.carried.size());
    if (!short_body || !std::ranges::all_of(region.body, cheap)) return divergent_branch(region);
    // A short, cheap branch is computed for every lane, which costs less than packing the lanes that take it.
    body(region);
    for (const Carried& x : region.carried) {
      link(Act::Select, at(x.result), at(region.control), at(x.next), at(x.initial));
    }
  }

  void uniform_branch(const Region& region) {
    const std::uint32_t otherwise = listing.labels++, end = listing.labels++;
    jump(Kind::JumpUnless, otherwise, at(region.control));
    for (const Carried& x : region.carried) {
      const bool yet_to_come = is_arithmetic(graph_[x.next].op) && values_[x.next] == none;
      if (graph_[x.next].varying && yet_to_come) values_[x.next] = at(x.result);
    }
    body(region);
    for (const Carried& x : region.carried) copy(at(x.result), at(x.next));
    jump(Kind::JumpUnless, end, listing.zero);
    mark(otherwise);
    for (const Carried& x : region.carried) copy(at(x.result), at(x.initial));
    mark(end);
  }

  // While a Frame exists, the code is that of a branch or loop that only some particles take. Each varying value that
  // it reads from outside is copied, with those particles packed side by side.
  class Frame {
   public:
    Frame(Translator& owner, const Region& region) : owner_(owner) {
      owner.listing.frames = std::max(owner.listing.frames, ++owner.open_frames_);
      for (const Id id : region.captured) {
        if (!owner.graph_[id].varying) continue;
        captures.push_back({id, owner.at(id), owner.fresh()});
        owner.values_[id] = captures.back().inside;
      }
    }
    Frame(const Frame&) = delete;
    ~Frame() {
      --owner_.open_frames_;
      for (const Capture& x : captures) owner_.values_[x.id] = x.outside;
    }

    struct Capture {
      Id id;
      Value outside, inside;
    };
    std::vector<Capture> captures;

   private:
    Translator& owner_;
  };

  void divergent_branch(const Region& region) {
    const std::uint32_t end = listing.labels++;
    std::vector<Value> packed;
    jump(Kind::EnterBranch, end, at(region.control));
    {
      const Frame frame(*this, region);
      for (const auto& x : frame.captures) transfer(Kind::Pack, x.inside, x.outside);
      body(region);
      for (const Carried& x : region.carried) packed.push_back(in_slot(at(x.next)));
    }
    mark(end);
    add({.kind = Kind::Close});
    for (std::size_t i = 0; i < packed.size(); ++i) {
      transfer(Kind::Unpack, copy(at(region.carried[i].result), at(region.carried[i].initial)), packed[i]);
    }
  }

  void loop(const Region& region) {
    const double outer_passes = passes_;
    for (const Carried& x : region.carried) copy(at(x.inside), at(x.initial));
    if (region.pass != none) copy(at(region.pass), listing.zero);
    const Node& control = graph_[region.control];
    passes_ *= region.kind == Region::Kind::Counted && control.op == Op::Constant ? control.value : unknown_passes;
    if (region.divergent) {
      divergent_loop(region);
    } else {
      uniform_loop(region);
    }
    passes_ = outer_passes;
  }

  void uniform_loop(const Region& region) {
    const std::uint32_t top = listing.labels++, end = listing.labels++;
    const bool counted = region.kind == Region::Kind::Counted;
    if (counted) jump(Kind::JumpUnless, end, at(region.control));
    mark(top);
    const Value control = pass(region);
    jump(counted ? Kind::Count : Kind::Repeat, top, control, at(region.pass));
    mark(end);
    for (const Carried& x : region.carried) values_[x.result] = at(x.inside);
  }

  void divergent_loop(const Region& region) {
    const std::uint32_t top = listing.labels++, end = listing.labels++;
    const bool counted = region.kind == Region::Kind::Counted;
    std::vector<Value> kept;
    if (counted) kept.push_back(copy(fresh(), at(region.control)));
    const Frame frame(*this, region);
    for (const auto& x : frame.captures) kept.push_back(copy(x.inside, x.outside));
    for (const Carried& x : region.carried) {
      if (graph_[x.inside].varying && uses_[x.inside] > 0) kept.push_back(at(x.inside));
    }
    add({.kind = Kind::EnterLoop});
    mark(top);
    if (counted) {
      find_leavers(region, link(Act::LessEqual, fresh(), kept[0], at(region.pass), none, Op::LessEqual), kept, end);
      pass(region);
      jump(Kind::Count, top, listing.infinity, at(region.pass));
    } else {
      find_leavers(region, pass(region), kept, end);
      jump(Kind::Repeat, top, listing.zero);
    }
    mark(end);
    add({.kind = Kind::Close});
  }

  void find_leavers(const Region& region, Value done, const std::vector<Value>& kept, std::uint32_t end) {
    const std::uint32_t all_stay = listing.labels++;
    jump(Kind::FindLeavers, all_stay, done);
    for (const Carried& x : region.carried) {
      if (uses_[x.result] > 0) transfer(Kind::Retire, at(x.result), in_slot(at(x.inside)));
    }
    jump(Kind::DropLeavers, end);
    for (const Value value : kept) transfer(Kind::Pack, value, value);
    mark(all_stay);
  }

  // Translates a loop's body and the update of its variables. Returns the value that then holds its count or its
  // stopping condition.
  Value pass(const Region& region) {
    update_in_place(region);
    body(region);
    std::unordered_map<Id, Value> saved;  // old values that are wanted after the update begins
    for (const Carried& x : region.carried) saved[x.inside] = none;
    const auto source = [&](Id id) {
      const auto found = saved.find(id);
      if (found == saved.end()) return at(id);
      if (found->second == none) found->second = copy(fresh(graph_[id].varying), at(id));
      return found->second;
    };
    const Value control = source(region.control);
    std::vector<Value> next;
    for (const Carried& x : region.carried) next.push_back(x.next == x.inside ? at(x.next) : source(x.next));
    for (std::size_t i = 0; i < next.size(); ++i) copy(at(region.carried[i].inside), next[i]);
    return control;
  }

  // Lets a loop variable's new value be computed straight into that variable, if nothing reads the old value
  // afterwards.
  void update_in_place(const Region& region) {
    std::unordered_map<Id, std::size_t> defined, last_read;
    for (std::size_t place = 0; place < region.body.size(); ++place) {
      const Id id = region.body[place];
      defined[id] = place;
      for_operands(graph_, id, [&](Id operand) { last_read[operand] = place; });
      if (graph_[id].op != Op::Region) continue;
      for (const Id captured : graph_.regions[graph_[id].index].captured) last_read[captured] = place;
    }
    last_read[region.control] = SIZE_MAX;
    for (const Carried& x : region.carried) last_read[x.next] = SIZE_MAX;
    for (const Carried& x : region.carried) {
      if (!defined.contains(x.next) || !graph_[x.next].varying || values_[x.next] != none) continue;
      if (last_read[x.inside] <= defined[x.next]) values_[x.next] = at(x.inside);
    }
  }

  const Graph& graph_;
  std::vector<Value> values_;        // for each node
  std::vector<std::uint32_t> uses_;  // for each node
  Value minus_one_;
  std::size_t open_frames_ = 1;
  double passes_ = 1;
  std::uint32_t origin_ = 0;
};

}  // namespace

Listing translate(const Graph& graph) { return Translator(graph).listing; }

}  // namespace shoal::cpu
