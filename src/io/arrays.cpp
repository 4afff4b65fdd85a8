#include "io/arrays.hpp"

#include <fmt/core.h>

#include <map>

#include "io/names.hpp"

namespace shoal::io {
namespace {

Dataset::Dimension axis_of(std::string name, std::vector<std::string> labels) {
  Dataset::Dimension counter{std::move(name)};
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (labels[i] != std::to_string(i)) return {counter.name, Dataset::Dimension::Kind::Text, {}, std::move(labels)};
    counter.values.push_back(static_cast<double>(i));
  }
  return counter;
}

// Gives the array its axes and puts its elements in order, if they fill a grid.
bool arrange(Array& array) {
  const std::size_t rank = ElementName::of(array.elements.front()->name).indices.size();
  std::vector<std::vector<std::string>> labels(rank);
  std::vector<std::map<std::string, std::size_t>> positions(rank);
  std::map<std::vector<std::size_t>, const Dataset::Variable*> grid;
  for (const Dataset::Variable* element : array.elements) {
    const std::vector<std::string> indices = ElementName::of(element->name).indices;
    if (indices.size() != rank || element->dimensions != array.elements.front()->dimensions) return false;
    std::vector<std::size_t> place;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      const auto [position, is_new] = positions[axis].try_emplace(indices[axis], labels[axis].size());
      if (is_new) labels[axis].push_back(indices[axis]);
      place.push_back(position->second);
    }
    if (!grid.emplace(place, element).second) return false;
  }
  double size = 1;
  for (const auto& axis : labels) size *= static_cast<double>(axis.size());
  if (size != static_cast<double>(grid.size())) return false;
  array.elements.clear();
  for (const auto& entry : grid) array.elements.push_back(entry.second);
  for (std::size_t axis = 0; axis < rank; ++axis) {
    array.axes.push_back(axis_of(fmt::format("{}_dim_{}", array.name, axis), labels[axis]));
  }
  return true;
}

}  // namespace

std::vector<Array> arrays_of(const Dataset::Group& group) {
  std::vector<Array> gathered, arrays;
  std::map<std::string, std::size_t> positions;
  for (const Dataset::Variable& variable : group.variables()) {
    const ElementName name = ElementName::of(variable.name);
    const auto [position, is_new] =
        positions.try_emplace(name.joined() == variable.name ? name.array : variable.name, gathered.size());
    if (is_new) gathered.push_back({position->first});
    gathered[position->second].elements.push_back(&variable);
  }
  for (Array& array : gathered) {
    if (array.name != array.elements.front()->name && arrange(array)) {
      arrays.push_back(std::move(array));
    } else {
      for (const Dataset::Variable* element : array.elements) arrays.push_back({element->name, {element}});
    }
  }
  return arrays;
}

}  // namespace shoal::io
