#pragma once
// What a report knows of the groups and variables that shoal's own results have: their order, and their names in words.

#include <string>
#include <string_view>

namespace shoal::io {

/// The parts of a page, from top to bottom. The bands over time come between Estimates and Diagnostics.
enum class Placement { Answer, Estimates, Diagnostics, Settings, Hidden };

struct Section {
  Placement placement = Placement::Diagnostics;
  std::string heading;
  std::string explanation;  ///< How to read it; may be empty.
  std::string parameter;    ///< For a likelihood curve, the parameter along it.
};

/// How the group of that name is shown. A group that shoal does not write has its own name as its heading.
Section section_for(const std::string& group);

/// What a group's estimates over time are, for a legend.
std::string source_in_words(const std::string& group);

/// What one of shoal's diagnostics is, in words; empty for any other variable.
std::string meaning_of(std::string_view group, std::string_view variable);

}  // namespace shoal::io
