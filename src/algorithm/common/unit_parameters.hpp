#pragma once
// Parameter values that belong to one unit of a panel, written as `beta[Hull]`.

#include <shoal/model/bound_model.hpp>

namespace shoal {

// Removes from `values` those that are for one of `units`, and returns them by unit, under their plain names.
std::vector<ParameterValues> take_unit_values(const Outline& outline, const std::vector<std::string>& units,
                                              ParameterValues& values);
// As the function above, with the units of the model's data. A value for any other unit is an InputError.
std::vector<ParameterValues> take_unit_values(const BoundModel& model, ParameterValues& values);

// Whether `name` is the unit_name() of `parameter` for some unit.
bool is_unit_name(std::string_view name, const std::string& parameter);

}  // namespace shoal
