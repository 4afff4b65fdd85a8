#include "model/blocks/units.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <shoal/support/error.hpp>

namespace shoal {
namespace detail {
namespace {

std::vector<std::size_t>* blocks_by_role(Blocks& blocks, Role role) {
  return role == Role::State       ? &blocks.of_state
         : role == Role::Observed  ? &blocks.of_observation
         : role == Role::Parameter ? &blocks.of_parameter
                                   : nullptr;
}

void add_named_blocks(Blocks& blocks, const Declarations& declared) {
  for (const auto& [name, members] : declared.blocks) {
    const auto block = static_cast<std::size_t>(std::ranges::find(blocks.names, name) - blocks.names.begin());
    if (block == blocks.count()) blocks.names.push_back(name);
    for (const Place& member : members) {
      const Declaration& declaration = declared.all[member.declaration];
      const std::size_t index = declaration.first + member.element;
      const std::string& variable = declared.names[declaration.role][index];
      std::vector<std::size_t>* const own = blocks_by_role(blocks, declaration.role);
      if (own == nullptr) {
        throw ModelError(fmt::format("the block {} lists {}, but a block has only states, observations and parameters",
                                     name, variable));
      }
      if ((*own)[index] != Blocks::none && (*own)[index] != block) {
        throw ModelError(fmt::format("{} is in two blocks, {} and {}", variable, blocks.names[(*own)[index]], name));
      }
      (*own)[index] = block;
    }
  }
}

void add_array_elements(Blocks& blocks, const Declarations& declared) {
  const auto is_array = [&](const Declaration& declaration) {
    return declaration.size > 0 && declared.names[declaration.role][declaration.first] != declaration.name;
  };
  ByRole<std::size_t> lengths = {};
  for (const Declaration& declaration : declared.all) {
    if (!is_array(declaration) || (declaration.role != Role::State && declaration.role != Role::Observed)) continue;
    if (lengths[declaration.role] != 0 && lengths[declaration.role] != declaration.size) return;
    lengths[declaration.role] = declaration.size;
  }
  if (lengths[Role::State] != lengths[Role::Observed]) return;
  for (std::size_t unit = 0; unit < lengths[Role::State]; ++unit) blocks.names.push_back(fmt::format("unit {}", unit));
  for (const Declaration& declaration : declared.all) {
    std::vector<std::size_t>* const own = blocks_by_role(blocks, declaration.role);
    if (own == nullptr || !is_array(declaration) || declaration.size != blocks.count()) continue;
    for (std::size_t unit = 0; unit < declaration.size; ++unit) (*own)[declaration.first + unit] = unit;
  }
}

void check_distances(const Table& distances, std::size_t units) {
  if (distances.rows() != units || distances.columns() != units) {
    throw ModelError(fmt::format("set_distances() is given a table of {} by {}, but the model has {} units",
                                 distances.rows(), distances.columns(), units));
  }
  for (std::size_t at = 0; at < units * units; ++at) {
    const double distance = distances.values()[at];
    if (at / units == at % units ? distance == 0 : distance >= 0) continue;
    throw ModelError(
        fmt::format("set_distances() is given {} in row {} and column {}, but a distance must be at least "
                    "0, and 0 from a unit to itself",
                    distance, at / units, at % units));
  }
}

}  // namespace

Blocks units_of(const Declarations& declared) {
  Blocks blocks = {.distances = declared.distances};
  for (const Role role : {Role::State, Role::Observed, Role::Parameter}) {
    blocks_by_role(blocks, role)->assign(declared.names[role].size(), Blocks::none);
  }
  declared.blocks.empty() ? add_array_elements(blocks, declared) : add_named_blocks(blocks, declared);
  if (blocks.distances) check_distances(*blocks.distances, blocks.count());
  return blocks;
}

}  // namespace detail

Blocks Blocks::joined(std::size_t size) const {
  Blocks all = {{}, of_state, of_observation, of_parameter};
  for (std::size_t first = 0; first < count(); first += size) {
    const std::size_t last = first + std::min(size, count() - first) - 1;
    all.names.push_back(first == last ? names[first] : fmt::format("{} to {}", names[first], names[last]));
  }
  for (std::vector<std::size_t>* own : {&all.of_state, &all.of_observation, &all.of_parameter}) {
    for (std::size_t& block : *own) block = all.count() == 1 ? 0 : block == none ? none : block / size;
  }
  return all;
}

double Blocks::distance(std::size_t a, std::size_t b) const {
  if (distances) return distances->values()[a * count() + b];
  const std::size_t apart = std::max(a, b) - std::min(a, b);
  return static_cast<double>(std::min(apart, count() - apart));
}

}  // namespace shoal
