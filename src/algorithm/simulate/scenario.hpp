#pragma once
// The parameters that change at given times in a simulation or a forecast.

#include <shoal/algorithm/simulate/simulate.hpp>
#include <shoal/trace/vector.hpp>

namespace shoal {

class Scenario {
 public:
  Scenario() = default;
  // Checks the changes against the model, and against the rows of `unit` from `first_row` on.
  Scenario(const BoundModel& model, std::vector<ParameterChange> changes, std::size_t first_row, std::size_t unit = 0);

  // In traced code: the parameters that hold at the row of that number, from those before any change.
  Vector at_row(const Real& row, const Vector& parameters) const;
  // Adds the changes, if there are any, to what identifies the run.
  void identify(Checkpoint& checkpoint) const;

  std::vector<std::string> warnings;

 private:
  // A change of one element.
  struct Step {
    ParameterOutline parameter;
    std::size_t place, first_row;
    double value;
    bool is_factor;
  };

  std::vector<Step> steps_;  // in order of time
};

}  // namespace shoal
