#include "compiler/builder.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <shoal/trace/trace.hpp>

#include "trace/recorder.hpp"

namespace shoal {
namespace {

constexpr double largest_integer = 1 << 24;

bool is_power_of_two(double x) {
  int exponent = 0;
  return std::fabs(std::frexp(x, &exponent)) == 0.5 && std::abs(exponent) < 100;
}

}  // namespace

Builder::Builder(Precision precision) {
  graph.precision = precision;
  open(Region::Kind::Branch);
}

void Builder::open(Region::Kind kind) {
  depth_.push_back(static_cast<std::uint32_t>(open_.size()));
  open_.push_back(static_cast<std::uint32_t>(graph.regions.size()));
  graph.regions.push_back({.kind = kind});
}

std::uint32_t Builder::close() {
  const std::uint32_t closed = current();
  depth_[closed] = none;
  open_.pop_back();
  return closed;
}

std::optional<double> Builder::value_of(Id id) const {
  if (id == none || graph[id].op != Op::Constant) return std::nullopt;
  return graph[id].value;
}

Id Builder::add(const Node& node, Dependence dependence, std::uint32_t region) {
  if (graph.nodes.size() >= max_operations) refuse_too_many_operations();
  graph.nodes.push_back(node);
  graph.nodes.back().origin = origin;
  facts_.push_back({dependence, region});
  return static_cast<Id>(graph.nodes.size() - 1);
}

Id Builder::unlisted(Node node) { return add(node, on_anything, current()); }

Id Builder::pinned(Node node) {
  const Id id = unlisted(node);
  region().body.push_back(id);
  return id;
}

bool Builder::hoist_check(Node check) {
  const auto outside = [&](Id id) { return id == none || home(id) != current(); };
  if (region().kind != Region::Kind::Counted || !std::ranges::all_of(check.in, outside)) return false;
  const std::uint32_t outer = open_[open_.size() - 2];
  check.in[1] = arithmetic(Op::And, check.in[1], arithmetic(Op::Less, constant(0), region().control));
  if (is(check.in[1], 0)) return true;
  const Id id = add(check, on_anything, outer);
  graph.regions[outer].body.push_back(id);
  return true;
}

Id Builder::pass(double largest) {
  const Id id = unlisted({.op = Op::Pass, .integer = true});
  facts_[id].high = largest;
  return id;
}

Id Builder::constant(double value) { return pure({.op = Op::Constant, .value = value}); }

// Chooses the region that will compute a node. A node moves out of every loop that it does not depend on. It moves out
// of a branch only if the host can compute it, or if it has no operands.
std::uint32_t Builder::place(const Node& node, Dependence dependence) const {
  if (dependence != on_anything || node.in[0] == none) return 0;
  std::size_t depth = open_.size() - 1;
  const auto defines_operand = [&](Id id) { return id != none && home(id) == open_[depth]; };
  while (graph.regions[open_[depth]].kind != Region::Kind::Branch && std::ranges::none_of(node.in, defines_operand)) {
    --depth;
  }
  return open_[depth];
}

Id Builder::pure(Node node) {
  const Key key = {node.op, node.in, node.index, std::bit_cast<std::uint64_t>(node.value)};
  if (const auto found = known_.find(key); found != known_.end() && depth_[home(found->second)] != none) {
    return found->second;
  }
  unsigned bits = own_dependence(node.op);
  for (const Id operand : node.in) bits |= operand == none ? 0 : dependence(operand);
  const std::uint32_t region = place(node, static_cast<Dependence>(bits));
  const Id id = add(node, static_cast<Dependence>(bits), region);
  if (node.op != Op::Constant) graph.regions[region].body.push_back(id);
  known_[key] = id;
  bound(id);
  return id;
}

// Works out the range of integer arithmetic on indices, so that range checks fold away and a device can use integers.
void Builder::bound(Id id) {
  Node& node = graph.nodes[id];
  const auto integer = [&](int operand) { return graph[node.in[operand]].integer; };
  const auto of = [&](int operand) { return facts_[node.in[operand]]; };
  std::pair<double, double> range;
  if (node.op == Op::Constant && node.value == std::floor(node.value) &&
      !(node.value == 0 && std::signbit(node.value))) {
    range = {node.value, node.value};
  } else if ((node.op == Op::Add || node.op == Op::Sub || node.op == Op::Mul) && integer(0) && integer(1)) {
    range = std::minmax({evaluate(node.op, of(0).low, of(1).low), evaluate(node.op, of(0).low, of(1).high),
                         evaluate(node.op, of(0).high, of(1).low), evaluate(node.op, of(0).high, of(1).high)});
  } else if (node.op == Op::Fmod && integer(0) && integer(1) && of(0).low >= 0 && of(1).low > 0) {
    range = {0, of(1).high - 1};
  } else {
    return;
  }
  node.integer = range.first >= -largest_integer && range.second <= largest_integer;
  std::tie(facts_[id].low, facts_[id].high) = range;
}

Id Builder::arithmetic(Op op, Id a, Id b, Id c) {
  const auto known = [&](Id id) { return id == none || value_of(id); };
  if (known(a) && known(b) && known(c)) {
    return constant(evaluate(op, *value_of(a), value_of(b).value_or(0), value_of(c).value_or(0)));
  }
  if (commutes(op) && std::pair(dependence(a), b) < std::pair(dependence(b), a)) std::swap(a, b);
  if (const Id simpler = simplified(op, a, b, c); simpler != none) return simpler;
  return pure({.op = op, .in = {a, b, c}});
}

Id Builder::lookup(std::uint32_t table, Id row, Id column) {
  if (!value_of(row) || !value_of(column)) return pure({.op = Op::Lookup, .in = {row, column, none}, .index = table});
  return constant(entry_of(graph.tables[table], *value_of(row), *value_of(column)));
}

// The result of comparing two integer nodes if their ranges decide it, and otherwise `none`.
Id Builder::compared_by_bounds(Op op, Id a, Id b) {
  if (!graph[a].integer || !graph[b].integer) return none;
  if (op == Op::Equal) return a == b ? constant(1) : none;
  const double hardest = evaluate(op, facts_[a].high, facts_[b].low);
  return hardest == evaluate(op, facts_[a].low, facts_[b].high) ? constant(hardest) : none;
}

// Rewrites a small constant power as multiplications or a square root. Returns `none` for any other exponent.
Id Builder::simplified_power(Id base, double exponent) {
  if (exponent == 0) return constant(1);
  if (exponent == 1) return base;
  if (exponent == 0.5) return arithmetic(Op::Sqrt, base);
  if (exponent != std::floor(exponent) || std::fabs(exponent) > 16) return none;
  if (exponent < 0) return arithmetic(Op::Div, constant(1), simplified_power(base, -exponent));
  const Id root = simplified_power(base, std::floor(exponent / 2)), even = arithmetic(Op::Mul, root, root);
  return std::fmod(exponent, 2) == 0 ? even : arithmetic(Op::Mul, even, base);
}

// A simpler node with the same value, or `none`. The rewrites are exact but for the sign of a zero, except those of exp
// and pow, which agree to rounding. Division becomes multiplication only for a power of two, so that floor(x / 3) stays
// right.
Id Builder::simplified(Op op, Id a, Id b, Id c) {
  const auto operand_of = [&](Id id, Op kind) { return graph[id].op == kind ? graph[id].in[0] : none; };
  const auto negated = [&](Id id) { return arithmetic(Op::Neg, id); };
  const auto on_host = [&](Id id) { return dependence(id) < on_both; };
  switch (op) {
    case Op::Neg:
      if (graph[a].op == Op::Mul && on_host(graph[a].in[1]) && !on_host(a)) {
        const Id factor = graph[a].in[0];
        return arithmetic(Op::Mul, factor, negated(graph[a].in[1]));
      }
      return operand_of(a, Op::Neg);
    case Op::Not: return operand_of(a, Op::Not);
    case Op::Log: return operand_of(a, Op::Exp);
    case Op::Abs: return graph[a].op == Op::Exp || graph[a].op == Op::Abs ? a : none;
    case Op::Floor:
    case Op::Ceil:
    case Op::Trunc:
    case Op::Round: return graph[a].integer || is_rounding(graph[a].op) ? a : none;
    case Op::Add:
      if (is(b, 0)) return a;
      if (graph[b].op == Op::Neg) return arithmetic(Op::Sub, a, graph[b].in[0]);
      return graph[a].op == Op::Neg ? arithmetic(Op::Sub, b, graph[a].in[0]) : none;
    case Op::Sub:
      if (is(b, 0)) return a;
      if (is(a, 0)) return negated(b);
      return graph[b].op == Op::Neg ? arithmetic(Op::Add, a, graph[b].in[0]) : none;
    case Op::Mul:
      if (is(b, 1)) return a;
      if (is(b, -1)) return negated(a);
      if (const Id x = operand_of(a, Op::Neg); x != none && a == b) return arithmetic(Op::Mul, x, x);
      if (const Id x = operand_of(a, Op::Neg); x != none && on_host(b) && !on_host(a)) {
        return arithmetic(Op::Mul, x, negated(b));
      }
      return none;
    case Op::Div:
      if (const auto divisor = value_of(b); divisor && is_power_of_two(*divisor)) {
        return arithmetic(Op::Mul, a, constant(1 / *divisor));
      }
      return is(a, 1) && graph[b].op == Op::Exp ? arithmetic(Op::Exp, negated(graph[b].in[0])) : none;
    case Op::Pow: return value_of(b) ? simplified_power(a, *value_of(b)) : none;
    case Op::Less:
      if (is(a, 0) && is_condition(graph[b].op)) return b;
      [[fallthrough]];
    case Op::LessEqual:
    case Op::Equal: return compared_by_bounds(op, a, b);
    case Op::And:
    case Op::Or: {
      const double decisive = op == Op::Or ? 1 : 0;
      if (is(a, decisive) || is(b, decisive) || operand_of(a, Op::Not) == b || operand_of(b, Op::Not) == a) {
        return constant(decisive);
      }
      return value_of(a) ? b : value_of(b) || a == b ? a : none;
    }
    case Op::Select:
      if (value_of(a)) return is(a, 0) ? c : b;
      if (b == c) return b;
      if (graph[a].op == Op::Not) return arithmetic(Op::Select, graph[a].in[0], c, b);
      return is(b, 1) && is(c, 0) ? a : none;
    default: return none;
  }
}

}  // namespace shoal
