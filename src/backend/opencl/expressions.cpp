#include "backend/opencl/expressions.hpp"

#include <fmt/core.h>

#include <cmath>

#include "support/option_name.hpp"

namespace shoal::opencl {
namespace {

// The OpenCL C expression for an operation, as a format string in which {0}, {1} and {2} are the operands.
const char* formula(Op op) {
  switch (op) {
    case Op::Neg: return "-{0}";
    case Op::Abs: return "fabs({0})";
    case Op::Sqrt: return "real_sqrt({0})";
    case Op::Rsqrt: return "rsqrt({0})";
    case Op::Cbrt: return "cbrt({0})";
    case Op::Exp: return "real_exp({0})";
    case Op::Expm1: return "expm1({0})";
    case Op::Log: return "log({0})";
    case Op::Log1p: return "log1p({0})";
    case Op::Log1pExp: return "log1p_exp({0})";
    case Op::Sin: return "sin({0})";
    case Op::Cos: return "cos({0})";
    case Op::Tan: return "tan({0})";
    case Op::Asin: return "asin({0})";
    case Op::Acos: return "acos({0})";
    case Op::Atan: return "atan({0})";
    case Op::Sinh: return "sinh({0})";
    case Op::Cosh: return "cosh({0})";
    case Op::Tanh: return "tanh({0})";
    case Op::Erf: return "erf({0})";
    case Op::Erfc: return "erfc({0})";
    case Op::Lgamma: return "lgamma({0})";
    case Op::Floor: return "floor({0})";
    case Op::Ceil: return "ceil({0})";
    case Op::Trunc: return "trunc({0})";
    case Op::Round: return "round({0})";
    case Op::Not: return "!{0}";
    case Op::IsFinite: return "fabs({0}) < INFINITY";
    case Op::Add: return "{0} + {1}";
    case Op::Sub: return "{0} - {1}";
    case Op::Mul: return "{0} * {1}";
    case Op::Div: return "real_div({0}, {1})";
    case Op::Min: return "real_min({0}, {1})";
    case Op::Max: return "real_max({0}, {1})";
    case Op::Pow: return "real_pow({0}, {1})";
    case Op::Atan2: return "atan2({0}, {1})";
    case Op::Fmod: return "fmod({0}, {1})";
    case Op::Hypot: return "hypot({0}, {1})";
    case Op::Less: return "{0} < {1}";
    case Op::LessEqual: return "{0} <= {1}";
    case Op::Equal: return "{0} == {1}";
    case Op::NotEqual: return "{0} != {1}";
    case Op::And: return "{0} & {1}";
    case Op::Or: return "{0} | {1}";
    case Op::Fma: return "fma({0}, {1}, {2})";
    case Op::Fms: return "fma({0}, {1}, -{2})";
    case Op::Fnma: return "fma(-{0}, {1}, {2})";
    case Op::Select: return "{0} ? {1} : {2}";
    default: throw Error("this model calls plain C++, so it runs only on the CPU: use " + option_name("device", "cpu"));
  }
}

bool is_sum_of_exps(const Graph& graph, Id id) {
  while (graph[id].op == Op::Add) {
    const auto [a, b, c] = graph[id].in;
    if (graph[a].op != Op::Exp && graph[b].op != Op::Exp) return false;
    id = graph[a].op == Op::Exp ? b : a;
  }
  return graph[id].op == Op::Exp;
}

const char* type_of(const Node& node) { return is_condition(node.op) ? "bool" : node.integer ? "int" : "real"; }

std::string bare_name(const Graph& graph, Id id, int lane) {
  return graph[id].varying ? fmt::format("v{}_{}", id, lane) : fmt::format("v{}", id);
}

}  // namespace

std::string literal(double wide, Precision precision) {
  const bool single = precision == Precision::Single;
  const double value = single ? static_cast<float>(wide) : wide;
  if (std::isnan(value)) return "(real)NAN";
  if (std::isinf(value)) return value > 0 ? "(real)INFINITY" : "(-(real)INFINITY)";
  const std::string digits = fmt::format("{:a}{}", value, single ? "f" : "");
  return std::signbit(value) ? "(" + digits + ")" : digits;
}

Expressions::Expressions(const CompiledPlan& program, std::size_t stage, const FilterWork& work,
                         const PackedTables& tables, bool split)
    : graph_(program.graphs[stage]),
      work_(work),
      own_work_(work.stages[stage]),
      first_filter_value_(program.filter_offsets[stage]),
      table_starts_(tables.starts[stage]),
      split_(split),
      in_step_(std::ranges::none_of(graph_.regions, &Region::divergent)),
      defined_in_(graph_.nodes.size()),
      shared_(graph_.nodes.size()) {}

bool Expressions::read_in_place(Id id) const {
  if (prints_filter_work || in_passage()) return false;
  const bool given = graph_[id].op == Op::FilterValue || graph_[id].op == Op::RowValue;
  return own_work_.moved[id] || (given && (split_ || !own_work_.results.empty()));
}

std::string Expressions::filter_result(Id id) {
  const auto [column, pass] = own_work_.results.at(id);
  const std::string row =
      pass == none ? "0"
                   : fmt::format("{} + (ulong){} * {}", work_.tick_width / 4, whole(pass, 0), work_.pass_width / 4);
  const std::string number =
      fmt::format("((global const real4*)c->filter_work)[{} + {}].s{}", row, column / 4, column % 4);
  return is_condition(graph_[id].op) ? fmt::format("({} != 0)", number) : number;
}

std::string Expressions::declare(Id id, int lane, bool constant) {
  if (subroutine) {
    subroutine->numbers.emplace(id, subroutine->numbers.size());
  } else {
    defined_in_[id] = function;
    if (shared_[id]) return name(id, lane);
  }
  return fmt::format("{}{} {}", constant ? "const " : "", type_of(graph_[id]), name(id, lane));
}

std::string Expressions::parameter(Id id) { return fmt::format("const {} {}", type_of(graph_[id]), name(id, 0)); }

std::string Expressions::name(Id id, int lane) {
  if (subroutine) {
    const auto [entry, added] = subroutine->numbers.emplace(id, subroutine->numbers.size());
    if (added) subroutine->arguments.push_back(id);
    return fmt::format("w{}", entry->second);
  }
  if (read_in_place(id)) return own_work_.moved[id] ? filter_result(id) : value(graph_[id], lane);
  if (defined_in_[id] != function) shared_[id] = true;
  return (shared_[id] ? "s->" : "") + bare_name(graph_, id, lane);
}

std::vector<std::string> Expressions::members(int lane) const {
  std::vector<std::string> all;
  for (std::size_t array = 0; array < graph_.array_sizes.size(); ++array) {
    if (graph_.array_sizes[array] > 0)
      all.push_back(fmt::format("real a{}_{}[{}];", array, lane, graph_.array_sizes[array]));
  }
  for (Id id = 0; id < shared_.size(); ++id) {
    if (shared_[id]) all.push_back(fmt::format("{} {};", type_of(graph_[id]), bare_name(graph_, id, lane)));
  }
  return all;
}

std::string Expressions::element(const Node& node, int lane) {
  return fmt::format("{}a{}_{}[{}]", split_ ? "s->" : "", node.index, lane, whole(node.in[0], lane));
}

std::string Expressions::placeholder(std::size_t index) { return fmt::format("${}$", index); }

std::string Expressions::filled(std::string_view text, const std::vector<std::string>& numbers) {
  std::string all;
  for (std::size_t start = 0; (start = text.find('$')) != std::string_view::npos;) {
    const std::size_t end = text.find('$', start + 1);
    all.append(text.substr(0, start)) += numbers.at(std::stoul(std::string(text.substr(start + 1, end - start - 1))));
    text.remove_prefix(end + 1);
  }
  return all.append(text);
}

std::string Expressions::constant(double value) {
  if (!in_passage()) return literal(value, graph_.precision);
  subroutine->constants->push_back(value);
  return placeholder(subroutine->constants->size() - 1);
}

std::string Expressions::integer(long value) {
  return in_passage() ? "(int)" + constant(static_cast<double>(value)) : std::to_string(value);
}

std::string Expressions::real(Id id, int lane) {
  const Node& node = graph_[id];
  if (node.op == Op::Constant) return constant(node.value);
  return (node.integer || is_condition(node.op) ? "(real)" : "") + name(id, lane);
}
std::string Expressions::whole(Id id, int lane) {
  if (graph_[id].op == Op::Constant) return fmt::format("({})", integer(static_cast<long>(graph_[id].value)));
  return (graph_[id].integer ? "" : "(int)") + name(id, lane);
}
std::string Expressions::condition(Id id, int lane) {
  if (graph_[id].op == Op::Constant) return graph_[id].value != 0 ? "true" : "false";
  return is_condition(graph_[id].op) ? name(id, lane) : fmt::format("({} != 0)", name(id, lane));
}

std::string Expressions::arithmetic(const Node& node, int lane) {
  const bool logical = is_logic(node.op), compares = is_comparison(node.op) && arity(node.op) == 2;
  const bool in_integers = node.integer || (compares && graph_[node.in[0]].integer && graph_[node.in[1]].integer);
  const char* format = in_integers && node.op == Op::Fmod ? "{0} % {1}" : formula(node.op);
  if (node.op == Op::Log && is_sum_of_exps(graph_, node.in[0])) format = "log_of_exps({0})";
  if (node.op == Op::Div && node.varying && !graph_[node.in[1]].varying && in_step_) format = "shared_div({0}, {1})";
  std::array<std::string, 3> operands;
  for (int k = 0; k < arity(node.op); ++k) {
    operands[k] = logical || (node.op == Op::Select && k == 0) ? condition(node.in[k], lane)
                  : in_integers                                ? whole(node.in[k], lane)
                                                               : real(node.in[k], lane);
  }
  return fmt::format(fmt::runtime(format), operands[0], operands[1], operands[2]);
}

std::string Expressions::lookup(const Node& node, int lane) {
  const std::size_t start = table_starts_[node.index], stride = PackedTables::stride(graph_.tables[node.index]);
  const std::string row = whole(node.in[0], lane);
  if (stride % 4 != 0 || graph_[node.in[1]].op != Op::Constant || in_passage()) {
    return fmt::format("tables[{}ul + {} * {}ul + {}]", start, row, stride, whole(node.in[1], lane));
  }
  const std::size_t entry = start + static_cast<std::size_t>(graph_[node.in[1]].value);
  return fmt::format("((global const real4*)tables)[{}ul + {} * {}ul].s{}", entry / 4, row, stride / 4, entry % 4);
}

std::string Expressions::pass_value(const Node& node) {
  const std::size_t table = graph_[node.in[0]].index, stride = graph_.pass_tables[table].stride();
  const std::string pass = whole(node.in[0], 0);
  if (stride % 4 != 0 || in_passage()) {
    return fmt::format("{}[(ulong){} * {} + {}]", passes(table), pass, stride, integer(node.index));
  }
  return fmt::format("((global const real4*){})[(ulong){} * {} + {}].s{}", passes(table), pass, stride / 4,
                     node.index / 4, node.index % 4);
}

std::string Expressions::passes(std::size_t table) const {
  return split_ ? fmt::format("PASS_TABLE({})", place_of_start(graph_, table)) : fmt::format("passes{}", table);
}

// The expression that reads one result of the per-filter prologue. Each function of a split stage keeps its first 16
// such values in local variables, and reads the rest from memory, since more would overflow the registers.
std::string Expressions::filter_value(std::uint32_t index) {
  constexpr std::size_t most_held = 16;
  if (function != 0 && filter_values_read.size() < most_held) filter_values_read.insert(index);
  return filter_values_read.contains(index) ? fmt::format("f{}", index)
                                            : fmt::format("c->filter_values[{}]", integer(index));
}

std::string Expressions::value(const Node& node, int lane) {
  switch (node.op) {
    case Op::Column: return fmt::format("PARENT({}, parent[{}])", integer(node.index), lane);
    case Op::FilterValue: return filter_value(first_filter_value_ + node.index);
    case Op::RowValue: return fmt::format("c->row_values[{}]", integer(node.index));
    case Op::PassValue: return pass_value(node);
    case Op::SharedLoad: {
      const SharedArray& array = graph_.shared_arrays[node.index];
      return fmt::format("c->{}_values[{} + {}]", array.per_row ? "row" : "filter",
                         integer(static_cast<long>(array.first + (array.per_row ? 0 : first_filter_value_)) +
                                 static_cast<long>(graph_[node.in[1]].value)),
                         whole(node.in[0], lane));
    }
    case Op::Particle: return fmt::format("(real)(ORIGIN(c) + min(first + {}u, c->last_particle))", lane);
    case Op::Parent: return fmt::format("(real)parent[{}]", lane);
    case Op::LogWeight: return fmt::format("log_weight[{}]", lane);
    case Op::Lookup: return lookup(node, lane);
    case Op::Recall:
      return fmt::format("HISTORY({}, {})[(uint){} - ORIGIN(c)]", node.index, whole(node.in[0], lane),
                         real(node.in[1], lane));
    case Op::Load: return element(node, lane);
    default: return arithmetic(node, lane);
  }
}

}  // namespace shoal::opencl
