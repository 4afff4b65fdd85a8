#pragma once
// Naming shoal's own columns and variables so that they cannot clash with a model's.

#include <string>

namespace shoal {

// A name for one of shoal's own columns or variables: `wanted`, with underscores added until it is not taken by the
// model.
template <class Predicate>
std::string spare_name(std::string wanted, Predicate is_taken) {
  while (is_taken(wanted)) wanted += '_';
  return wanted;
}

}  // namespace shoal
