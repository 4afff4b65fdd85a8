#pragma once
// The unit of a panel that --only names, for the algorithms that take one series.

#include <set>
#include <shoal/model/bound_model.hpp>

namespace shoal {

class OneUnit {
 public:
  // With no column of units, it is all of the data. `task` is for messages: "a forecast".
  OneUnit(const Data& data, const DataOptions& options, const std::string& only, const char* task);

  const Data& rows() const { return rows_; }
  // With this unit's `beta[Hull]` as `beta`, in place of one for all, and without the other units' own.
  ParameterValues settings(const Outline& outline, ParameterValues set) const;

 private:
  Data rows_;
  std::set<std::string> units_;
  std::string label_;
};

}  // namespace shoal
