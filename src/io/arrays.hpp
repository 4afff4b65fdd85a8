#pragma once
// Gathers a result's elements into arrays, as ArviZ and xarray expect them.

#include <shoal/support/dataset.hpp>
#include <string>
#include <vector>

namespace shoal::io {

// Variables such as mean[0] and mean[1], which are stored as one array with their indices as the last dimensions.
struct Array {
  std::string name;
  std::vector<const Dataset::Variable*> elements;  // The last index varies fastest.
  std::vector<Dataset::Dimension> axes;
};

// Gathers a group's variables into arrays. A variable that is not an element, or whose array has gaps, forms an array
// by itself.
std::vector<Array> arrays_of(const Dataset::Group& group);

}  // namespace shoal::io
