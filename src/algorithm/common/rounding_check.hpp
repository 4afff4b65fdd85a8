#pragma once
// Single precision drops an increment that is small beside the state it is added to, and no check on one operation can
// tell whether that matters. So the host repeats a few moves with and without rounding, from the same draws, and
// refuses the run if the two drift apart by a notable share of what is known about a state.

#include <future>
#include <shoal/engine/sampler.hpp>
#include <shoal/model/bound_model.hpp>

#include "compiler/graph.hpp"

namespace shoal {

class RoundingCheck {
 public:
  // Traces the model, which it does not need afterwards. Another thread compiles the traces while the run goes on.
  explicit RoundingCheck(const BoundModel& model);

  // A filter, or a set of paths, that has run through some rows. Its first columns are the states.
  struct Run {
    const Population& population;
    std::size_t filter;
    std::span<const double> parameters;
    std::span<const double> rows;  // as Rows lays them out; a stream has only its latest
    std::size_t rows_done;
  };

  // Throws an InputError that names the state, if rounding spoils the run.
  void operator()(const Run& run) const;

 private:
  class Probe;

  std::vector<std::string> states_;
  std::size_t row_width_;
  std::shared_future<Graph> initial_, move_;
};

// If the sampler is in single precision, checks the likeliest filter of each of the few longest units. The filters have
// run through `rows_done` rows, and their inputs start with the parameters.
void check_rounding(const BoundModel& model, const Sampler& filters, std::size_t rows_done = SIZE_MAX);
// As the function above, but with a RoundingCheck that was made before the run, so that it has had time to compile.
void check_rounding(const RoundingCheck& check, const BoundModel& model, const Sampler& filters,
                    std::size_t rows_done = SIZE_MAX);

}  // namespace shoal
