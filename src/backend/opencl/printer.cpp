#include "backend/opencl/printer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "backend/opencl/expressions.hpp"
#include "backend/opencl/plan_printer.hpp"
#include "compiler/passes.hpp"

namespace shoal::opencl {
namespace {

// Prints the code of do_filter_work() for one stage: the arithmetic that all of a filter's particles share.
std::string print_filter_work(const CompiledPlan& program, std::size_t stage, const FilterWork& work,
                              const PackedTables& tables) {
  const Graph& graph = program.graphs[stage];
  const FilterWork::OfStage& own = work.stages[stage];
  Expressions values(program, stage, work, tables, false);
  values.prints_filter_work = true;
  const auto statements = [&](Id pass, const char* indent, const std::string& results) {
    std::string text;
    for (const Id id : own.nodes) {
      if (own.passes.at(id) != pass) continue;
      text += fmt::format("{}{} = {};\n", indent, values.declare(id, 0), values.value(graph[id], 0));
      if (!own.results.contains(id)) continue;
      text += fmt::format("{}{}{}] = {};\n", indent, results, own.results.at(id).column, values.real(id, 0));
    }
    return text;
  };
  std::string text =
      fmt::format("  if (stage == {}) {{\n", stage) + statements(none, "    ", "if (worker == 0) results[");
  for (const Region& loop : graph.regions) {
    if (loop.pass == none || std::ranges::count(own.passes, loop.pass, [](auto& entry) { return entry.second; }) == 0)
      continue;
    const Node& count = graph[loop.control];
    const std::string pass = values.name(loop.pass, 0);
    text += fmt::format("    global const real* const passes{} = PASS_TABLE({});\n", graph[loop.pass].index,
                        place_of_start(graph, graph[loop.pass].index));
    text += fmt::format("    for (int {0} = worker; {0} < (int){1}; {0} += PASS_WORKERS) {{\n", pass,
                        count.op == Op::Constant ? values.whole(loop.control, 0) : values.value(count, 0));
    text += statements(loop.pass, "      ",
                       fmt::format("results[{} + (ulong){} * {} + ", work.tick_width, pass, work.pass_width)) +
            "    }\n";
  }
  return text + "  }\n";
}

// An expression for a monitor's column less its index. It has a term for each run of neighbouring columns, and there
// are usually only one or two. A table of the columns could outgrow the device's constant memory.
std::string offsets_of(const std::vector<std::size_t>& monitored) {
  std::string text;
  long offset = 0;
  for (std::size_t k = 0; k < monitored.size(); ++k) {
    const long own = static_cast<long>(monitored[k]) - static_cast<long>(k);
    if (k > 0 && own != offset) text += fmt::format("monitor < {} ? {} : ", k, offset);
    offset = own;
  }
  return text + std::to_string(offset);
}

}  // namespace

PackedTables::PackedTables(const CompiledPlan& program) {
  std::map<const double*, std::size_t> known;  // stages often share a table
  for (const Graph& graph : program.graphs) {
    std::vector<std::size_t>& own = starts.emplace_back();
    std::vector<bool> read(graph.tables.size());  // whether the device reads it, and not only the host
    for_nodes(graph, 0, [&](Id id) {
      if (graph[id].op == Op::Lookup) read[graph[id].index] = true;
    });
    for (const Table& table : graph.tables) {
      if (!read[own.size()]) {
        own.push_back(0);
        continue;
      }
      const auto [entry, added] = known.emplace(table.values().data(), values.size());
      own.push_back(entry->second);
      if (!added) continue;
      values.resize(values.size() + (table.rows() * stride(table) + 3) / 4 * 4);
      for (std::size_t row = 0; row < table.rows(); ++row) {
        std::copy_n(&table.values()[row * table.columns()], table.columns(), &values[own.back() + row * stride(table)]);
      }
    }
  }
}

PlanPrinter::PlanPrinter(const CompiledPlan& program, const FilterWork& work)
    : program_(program), work_(work), tables_(program), subroutines_(find_subroutines(program, work, tables_)) {
  for (std::size_t stage = 0; stage < program.graphs.size(); ++stage) {
    rolled_.push_back(print_rolled_stage(program, stage, work, tables_, subroutines_));
  }
}

std::string PlanPrinter::print(std::size_t run) const {
  // If all the stages monitor the same columns, monitored_column() ignores the stage, so that the OpenCL compiler can
  // reduce it to a constant.
  const bool alike = std::ranges::all_of(
      program_.plan.stages, [&](const Stage& stage) { return stage.monitored == program_.plan.stages[0].monitored; });
  std::string text = subroutines_.text, calls, counts, columns;
  for (std::size_t stage = 0; stage < program_.graphs.size(); ++stage) {
    text += (rolled_[stage] ? *rolled_[stage] : print_stage(program_, stage, work_, tables_, subroutines_, run)) + '\n';
    const bool last = stage + 1 == program_.graphs.size();
    const std::string if_stage = last ? "" : fmt::format("if (stage == {}) ", stage);
    calls += fmt::format("  {}return stage_{}(PASS_STAGE_ARGUMENTS);\n", if_stage, stage);
    const std::vector<std::size_t>& monitored = program_.plan.stages[stage].monitored;
    counts +=
        fmt::format("{}{}", last ? "" : fmt::format("stage == {} ? ", stage), monitored.size()) + (last ? "" : " : ");
    if (last || !alike) columns += fmt::format("  {}return monitor + ({});\n", if_stage, offsets_of(monitored));
  }
  if (!work_.empty()) {
    text +=
        "INLINE void do_filter_work(uint stage, const Context* c, global const real* tables, global real* results, "
        "uint worker) {\n";
    for (std::size_t stage = 0; stage < program_.graphs.size(); ++stage)
      text += print_filter_work(program_, stage, work_, tables_);
    text += "}\n\n";
  }
  return text + fmt::format(R"(INLINE uint run_stage(uint stage, STAGE_ARGUMENTS) {{
{}}}

INLINE uint monitor_count(uint stage) {{ return {}; }}
INLINE uint monitored_column(uint stage, uint monitor) {{
{}}}
)",
                            calls, counts, columns);
}

}  // namespace shoal::opencl
