// Tapes and graphs as text, for people and for the compiler's tests.

#include "compiler/passes.hpp"

#include <fmt/format.h>

#include <map>
#include <shoal/support/error.hpp>

namespace shoal {
namespace {

bool has_index(Op op) {
  return op == Op::Column || op == Op::FilterValue || op == Op::RowValue || op == Op::Lookup || op == Op::Recall ||
         op == Op::Load || writes_array(op) || op == Op::Output || op == Op::Keep || op == Op::Random ||
         op == Op::PassValue || op == Op::SharedLoad;
}

// An operation with its index and operands, such as "lookup[2] a b".
template <class Name>
std::string operation_text(Op op, std::uint32_t index, const std::array<Id, 3>& operands, Name name) {
  std::string text = has_index(op) ? fmt::format("{}[{}]", name_of(op), index) : name_of(op);
  for (const Id operand : operands) text += operand == none ? "" : " " + name(operand);
  return text;
}

std::string prologue_text(const std::string& title, const Prologue& prologue) {
  if (prologue.results.empty()) return {};
  std::vector<std::string> names;
  std::string text = title + " {\n";
  std::size_t count = 0;
  for (const Node& node : prologue.nodes) {
    if (is_given(node.op)) {
      names.push_back(node.op == Op::Constant ? fmt::format("{}", node.value) : fmt::format("input[{}]", node.index));
      continue;
    }
    const std::string value = operation_text(node.op, node.index, node.in, [&](Id id) { return names[id]; });
    text += fmt::format("  {} = {}\n", names.emplace_back(fmt::format("h{}", count++)), value);
  }
  text += "  give";
  for (const Id result : prologue.results) text += " " + names[result];
  return text + "\n}\n";
}

class GraphPrinter {
 public:
  explicit GraphPrinter(const Graph& graph) : graph_(graph) {
    text = prologue_text("for each filter", graph.per_filter) + prologue_text("for each row", graph.per_row);
    for (std::size_t k = 0; k < graph.pass_tables.size(); ++k) {
      text += prologue_text(fmt::format("table {}, for each row", k), graph.pass_tables[k].per_row);
      text += prologue_text(fmt::format("table {}, for each pass", k), graph.pass_tables[k].per_pass);
    }
    print_body(graph.regions[0], 0);
  }

  std::string text;

 private:
  std::string name(Id id) {
    if (graph_[id].op == Op::Constant) return fmt::format("{}", graph_[id].value);
    const std::size_t number = numbers_.emplace(id, numbers_.size()).first->second;
    return fmt::format("{}{}", graph_[id].varying ? 'v' : 'u', number);
  }

  void line(std::size_t depth, const std::string& content) { text.append(2 * depth, ' ').append(content) += '\n'; }

  void print_body(const Region& region, std::size_t depth) {
    for (const Id id : region.body) {
      const Node& node = graph_[id];
      if (node.op == Op::Region) {
        print_region(graph_.regions[node.index], depth);
        continue;
      }
      const std::string value = operation_text(node.op, node.index, node.in, [&](Id x) { return name(x); });
      line(depth, node.op == Op::Random   ? draws_text(graph_.blocks[node.index]) + " = " + value
                  : is_statement(node.op) ? value
                                          : name(id) + " = " + value);
    }
  }

  std::string draws_text(const RandomBlock& block) {
    std::vector<std::string> draws;
    for (const Id id : block.draws) {
      if (id == none) continue;
      draws.push_back(fmt::format("{}{} {}", block.shared ? "shared " : "", name_of(graph_[id].op), name(id)));
    }
    return fmt::format("{}", fmt::join(draws, ", "));
  }

  void print_region(const Region& region, std::size_t depth) {
    const bool loop = region.kind != Region::Kind::Branch;
    std::string heading = region.kind == Region::Kind::Until ? "repeat" : "if " + name(region.control);
    if (region.kind == Region::Kind::Counted) {
      heading = "for " + name(region.pass);
      heading += " below " + name(region.control);
    }
    for (const Carried& variable : region.carried) {
      if (!loop) break;
      heading += ", " + name(variable.inside);
      heading += " from " + name(variable.initial);
    }
    line(depth, heading + " {");
    print_body(region, depth + 1);
    for (const Carried& variable : region.carried) {
      if (loop) line(depth + 1, fmt::format("next {} = {}", name(variable.inside), name(variable.next)));
    }
    line(depth, region.kind == Region::Kind::Until ? "} until " + name(region.control) : "}");
    for (const Carried& variable : region.carried) {
      const std::string value =
          loop ? "last " + name(variable.inside) : name(variable.next) + " else " + name(variable.initial);
      line(depth, name(variable.result) + " = " + value);
    }
  }

  const Graph& graph_;
  std::map<Id, std::size_t> numbers_;
};

}  // namespace

std::string print(const Tape& tape) {
  const auto name = [](Slot slot) { return fmt::format("s{}", slot); };
  std::string text;
  std::size_t depth = 0;
  for (const Instruction& at : tape.instructions) {
    depth -= at.op == Op::End ? 1 : 0;
    text.append(2 * depth, ' ');
    if (at.out != none) text += name(at.out) + " = ";
    text += at.op == Op::Constant ? fmt::format("{}", at.value) : operation_text(at.op, at.index, at.in, name);
    if ((at.op == Op::Guard || at.op == Op::Check) && at.index < tape.messages.size()) {
      text += "  # " + tape.messages[at.index].text;
    }
    text += '\n';
    depth += begins_region(at.op) ? 1 : 0;
  }
  return text;
}

std::string print(const Graph& graph) { return GraphPrinter(graph).text; }

std::string print_compilation(const Tape& tape, const std::string& pass) {
  std::vector<std::string> known = {"tape"};
  std::string text = pass == "tape" || pass == "all" ? "# the tape\n" + print(tape) : "";
  compile(tape, Purpose::Run, [&](const char* name, const Graph& graph) {
    verify(graph);
    if (pass == known.emplace_back(name) || pass == "all") text += fmt::format("# after {}\n{}", name, print(graph));
  });
  if (text.empty()) {
    throw InputError(
        fmt::format("the compiler has no pass named '{}'; there are {} and all", pass, fmt::join(known, ", ")));
  }
  return text;
}

}  // namespace shoal
