#include "backend/opencl/subroutines.hpp"

#include <fmt/core.h>

#include <set>

namespace shoal::opencl {
namespace {

constexpr std::size_t shortest_subroutine = 24;

// Visits the branches that could be printed as subroutines, inner ones first. Such a branch is one that particles take
// differently, and that holds only arithmetic and checks.
template <class Visit>
std::optional<std::size_t> for_plain_branches(const Graph& graph, const Region& region, const Visit& visit) {
  std::size_t length = 0;
  bool plain = true;
  for (const Id id : region.body) {
    const Op op = graph[id].op;
    const std::optional<std::size_t> own = op == Op::Region
                                               ? for_plain_branches(graph, graph.regions[graph[id].index], visit)
                                           : is_arithmetic(op) || op == Op::Check ? std::optional<std::size_t>(1)
                                                                                  : std::nullopt;
    plain &= own.has_value();
    length += own.value_or(0);
  }
  if (plain && region.divergent && region.kind == Region::Kind::Branch && length >= shortest_subroutine) visit(region);
  return plain ? std::optional(length) : std::nullopt;
}

}  // namespace

std::size_t length_of(const Graph& graph, const Subroutines::Calls& calls, Id id) {
  std::size_t length = 1;
  if (graph[id].op != Op::Region || calls.contains(&graph.regions[graph[id].index])) return length;
  for (const Id inner : graph.regions[graph[id].index].body) length += length_of(graph, calls, inner);
  return length;
}

Subroutines find_subroutines(const CompiledPlan& program, const FilterWork& work, const PackedTables& tables) {
  const std::size_t stages = program.graphs.size();
  const Subroutines none_yet = {.calls = decltype(Subroutines::calls)(stages),
                                .lengths = std::vector<std::size_t>(stages)};
  std::map<const Region*, std::string> texts;
  std::map<std::string, std::size_t> counts;
  for (std::size_t stage = 0; stage < stages; ++stage) {
    const auto printed = branch_printer(program, stage, work, tables, none_yet);
    for_plain_branches(program.graphs[stage], program.graphs[stage].regions[0],
                       [&](const Region& branch) { ++counts[texts[&branch] = printed(branch).text]; });
  }

  Subroutines found = none_yet;
  std::map<std::string, std::size_t> numbers;
  std::set<std::size_t> outcome_sizes;
  for (std::size_t stage = 0; stage < stages; ++stage) {
    const Graph& graph = program.graphs[stage];
    const auto printed = branch_printer(program, stage, work, tables, found);
    for_plain_branches(graph, graph.regions[0], [&](const Region& branch) {
      if (counts.at(texts.at(&branch)) < 2) return;
      auto [text, arguments] = printed(branch);
      const auto [entry, added] = numbers.emplace(text, numbers.size());
      const std::size_t size = outcome_size(branch);
      if (outcome_sizes.insert(size).second) {
        found.text += fmt::format("typedef struct {{\n  real values[{0}];\n  bool bad;\n}} Outcome{0};\n\n", size);
      }
      if (added) found.text += fmt::format("NEVER_INLINE Outcome{} branch_{}{}", size, entry->second, text);
      found.calls[stage][&branch] = {entry->second, std::move(arguments)};
    });
    for (const Id id : graph.regions[0].body) found.lengths[stage] += length_of(graph, found.calls[stage], id);
  }
  return found;
}

}  // namespace shoal::opencl
