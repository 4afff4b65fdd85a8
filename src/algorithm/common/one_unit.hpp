#pragma once
// Choosing one unit of a panel, for the algorithms that take one series.

#include <set>
#include <shoal/model/bound_model.hpp>

namespace shoal {

class OneUnit {
 public:
  // Chooses the unit labelled `only`, or all of the data if it has no column of units. `task` names the algorithm in
  // messages: "a forecast".
  OneUnit(const Data& data, const DataOptions& options, const std::string& only, const char* task);

  const Data& rows() const { return rows_; }
  // Returns `set` with this unit's `beta[Hull]` as `beta`, overriding a value for all units, and without the other
  // units' values.
  ParameterValues settings(const Outline& outline, ParameterValues set) const;

 private:
  Data rows_;
  std::set<std::string> units_;
  std::string label_;
};

}  // namespace shoal
