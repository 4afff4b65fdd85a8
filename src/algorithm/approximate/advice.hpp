#pragma once
// What users are told about the block and ensemble filters: when to turn to them, and how far to trust them.

#include <shoal/algorithm/filter/batch_filter.hpp>

namespace shoal {

// Why a model has no units, and what to change; nothing if it has some.
std::optional<std::string> why_no_units(const Outline& outline);

// Why the block or the ensemble filter cannot run a model; nothing if it can.
std::optional<std::string> why_not_approximate(const BoundModel& model, FilterMethod method);

// Adds the warnings that every result of an approximate filter has. Other methods have none.
void warn_of_approximation(std::vector<std::string>& warnings, const Outline& outline, const FilterDesign& design);

// For a filter whose weights have degenerated: if the model has units and the method does not use them, this adds a
// warning that points to the methods that do.
void point_to_approximations(std::vector<std::string>& warnings, const Outline& outline, FilterMethod method);

}  // namespace shoal
