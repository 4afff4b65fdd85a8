#pragma once
// Naming shoal's own columns and variables so that they cannot clash with a model's.

#include <string>

namespace shoal {

// The name for something of shoal's own that sits beside a model's variables: `wanted`, with as many underscores after
// it as keep it apart from them.
template <class Predicate>
std::string spare_name(std::string wanted, Predicate is_taken) {
  while (is_taken(wanted)) wanted += '_';
  return wanted;
}

}  // namespace shoal
