// Assigns each draw to a block of Philox words, which fixes its address. See philox.hpp.

#include <algorithm>

#include "compiler/passes.hpp"

namespace shoal {
namespace {

void add_block(Graph& graph, RandomBlock block) {
  const Id id = static_cast<Id>(graph.nodes.size());
  block.site = static_cast<std::uint32_t>(graph.blocks.size());
  graph.nodes.push_back({.op = Op::Random,
                         .in = graph[block.draws[0]].in,
                         .index = block.site,
                         .varying = true,
                         .origin = graph[block.draws[0]].origin});
  for (const Id draw : block.draws) {
    if (draw != none) graph.nodes[draw].in[0] = id;
  }
  graph.blocks.push_back(block);
}

// Moves up to `room` uniform draws out of a region's branches and into `draws`. They then use words that the region's
// last block would waste, and the branch may need no block of its own.
void adopt_uniforms(Graph& graph, std::uint32_t region, std::size_t room, std::vector<Id>& draws) {
  const std::size_t own = draws.size();
  for (const Id id : graph.regions[region].body) {
    if (graph[id].op != Op::Region || graph.regions[graph[id].index].kind != Region::Kind::Branch) continue;
    std::erase_if(graph.regions[graph[id].index].body, [&](Id inner) {
      if (graph[inner].op != Op::Uniform || draws.size() == own + room) return false;
      draws.push_back(inner);
      return true;
    });
  }
  std::vector<Id>& body = graph.regions[region].body;
  body.insert(body.end(), draws.begin() + static_cast<std::ptrdiff_t>(own), draws.end());
}

// Assigns the draws of a region and of those nested in it. Draws fill whole blocks where they can. If all particles
// reach the region `together`, each leftover draw shares a block with neighbouring particles, so that a model with one
// draw a step wastes no words. Otherwise the leftovers take part of a block.
//
// If the stage `diverges` anywhere, each work-item of a device has to compute a shared block for itself. Sharing then
// pays only when there is a single leftover draw.
void assign_in(Graph& graph, std::uint32_t region, bool together, bool diverges) {
  const std::size_t per_block = draws_per_block(graph.precision);
  std::vector<std::array<Id, 2>> pairs;
  for (const Op kind : {Op::Normal, Op::Uniform}) {
    std::vector<Id> draws;
    std::ranges::copy_if(graph.regions[region].body, std::back_inserter(draws),
                         [&](Id id) { return graph[id].op == kind; });
    const bool shares = together && (!diverges || draws.size() % per_block == 1);
    while (shares && draws.size() % per_block != 0 && !graph[graph[draws.back()].in[0]].varying) {
      add_block(graph, {.kinds = {kind, kind}, .draws = {draws.back(), none, none, none}, .shared = true});
      draws.pop_back();
    }
    if (const std::size_t used = (2 * pairs.size() + draws.size()) % per_block; kind == Op::Uniform && used != 0) {
      adopt_uniforms(graph, region, per_block - used, draws);
    }
    for (std::size_t i = 0; i < draws.size(); i += 2)
      pairs.push_back({draws[i], i + 1 < draws.size() ? draws[i + 1] : none});
  }
  for (std::size_t first = 0; first < pairs.size(); first += per_block / 2) {
    RandomBlock block;
    for (std::size_t k = 0; k < per_block / 2 && first + k < pairs.size(); ++k) {
      block.kinds[k] = graph[pairs[first + k][0]].op;
      std::ranges::copy(pairs[first + k], &block.draws[2 * k]);
    }
    add_block(graph, block);
  }
  for (const Id id : graph.regions[region].body) {
    if (graph[id].op != Op::Region) continue;
    assign_in(graph, graph[id].index, together && !graph.regions[graph[id].index].divergent, diverges);
  }
}

}  // namespace

void assign_draws(Graph& graph) {
  bool diverges = false;
  for_nodes(graph, 0, [&](Id id) {
    if (graph[id].op != Op::Region) return;
    // A branch or loop that only makes checks does not count. It may be in the graph that explains a fault but not in
    // the graph that runs, and the two must make the same draws.
    const Region& region = graph.regions[graph[id].index];
    diverges |= region.divergent && !region.carried.empty();
  });
  assign_in(graph, 0, true, diverges);
}

}  // namespace shoal
