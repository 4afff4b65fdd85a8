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

// Every variable of the group is in one array. One that is no element, or whose array has gaps, is alone in its own.
std::vector<Array> arrays_of(const Dataset::Group& group);

}  // namespace shoal::io
